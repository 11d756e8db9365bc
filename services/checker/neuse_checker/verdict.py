"""Puts a probability, the diagnosis and the cut together, under either model."""

from __future__ import annotations

from functools import partial

from neuse.v1.checker_pb2 import PROBLEM_KIND_MISSING, Verdict
from neuse_checker.diagnosis import paper
from neuse_checker.diagnosis.problems import diagnose
from neuse_checker.diagnosis.thresholded import ThresholdedVideo, gist, percent, phrase, seconds
from neuse_checker.engines import Engine
from neuse_checker.language.formula import And, Proposition
from neuse_checker.model.confidences import Confidences
from neuse_checker.planning.candidates import best_cut
from neuse_checker.planning.completion import reached, violated
from neuse_checker.planning.requirements import Demands
from neuse_checker.planning.spec import Spec

UNSURE_MARGIN = 0.1
_ROUNDING = 1e-12
_MOST_NAMED = 4  # things that the summary of a satisfied formula lists


def default_verdict(spec: Spec, footage: Confidences, engine: Engine, threshold: float) -> Verdict:
    """`footage` is free of glitches."""
    verdict = _verdict(engine.probability(spec.program, spec.trace(footage)), threshold)
    if verdict.satisfied and not verdict.unsure:
        verdict.summary = f"The video shows what was asked{_evidence(spec, footage)}."
        return verdict
    findings = diagnose(spec, footage, as_doubts=verdict.satisfied)
    fault = findings[0].text if findings else "the formula is not clearly met"
    if verdict.satisfied:
        verdict.summary = f"The video passes, but only just ({_odds(verdict)}): {fault}."
        return verdict
    verdict.weakest = findings[0].proposition if findings else spec.propositions[0]
    verdict.cut_seconds = best_cut(spec, footage, threshold)
    for finding in findings:
        start, end = finding.when
        verdict.problems.add(
            kind=finding.kind,
            proposition=finding.proposition,
            start_seconds=start,
            end_seconds=end,
            description=_sentence(finding.text),
        )
    if others := len(findings[1:]):
        fault += "; 1 more demand is unmet" if others == 1 else f"; {others} more demands are unmet"
    verdict.summary = _sentence(
        f"the video fails, but only just ({_odds(verdict)}): {fault}" if verdict.unsure else fault
    )
    return verdict


def paper_verdict(spec: Spec, footage: Confidences, engine: Engine, threshold: float) -> Verdict:
    frames = paper.read_frames(spec, footage)
    probability = partial(engine.paper_probability, paper.paper_program(spec))
    verdict = _verdict(probability(frames), threshold)
    if verdict.satisfied:
        verdict.summary = f"By the paper's model the video passes ({_odds(verdict)})."
        return verdict
    track, frame = paper.weakest_and_frame(frames, probability)
    verdict.weakest, verdict.cut_seconds = spec.propositions[track], footage.starts[0, frame]
    name = phrase(Proposition(verdict.weakest))
    fault = f"{name} is the weakest proposition, and matters most at {seconds(verdict.cut_seconds)}"
    verdict.problems.add(
        kind=PROBLEM_KIND_MISSING,
        proposition=verdict.weakest,
        start_seconds=verdict.cut_seconds,
        end_seconds=footage.lengths[0],
        description=f"{fault}.",
    )
    verdict.summary = f"By the paper's model the video fails ({_odds(verdict)}): {fault}."
    return verdict


def _verdict(probability: float, threshold: float) -> Verdict:
    return Verdict(
        satisfied=probability >= threshold - _ROUNDING,
        probability=probability,
        threshold=threshold,
        # Near 0 or 1 the margin shrinks, or a certain verdict would count as close to a threshold of 0.95.
        unsure=abs(probability - threshold) < min(UNSURE_MARGIN, threshold / 2, (1 - threshold) / 2),
    )


def _odds(verdict: Verdict) -> str:
    chance = percent(verdict.probability)
    if chance == percent(verdict.threshold) and not verdict.satisfied:
        chance = f"just under {chance}"
    return f"{chance} likely, where {percent(verdict.threshold)} passes"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _evidence(spec: Spec, footage: Confidences) -> str:
    """Say when the video does what it should, by the first script that it follows."""
    reading = ThresholdedVideo(spec, footage, 0.5)
    for requirements in spec.alternatives:
        progress = reached(reading.trace, requirements)
        if not all(bits[-1].all() for bits in progress) or violated(reading.trace, requirements, progress)[-1].any():
            continue
        shown = []
        for beat, bits in zip(requirements.beats, progress, strict=True):
            cells = reading.stated(beat.window) if beat.lasting else bits[:, 0, 0]
            start = reading.starts[cells.argmax()]
            when = reading.during(cells) if beat.lasting else f"at {seconds(start)}"
            if beat.demands:
                shown.append((start, beat.demands, when))
        named, previous = [], Demands()
        for _, demands, when in sorted(shown, key=lambda timed: timed[0]):
            name = phrase(gist(And(demands)))
            if len(demands) == 1 and demands[0].absent and (ended := Proposition(demands[0].text)) in previous:
                name = "no longer" if len(previous) == 1 else f"no longer {phrase(ended)}"
            named.append(f"{name} {when}")
            previous = demands
        if len(named) > _MOST_NAMED:
            named[_MOST_NAMED - 2 : -1] = [f"{len(named) - _MOST_NAMED + 1} more steps"]
        kept = [_demands(hold.demands) for hold in requirements.holds if hold.since is None and hold.until is None]
        parts = [", then ".join(named)] if named else []
        if 0 < len(kept) <= _MOST_NAMED:
            parts.append(f"{' and '.join(kept)} for all {seconds(reading.length)}")
        return f": {', with '.join(parts)}" if parts else ""
    return ""


def _demands(demands: Demands) -> str:
    return phrase(And(demands))
