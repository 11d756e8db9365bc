"""A repair's steps, told in the prompt's own words wherever they came from it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from neuse.v1.checker_pb2 import Repair
from neuse_orchestrator.translators.demands import Fact, as_change, as_state, capitalised, is_restart, steps_of
from neuse_orchestrator.translators.rules import lexicon, vocabulary
from neuse_orchestrator.translators.rules.reading import Beat, Reading, read
from neuse_orchestrator.translators.rules.story import Link
from neuse_orchestrator.translators.rules.text import words_of

_SETTING = re.compile(
    r"\b(?:in|on|at|by|along|through|across) (?:(?:an?|the) (?:[\w-]+ ){0,2}?)?"
    rf"(?:{'|'.join(sorted(vocabulary.PLACES))})s?(?= (?:in|on|at|by|with|and)\b|,|$)"
)


def continuation(prompt: str, repair: Repair) -> str:
    reading = read(prompt)
    steps = steps_of(repair)
    lasting = [Fact.of(demand) for demand in repair.throughout]
    if prompt.strip() and _asks_for_everything(reading, repair):
        said = _content(prompt) - {"visible"}
        if all(_content(fact.proposition) & said for fact in _facts(repair) - _own_facts(reading)):
            return prompt
        return f"{prompt.strip().rstrip('.')}. {_told(steps, lasting, reading, opening=True)}"
    told = _told(steps, lasting, reading, opening=repair.cut_seconds == 0) or "The shot continues."
    settings = [found for happening in reading.happenings[:1] for found in _SETTING.findall(happening.told)]
    scene = [text for text in dict.fromkeys(settings + reading.scene) if text not in told.lower()]
    return f"{told} {capitalised(', '.join(scene))}." if scene else told


def _asks_for_everything(reading: Reading, repair: Repair) -> bool:
    if not is_restart(repair):
        return False
    facts = _facts(repair)
    wanted = [beat for beat in reading.beats if not beat.excluded]
    if facts <= _own_facts(reading):
        return all(beat.after in facts for beat in wanted)
    # The formula is not this translator's, so only its size can tell.
    return len(repair.steps) > 1 or len(wanted) <= 1


def _facts(repair: Repair) -> set[Fact]:
    return {fact for step in steps_of(repair) for fact in step} | set(map(Fact.of, repair.throughout))


def _own_facts(reading: Reading) -> set[Fact]:
    return {fact for beat in reading.beats for fact in (beat.after, beat.before) if fact}


def keyframe_instruction(repair: Repair) -> str:
    facts = [Fact.of(demand) for step in repair.steps[:1] for demand in step.demands]
    states = " and ".join(map(as_state, dict.fromkeys([*facts, *map(Fact.of, repair.throughout)])))
    change = f"Edit the image so that {states}. " if states else ""
    return f"{change}Keep everything else as it is: the subjects, the framing, the lighting and the style."


def _told(steps: Sequence[Sequence[Fact]], lasting: Sequence[Fact], reading: Reading, opening: bool) -> str:
    phrases: list[str] = []
    ahead = list(reading.beats)
    for index, step in enumerate(steps):
        later = {fact for following in steps[index + 1 :] for fact in following}
        beats, others = [], []
        for fact in step:
            if fact in lasting or (index and fact in steps[index - 1]):
                continue
            beat = _source(fact, ahead)
            starts_a_change = any(_source(other, ahead, before=fact) for other in later)
            if starts_a_change and (not beat or beat.excluded or _precedes(fact, beat, ahead)):
                continue  # "the bird flies away" says that it was there
            if beat and not beat.excluded and (beat.happening.predicate or beat.before):
                ahead.remove(beat)
                beats.append(beat)
            else:
                others.append(as_state(fact) if not index and (opening or fact.opposite in later) else as_change(fact))
        if parts := [*_together(sorted(beats, key=reading.beats.index)), *others]:
            phrases.append(" and ".join(parts))
    sentences = [capitalised(", then ".join(phrases))] if phrases else []
    if lasting:
        sentences.append(f"The whole time, {' and '.join(map(as_state, lasting))}")
    return " ".join(f"{sentence}." for sentence in sentences)


def _together(beats: Sequence[Beat]) -> list[str]:
    parts: list[str] = []
    for beat in beats:
        if parts and beat.link is Link.UNTIL:
            parts[-1] += f" until {beat.happening.alone}"
        else:
            parts.append(beat.happening.alone)
    return parts


def _precedes(fact: Fact, beat: Beat, beats: list[Beat]) -> bool:
    """Whether the fact is the start of a change that is told before this beat, as "closed" is of "opens, closes"."""
    return any(other.before == fact for other in beats[: beats.index(beat)])


def _content(text: str) -> set[str]:
    return {lexicon.lemma(lexicon.singular(word)) for word in words_of(text.casefold())} - lexicon.FUNCTION_WORDS


def _source(fact: Fact, beats: Sequence[Beat], before: Fact | None = None) -> Beat | None:
    """Find the beat that brings the fact about. A formula from elsewhere may say it in fewer words."""
    beats = [beat for beat in beats if not before or (beat.before and _says(beat.before, before))]
    exact = (beat for beat in beats if beat.after == fact)
    return next(exact, None) or next((beat for beat in beats if _says(beat.after, fact)), None)


def _says(own: Fact, other: Fact) -> bool:
    words = _content(other.proposition)
    return own == other or (own.absent == other.absent and len(words) > 1 and words <= _content(own.proposition))
