"""Builds a Verdict from the probability, the diagnosis and the cut, under the default model or the paper's."""

from __future__ import annotations

from collections import Counter
from functools import partial

from neuse.v1.checker_pb2 import ANSWER_PASS, ANSWER_UNSURE, PROBLEM_KIND_MISSING, Demand, Verdict
from neuse_checker.diagnosis import paper
from neuse_checker.diagnosis.problems import diagnose
from neuse_checker.diagnosis.steps import JudgedStep, judge_steps
from neuse_checker.diagnosis.thresholded import percent, phrase, seconds
from neuse_checker.engines import Engine
from neuse_checker.language.formula import Proposition
from neuse_checker.model.confidences import Confidences
from neuse_checker.planning.candidates import best_cut
from neuse_checker.planning.spec import Spec
from neuse_common.answers import answer_for, failing_below

_ROUNDING = 1e-12
_MOST_NAMED = 4  # things that the summary of a satisfied formula lists


def default_verdict(spec: Spec, scores: Confidences, engine: Engine, threshold: float) -> Verdict:
    """`scores` must already have been through `without_glitches`."""
    trace = spec.trace(scores)
    probability = engine.probability(spec.program, trace)
    answer = answer_for(probability, threshold)
    verdict = Verdict(
        satisfied=answer == ANSWER_PASS, unsure=answer == ANSWER_UNSURE, probability=probability, threshold=threshold
    )
    steps = judge_steps(spec, trace, probability, threshold)
    for step in steps:
        verdict.steps.add(
            description=step.description,
            demands=[Demand(proposition=demand.text, absent=demand.absent) for demand in step.demands],
            answer=answer_for(step.confidence, threshold),
            confidence=step.confidence,
            at_seconds=step.at_seconds,
        )
    if verdict.satisfied:
        verdict.summary = f"The video shows what was asked{_evidence(steps)}."
        return verdict

    names = Counter(step.name for step in steps if step.named)  # a name that recurs has no one time
    times = {s.name: s.at_seconds for s in steps if s.named and names[s.name] == 1 and s.confidence >= threshold}
    bar = threshold if verdict.unsure else failing_below(threshold)
    findings = diagnose(spec, scores, bar, times, as_doubts=verdict.unsure)
    verdict.weakest = findings[0].proposition if findings else spec.propositions[0]
    verdict.cut_seconds = best_cut(spec, scores, threshold)
    for finding in findings:
        start, end = finding.when
        verdict.problems.add(
            kind=finding.kind,
            proposition=finding.proposition,
            start_seconds=start,
            end_seconds=end,
            description=_sentence(finding.text),
        )
    if verdict.unsure:
        first, *others = (step for step in steps if step.confidence < threshold)
        verdict.weakest = (first.named or first.demands)[0].text
        fault = f"cannot tell whether {first.question} ({percent(first.confidence)} confidence)"
        fault += f": look at {seconds(first.at_seconds)}" + _more(len(others), "step", "in doubt")
    else:
        fault = findings[0].text if findings else "the formula is not met"
        fault += _more(len(findings[1:]), "demand", "unmet")
    verdict.summary = _sentence(fault)
    return verdict


def paper_verdict(spec: Spec, scores: Confidences, engine: Engine, threshold: float) -> Verdict:
    frames = paper.read_frames(spec, scores)
    probability = partial(engine.paper_probability, paper.paper_program(spec))
    chance = probability(frames)
    verdict = Verdict(satisfied=chance >= threshold - _ROUNDING, probability=chance, threshold=threshold)
    if verdict.satisfied:
        verdict.summary = f"By the paper's model the video passes ({_odds(verdict)})."
        return verdict
    track, frame = paper.weakest_and_frame(frames, probability)
    verdict.weakest, verdict.cut_seconds = spec.propositions[track], scores.starts[0, frame]
    name = phrase(Proposition(verdict.weakest))
    fault = f"{name} is the weakest proposition, and matters most at {seconds(verdict.cut_seconds)}"
    verdict.problems.add(
        kind=PROBLEM_KIND_MISSING,
        proposition=verdict.weakest,
        start_seconds=verdict.cut_seconds,
        end_seconds=scores.lengths[0],
        description=f"{fault}.",
    )
    verdict.summary = f"By the paper's model the video fails ({_odds(verdict)}): {fault}."
    return verdict


def _more(count: int, noun: str, state: str) -> str:
    return f"; {count} more {noun}{' is' if count == 1 else 's are'} {state}" if count else ""


def _odds(verdict: Verdict) -> str:
    chance = percent(verdict.probability)
    if chance == percent(verdict.threshold) and not verdict.satisfied:
        chance = f"just under {chance}"
    return f"{chance} likely, where {percent(verdict.threshold)} passes"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _evidence(steps: list[JudgedStep]) -> str:
    """Return the end of a passing summary: each step with the time at which it is seen."""
    named: list[str] = []
    previous: tuple[Proposition, ...] = ()
    # A timed prompt demands each event twice: in its order, and in its window.
    once: dict[tuple[str, float], JudgedStep] = {}
    for step in steps:
        if step.named and not step.throughout:
            once.setdefault((step.name, step.at_seconds), step)
    for step in sorted(once.values(), key=lambda step: step.begins):
        name = step.name
        if len(step.named) == 1 and step.named[0].absent and (ended := Proposition(step.named[0].text)) in previous:
            name = "no longer" if len(previous) == 1 else f"no longer {phrase(ended)}"
        named.append(f"{name} {step.lasts or f'at {seconds(step.at_seconds)}'}")
        previous = step.named
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED - 2 : -1] = [f"{len(named) - _MOST_NAMED + 1} more steps"]
    kept = [step for step in steps if step.throughout]
    parts = [", then ".join(named)] if named else []
    if 0 < len(kept) <= _MOST_NAMED:
        parts.append(f"{' and '.join(step.name for step in kept)} {kept[0].lasts}")
    return f": {', with '.join(parts)}" if parts else ""
