"""Prompts for new footage: the events that remain, with the names, looks, style, sound and speech of the whole."""

from __future__ import annotations

import re
from collections.abc import Sequence

from neuse.v1.checker_pb2 import Repair
from neuse_orchestrator.translators.beats import Beat
from neuse_orchestrator.translators.constraints import constraints
from neuse_orchestrator.translators.demands import (
    Fact,
    as_change,
    as_state,
    capitalised,
    is_restart,
    sentence,
    steps_of,
)
from neuse_orchestrator.translators.english.lexicon import stems
from neuse_orchestrator.translators.events import Event, Link
from neuse_orchestrator.translators.structure.script import Script


def continuation(prompt: str, script: Script, beats: Sequence[Beat], repair: Repair, own_events: bool) -> str:
    """`own_events` says that the beats were read from the prompt itself."""
    steps, lasting = steps_of(repair), [Fact.of(demand) for demand in repair.throughout]
    facts = {*lasting, *(fact for step in steps for fact in step)}
    own = {fact for beat in beats for fact in (beat.after, beat.before) if fact}
    if facts <= own:
        everything = all(beat.after in facts for beat in beats if not beat.excluded)
    else:  # the formula is not this translator's, so only its size can tell
        everything = len(steps) > 1 or len(beats) <= 1
    told, events = _told(steps, lasting, beats, opening=repair.cut_seconds == 0)
    if prompt.strip() and is_restart(repair) and everything:
        said = stems(prompt) - {"visible"}
        in_the_prompt = all(stems(fact.proposition) & said for fact in (facts - own if own_events else facts))
        return prompt if in_the_prompt else f"{sentence(prompt)} {told}"
    told = told or "The shot continues."
    return " ".join([told, *constraints(script, [beat.event for beat in beats], events, told)])


def keyframe_instruction(repair: Repair) -> str:
    facts = [Fact.of(demand) for step in repair.steps[:1] for demand in step.demands]
    states = " and ".join(map(as_state, dict.fromkeys([*facts, *map(Fact.of, repair.throughout)])))
    change = f"Edit the image so that {states}. " if states else ""
    return f"{change}Keep everything else as it is: the subjects, the framing, the lighting and the style."


def _told(
    steps: Sequence[Sequence[Fact]], lasting: Sequence[Fact], all_beats: Sequence[Beat], opening: bool
) -> tuple[str, list[Event]]:
    """Tell each step as the prompt's own event where it has one, and return those events too."""
    phrases: list[str] = []
    events: list[Event] = []
    ahead = list(all_beats)
    for index, step in enumerate(steps):
        later = {fact for following in steps[index + 1 :] for fact in following}
        beats, others = [], []
        for fact in step:
            if fact in lasting or (index and fact in steps[index - 1]):
                continue
            beat = _source(fact, ahead)
            starts_a_change = any(_source(other, ahead, before=fact) for other in later)
            if starts_a_change and (
                not beat or beat.excluded or any(other.before == fact for other in ahead[: ahead.index(beat)])
            ):
                continue  # "the bird flies away" says that it was there
            if beat and not beat.excluded and (beat.event.predicate or beat.before):
                ahead.remove(beat)
                beats.append(beat)
            else:
                others.append(as_state(fact) if not index and (opening or fact.opposite in later) else as_change(fact))
        beats.sort(key=all_beats.index)
        events += [beat.event for beat in beats]
        parts = [f"{'until' if beat.link is Link.UNTIL else 'and'} {_retold(beat, all_beats)}" for beat in beats]
        if parts := parts + [f"and {other}" for other in others]:
            phrases.append(re.sub(r"^\w+ ", "", " ".join(parts)))
    sentences = [capitalised(", then ".join(phrases))] if phrases else []
    if lasting:
        sentences.append(f"The whole time, {' and '.join(map(as_state, lasting))}")
    return " ".join(map(sentence, sentences)), events


def _retold(beat: Beat, beats: Sequence[Beat]) -> str:
    """Say "the ball" for one that the story has had before, or the generator would add another."""
    earlier = " ".join(other.event.told for other in beats[: beats.index(beat)])
    return re.sub(
        r"\ban? (?=([\w-]+))", lambda found: "the " if found[0] + found[1] in earlier else found[0], beat.event.told
    )


def _source(fact: Fact, beats: Sequence[Beat], before: Fact | None = None) -> Beat | None:
    """Find the beat that brings the fact about. A formula from elsewhere may say it in fewer words."""
    beats = [beat for beat in beats if not before or (beat.before and _says(beat.before, before))]
    exact = (beat for beat in beats if beat.after == fact)
    return next(exact, None) or next((beat for beat in beats if _says(beat.after, fact)), None)


def _says(own: Fact, other: Fact) -> bool:
    words = stems(other.proposition)
    return own == other or (own.absent == other.absent and len(words) > 1 and words <= stems(own.proposition))
