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
from neuse_orchestrator.translators.english.plain import read_plainly
from neuse_orchestrator.translators.english.states import showing
from neuse_orchestrator.translators.events import Event, Link, Place, Reading
from neuse_orchestrator.translators.instructions import NEUTRAL_WORDS, Answer
from neuse_orchestrator.translators.structure.script import Part, Passage, Role, Script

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

    @property
    def step(self) -> int:
        """How many times the passage has said "then" before."""
        return sum(word in ("then", "until") for word in self.words[: self.index])


Found = list[tuple[Event, _Source]]


def checked(answer: Answer, script: Script) -> Reading:
    sentences = [Part([Passage(Role.STORY, f"then {line}.") for line in lines]) for lines in answer]
    told = [replace(event, written="", joins=False) for event in read_plainly(Script(sentences)).events]
    if not lexicon.is_english(script.cast_and_story):
        doubt = "The prompt is not in English, so its events are translated and cannot be checked against it."
        return Reading([replace(event, place=Place(event.place.part, 0)) for event in told], doubts=[doubt])
    reading, by_grammar = Reading(), read_plainly(script).events
    for part in range(len(script.parts)):
        found = _located([event for event in told if event.place.part == part], script)
        found = _with_lost_steps(found, [event for event in by_grammar if event.place.part == part], script, reading)
        _note_what_is_left(found, script, part, reading)
        reading.events += _main(found, script, reading)
    return reading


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


def _located(events: list[Event], script: Script) -> Found:
    """Drop what is invented, repeated or denied. If that loses an event, its sentence is left over."""
    known = stems(script.cast_and_story) | _NEUTRAL
    found: Found = []
    for event in events:
        part = event.place.part
        source = source_of(event, script, part, found[-1][1] if found else None)
        if stems(event.told) - known - {event.predicate.verb if event.predicate else ""}:
            continue
        if not source and not any(find_verb(words, 1) for words in _stories(script, part).values()):
            event = replace(event, predicate=None)  # the prompt has no verb, and the model has supplied one
            source = source_of(event, script, part)
        if not source or any(source == its and event.subject == other.subject for other, its in found):
            continue
        lead = re.split(r"\b(?:and|but|then)\b|,", joined(source.words[: source.index]))[-1].split()[-4:]
        if event.predicate and ATTEMPTS & stems(" ".join(lead)) and lead[-1] == "to":
            event.predicate = replace(event.predicate, attempted=True)
        elif _DENIALS & set(lead[-3:]) and not (event.predicate and event.predicate.negated):
            continue
        found.append((replace(event, place=source.place), source))
    return sorted(found, key=lambda pair: pair[1].place)


def _with_lost_steps(found: Found, by_grammar: list[Event], script: Script, reading: Reading) -> Found:
    """A step that the prompt marks as one, and the model has left out, is taken from the grammar's reading."""
    found = list(found)
    for event in by_grammar:
        marked = event.sequenced or not found or script.parts[event.place.part].passages[event.place.passage].window
        source = source_of(event, script, event.place.part) if marked and showing(event).after else None
        if (
            source
            and event.predicate
            and not any(its.place == source.place and its.step == source.step for _, its in found)
        ):
            later = (
                index for index, (_, its) in enumerate(found) if (its.place, its.index) > (source.place, source.index)
            )
            found.insert(next(later, len(found)), (replace(event, joins=False), source))
            reading.doubts += [] if event.plain else [f"The prompt may not mean that {event.told}."]
    return found


def _main(found: Found, script: Script, reading: Reading) -> list[Event]:
    kept: Found = []
    for event, source in found:
        event.sequenced = _is_sequenced(source, kept[-1][1] if kept else None)
        if kept and not event.sequenced and _is_scenery(event, source, *kept[-1]):
            reading.ignored.append(event.told)
            continue
        event.link = _link(event, source, kept, script) if kept else Link.THEN
        kept.append((event, source))
        if _has_the_wrong_subject(event, source, script):
            reading.doubts.append(f"The prompt may not mean that {event.told}.")
    return [event for event, _ in kept]


def _between(source: _Source, previous: _Source | None) -> Words:
    start = previous.index if previous and previous.place == source.place else 0
    return source.words[min(start, source.index) : max(start, source.index)]


def _is_sequenced(source: _Source, previous: _Source | None) -> bool:
    between = _between(source, previous)
    return bool({"then", "until"} & set(between) or ({"before", "after"} & set(between[-5:]) and between[-1] != ","))


def _is_scenery(event: Event, source: _Source, previous: Event, its_source: _Source) -> bool:
    """Looks, the background, or an aside to an action, such as ", pigeons scattering"."""
    if not event.predicate or (event.predicate.verb in vocabulary.DESCRIBING_VERBS and "there" not in source.words):
        return True
    _, comma, lead = joined(source.words[: source.index]).rpartition(",")
    aside = comma and source.words[source.index].endswith("ing") and not lexicon.BE & set(lead.split())
    acted = its_source.place == source.place and previous.predicate and previous.predicate.verb not in _LASTING
    finite = not its_source.words[its_source.index].endswith("ing")
    return bool(aside and acted and (finite or lead)) or bool(
        _BACKGROUND.search(joined(source.words[: source.index + 6]))
    )


def _link(event: Event, source: _Source, earlier: Found, script: Script) -> Link:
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
    passed = script.parts[source.place.part].passages[its_source.place.passage : source.place.passage]
    spoken = any(passage.role is Role.SPEECH for passage in passed)
    return Link.THEN if related or narrative or spoken or event.subject.animate else Link.AND


def _has_the_wrong_subject(event: Event, source: _Source, script: Script) -> bool:
    """Whether two subjects are made one, or the prompt first names the subject only after the verb."""
    if "and" in event.subject.words and not {"and", "they", "two", "both"} & set(source.words):
        return True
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


def _note_what_is_left(found: Found, script: Script, part: int, reading: Reading) -> None:
    """List the sentences that gave no event. A step that the prompt marks as one must not be among them."""
    for place, words in _stories(script, part).items():
        passage = script.parts[part].passages[place.passage]
        read = {source.step for _, source in found if source.place == place}
        reading.ignored += [] if read else [passage.text.strip(" .,")]
        for number, step in enumerate(re.split(r"\b(?:then|until)\b", joined(words))):
            marked = number or passage.window or not found
            if marked and number not in read and _shows_something(words_of(step)):
                reading.doubts.append(f'"{step.strip(" ,")}" may be a main event, and is not checked.')


def _shows_something(words: Words) -> bool:
    words = words[1:] if words[:1] == (",",) else words
    verb = find_verb(words, 1) or find_verb(words := ("someone", *words), 1)
    subject = verb and (leading_thing(words[: verb.index]) or Thing(("someone",)))
    if not verb or not subject:
        return False
    predicate: Predicate = read_predicate(words[verb.index :], passive_if_bare=False)
    return not predicate.negated and showing(Event(subject, predicate, Place(0, 0))).after is not None
