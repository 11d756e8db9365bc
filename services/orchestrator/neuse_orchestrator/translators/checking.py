"""Checks a language model's answer against the prompt, and takes the order of its events from the prompt."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.clauses import with_plain_joints
from neuse_orchestrator.translators.english.grammar import (
    ATTEMPTS,
    Predicate,
    Thing,
    find_verb,
    leading_thing,
    read_predicate,
)
from neuse_orchestrator.translators.english.lexicon import Words, joined, stems, word_set, words_of
from neuse_orchestrator.translators.english.pronouns import Mentions
from neuse_orchestrator.translators.english.states import showing
from neuse_orchestrator.translators.events import Event, Link, Place, Reading
from neuse_orchestrator.translators.instructions import NEUTRAL_WORDS, Answer
from neuse_orchestrator.translators.structure.script import Role, Script

_NEUTRAL = stems(" ".join(NEUTRAL_WORDS))
_DENIALS = lexicon.NEGATIONS | word_set("without no nobody")
_BACKGROUND = re.compile(r"\bin the (?:\w+ )?(?:background|distance)\b|^(?:behind|around|nearby|somewhere)\b")
_LASTING = vocabulary.DESCRIBING_VERBS | word_set("stand sit hold carry remain stay watch")


@dataclass(frozen=True)
class _Source:
    """The passage that tells an event, and which of its words is the verb."""

    place: Place
    words: Words
    index: int


def checked(answer: Answer, script: Script) -> Reading:
    reading, mentions = Reading(), Mentions()
    english = lexicon.is_english(script.cast_and_story)
    if not english:
        reading.doubts.append(
            "The prompt is not in English, so its events are translated and cannot be checked against it."
        )
    for index, lines in enumerate(answer):
        events = [event for line in lines for event in _events(line, Place(index, 0), mentions)]
        found = _found_in_the_prompt(events, script, reading) if english else events
        reading.events += found
        if english:
            _note_what_is_left(found, script, index, reading)
        elif not found and script.parts[index].story:
            reading.doubts.append(f'No event was found in "{script.parts[index].story.strip(".")}".')
    return reading


def _events(line: str, place: Place, mentions: Mentions) -> list[Event]:
    words = words_of(line)
    verb = next((index for index, word in enumerate(words) if word in ("is", "are")), None)
    if verb is None and (other := find_verb(words)):
        verb = other.index
    if not verb or not (phrase := leading_thing(words[:verb])):
        return []
    events: list[Event] = []
    for action in re.split(r" (?:and|while) (?=\w+ing\b)", joined(words[verb:])):
        predicate = read_predicate(words_of(action), passive_if_bare=True)
        familiar = bool(events) or phrase.words[0] == "the"
        subject = mentions.subject(phrase, predicate)
        predicate = replace(predicate, rest=mentions.objects(predicate))
        events.append(Event(subject, predicate, place, trailer=words[len(phrase.words) : verb], familiar=familiar))
    return events


def _stories(script: Script, part: int) -> dict[Place, Words]:
    passages = enumerate(script.parts[part].passages)
    return {Place(part, index): with_plain_joints(one.text) for index, one in passages if one.role is Role.STORY}


def source_of(event: Event, script: Script, part: int, after: _Source | None = None) -> _Source | None:
    """Find where the prompt tells an event: with its verb, the most of its words, and if possible after the last."""
    verb, wanted = event.predicate.verb if event.predicate else "be", stems(event.told)
    rated = []
    for place, words in _stories(script, part).items():
        roots = [stems(word) for word in words]
        verbs = [
            index for index, root in enumerate(roots) if verb in root or lexicon.lemma(words[index]) == verb != "be"
        ]
        nouns = [index for index, root in enumerate(roots) if root & wanted and verb in _NEUTRAL | {"be"}]
        for index in verbs or nouns[-1:]:
            shared = len(wanted & set().union(*roots)) + len(
                wanted & set().union(*roots[max(0, index - 4) : index + 6])
            )
            follows = not after or (place, index) > (after.place, after.index)
            rated.append(((bool(verbs), shared + 2 * follows), _Source(place, words, index)))
    return max(rated, key=lambda pair: pair[0])[1] if rated else None


def _found_in_the_prompt(events: list[Event], script: Script, reading: Reading) -> list[Event]:
    known = stems(script.cast_and_story) | _NEUTRAL
    kept: list[tuple[Event, _Source]] = []
    for event in events:
        assert event.predicate
        source = source_of(event, script, event.place.part, kept[-1][1] if kept else None)
        strange = stems(event.told) - known - {event.predicate.verb}
        if (
            not source
            and not strange
            and not any(find_verb(words, 1) for words in _stories(script, event.place.part).values())
        ):
            event = replace(event, predicate=None)  # the prompt has no verb, and the model has supplied one
            source = source_of(event, script, event.place.part)
        if not source or strange or any(event.told == other.told and source == its for other, its in kept):
            continue  # invented or repeated; if that loses an event, its sentence is left over
        lead = re.split(r"\b(?:and|but|then)\b|,", joined(source.words[: source.index]))[-1].split()[-4:]
        if event.predicate and ATTEMPTS & stems(" ".join(lead)) and lead[-1] == "to":
            event.predicate = replace(event.predicate, attempted=True)
        elif _DENIALS & set(lead[-3:]) and not (event.predicate and event.predicate.negated):
            continue
        event.place, event.sequenced = source.place, _is_sequenced(source, kept[-1][1] if kept else None)
        if kept and not event.sequenced and _is_scenery(event, source, *kept[-1]):
            continue
        event.link = _link(event, source, kept, script) if kept else Link.THEN
        kept.append((event, source))
        if _has_the_wrong_subject(event, source, script):
            reading.doubts.append(f"The prompt may not mean that {event.told}.")
    return [event for event, _ in sorted(kept, key=lambda pair: pair[1].place)]


def _between(source: _Source, previous: _Source | None) -> Words:
    start = previous.index if previous and previous.place == source.place else 0
    return source.words[min(start, source.index) : max(start, source.index)]


def _is_sequenced(source: _Source, previous: _Source | None) -> bool:
    between = _between(source, previous)
    return bool({"then", "until"} & set(between) or ({"before", "after"} & set(between[-5:]) and between[-1] != ","))


def _is_scenery(event: Event, source: _Source, previous: Event, its_source: _Source) -> bool:
    """Looks, the background, or an aside to an action, such as ", pigeons scattering"."""
    if not event.predicate or event.predicate.verb in vocabulary.DESCRIBING_VERBS - {"be"}:
        return True
    _, comma, lead = joined(source.words[: source.index]).rpartition(",")
    aside = comma and source.words[source.index].endswith("ing") and not lexicon.BE & set(lead.split())
    acted = its_source.place == source.place and previous.predicate and previous.predicate.verb not in _LASTING
    finite = not its_source.words[its_source.index].endswith("ing")
    return bool(aside and acted and (finite or lead)) or bool(
        _BACKGROUND.search(joined(source.words[: source.index + 6]))
    )


def _link(event: Event, source: _Source, earlier: list[tuple[Event, _Source]], script: Script) -> Link:
    previous, its_source = earlier[-1]
    between = _between(source, its_source)
    if event.sequenced:
        return Link.THEN
    if its_source.place == source.place:
        participle = source.words[source.index].endswith("ing") and not its_source.words[its_source.index].endswith(
            "ing"
        )
        if {"while", "as"} & set(between) or participle or "as" in source.words[:1]:
            return Link.ALSO
        takes_up = {"it", "them"} & set(source.words[source.index - 1 : source.index + 2])
        return Link.THEN if "," in between or takes_up or event.subject != previous.subject else Link.AND
    if event.predicate and event.predicate.verb in _LASTING - {"be"} and not showing(event).settles:
        return Link.ALSO
    related = any(stems(event.told) & stems(other.told) for other, _ in earlier)
    narrative = "then" in with_plain_joints(script.parts[source.place.part].story.replace(". ", ", "))
    return Link.THEN if related or narrative or event.subject.animate else Link.AND


def _has_the_wrong_subject(event: Event, source: _Source, script: Script) -> bool:
    """Whether the prompt first names the subject only after the verb."""
    if (
        not event.predicate
        or event.predicate.passive
        or event.predicate.verb in _NEUTRAL | {"be"}
        or "by" in source.words
    ):
        return False
    stories = (item for part in range(source.place.part + 1) for item in _stories(script, part).items())
    earlier = [joined(words) for place, words in stories if place < source.place]
    named = stems(" ".join([*script.texts(Role.SUBJECT), *earlier, joined(source.words[: source.index + 2])]))
    return not any(word.endswith(own) for word in named | _NEUTRAL for own in stems(str(event.subject)))


def _note_what_is_left(events: list[Event], script: Script, part: int, reading: Reading) -> None:
    """List the sentences that gave no event. A step that the prompt marks as one must not be among them."""
    told = [stems(event.told) for event in events]
    stories = _stories(script, part)
    for place, words in stories.items():
        text = script.parts[part].passages[place.passage].text.strip(" .,")
        if all(event.place != place for event in events):
            reading.ignored.append(text)
        timed = script.parts[part].passages[place.passage].window is not None
        steps = re.split(r"\b(?:then|until)\b", joined(words))[0 if timed or not events else 1 :]
        for step in steps:
            if _shows_something(words_of(step)) and not any(
                len(stems(step) & said) >= min(2, len(stems(step))) for said in told
            ):
                reading.doubts.append(f'"{step.strip(" ,")}" may be a main event, and is not checked.')


def _shows_something(words: Words) -> bool:
    words = words[1:] if words[:1] == (",",) else words
    verb = find_verb(words, 1) or find_verb(words := ("someone", *words), 1)
    subject = verb and (leading_thing(words[: verb.index]) or Thing(("someone",)))
    if not verb or not subject:
        return False
    predicate: Predicate = read_predicate(words[verb.index :], passive_if_bare=False)
    return not predicate.negated and showing(Event(subject, predicate, Place(0, 0))).after is not None
