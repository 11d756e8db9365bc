"""Checks a language model's answer against the prompt, and takes the order of its events from the prompt."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.clauses import with_plain_joints
from neuse_orchestrator.translators.english.grammar import ATTEMPTS, Predicate, find_verb
from neuse_orchestrator.translators.english.lexicon import Words, joined, stems, word_set
from neuse_orchestrator.translators.english.plain import is_short, read_plainly
from neuse_orchestrator.translators.english.states import showing
from neuse_orchestrator.translators.events import Event, Link, Reading
from neuse_orchestrator.translators.structure.passages import Part, Passage, Place, Role, Structure

Answer = list[list[str]]  # the events of each part

# What an answer may use although the prompt does not.
NEUTRAL_WORDS = word_set("man woman person people visible appearing trying turning becoming")
_NEUTRAL = stems(" ".join(NEUTRAL_WORDS)) | {"be", "do", ""}
_BACKGROUND = re.compile(r"\bin the (?:\w+ )?(?:background|distance)\b|^(?:behind|around|somewhere)\b|\bnearby\b")
_DESCRIBING = word_set("wear have line surround dot adorn frame loom tower") | {""}
_LASTING = re.compile(r"(?:be|have|wear|stand|sit|lie|hold|carry|remain|stay|watch|gaze|stare)\b(?! (?:up|down|out)\b)")


class _Source(NamedTuple):
    """The passage that tells an event, and which of its words is the verb."""

    place: Place
    at: int
    words: Words

    @property
    def step(self) -> tuple[Place, int]:
        """The passage, and how many times it has said "then" before."""
        return self.place, sum(word in ("then", "until") for word in self.words[: self.at])

    @property
    def lead(self) -> list[str]:
        """The words before the verb in its own clause."""
        return re.split(r"\b(?:and|but|then)\b|,", joined(self.words[: self.at]))[-1].split()


def checked(answer: Answer, structure: Structure) -> Reading:
    parts = [Part([Passage(Role.STORY, f"then {line}.") for line in lines]) for lines in answer]
    told = [replace(event, joins=False, plain=True) for event in read_plainly(Structure(parts)).events]
    if not lexicon.is_english(structure.cast_and_story):
        told = _without(told, lambda event: _is_ambient(event) or event.predicate.verb in vocabulary.DESCRIBING_VERBS)
        doubt = "The prompt is not in English, so its events are translated and cannot be checked against it."
        return Reading([replace(event, place=(event.part, 0)) for event in told], doubts=[doubt])
    reading, kept = Reading(), list[tuple[Event, _Source]]()
    found = _with_lost_steps(_located(told, structure), structure)
    main = _without([event for event, _ in found], _is_ambient)
    for event, source in found:
        earlier = kept[-1] if kept and kept[-1][0].part == event.part else None
        between = _between(source, earlier[1] if earlier else None)
        event.sequenced = bool({"then", "until"} & set(between) or {"before", "after"} & set(between[-5:]))
        marked = event.sequenced or structure.parts[event.part].passages[event.place[1]].window
        leads_on = not earlier and "then" in source.words[source.at :]
        if not marked and ((event not in main and not leads_on) or (earlier and _is_scenery(event, source, *earlier))):
            reading.ignored.append(event.told)
            continue
        event.link = _link(event, source, *earlier) if earlier and not marked else Link.THEN
        event.joins = bool(earlier) and "and" in between and "then" in source.words and not {",", "then"} & set(between)
        kept.append((event, source))
        if showing(event) and (not event.plain or _has_the_wrong_subject(event, source, structure)):
            reading.doubts.append(f"The prompt may not mean that {event.told}.")
    reading.events, read = [event for event, _ in kept], {source.place for _, source in found}
    reading.ignored += [one.text.strip(" .,") for at, one in structure.placed(Role.STORY).items() if at not in read]
    return reading


def _without(events: list[Event], is_minor: Callable[[Event], bool]) -> list[Event]:
    """Leave out the minor events, except in a part that has no others."""
    parts = {event.part for event in events if not is_minor(event) and showing(event)}
    return [event for event in events if not is_minor(event) or event.part not in parts]


def _is_ambient(event: Event) -> bool:
    """Light, weather and the like, unless they change or are brought in as "a wave" is."""
    changes = (shown := showing(event)) and shown.before
    is_a_place = event.subject.kind in vocabulary.PLACES and event.familiar
    ambient = event.subject.kind in vocabulary.AMBIENT and event.subject.words[0] not in ("a", "an")
    return (ambient or is_a_place) and not changes


def source_of(event: Event, structure: Structure, part: int | None, after: _Source | None = None) -> _Source | None:
    """Find where the prompt tells an event: with its verb, the most of its words, and if possible after the last."""
    verb, wanted = event.predicate.verb, stems(event.told)
    rated = []
    for place, passage in structure.placed(Role.STORY).items():
        words = with_plain_joints(passage.text) if part in (None, place[0]) else ()
        roots = [stems(word) for word in words]
        verbs = [
            index for index, root in enumerate(roots) if verb in root or lexicon.lemma(words[index]) == verb != "be"
        ]
        nouns = [index for index, root in enumerate(roots) if root & wanted and verb in _NEUTRAL]
        for index in verbs or nouns[-1:]:
            source, near = _Source(place, index, words), roots[max(0, index - 4) : index + 6]
            shared = len(wanted & set().union(*roots)) + len(wanted & set().union(*near))
            rated.append(((bool(verbs), shared + 2 * (not after or source > after)), source))
    return max(rated, key=lambda pair: pair[0])[1] if rated else None


def _located(events: list[Event], structure: Structure) -> list[tuple[Event, _Source]]:
    """Drop what is invented, repeated or denied."""
    known = stems(structure.cast_and_story) | _NEUTRAL
    found: list[tuple[Event, _Source]] = []
    for event in events:
        source = source_of(event, structure, event.part, found[-1][1] if found else None)
        if not source and not find_verb(with_plain_joints(structure.parts[event.part].story), 1):
            event = replace(event, predicate=Predicate())  # the prompt has no verb, and the model has supplied one
            source = source_of(event, structure, event.part)
        repeated = any(source == its and event.subject == other.subject for other, its in found)
        if not source or repeated or stems(event.told) - known:
            continue
        if source.lead[-1:] == ["to"] and ATTEMPTS & stems(" ".join(source.lead[-4:])):
            event.predicate = replace(event.predicate, attempted=True)
        elif {"not", "never", "no", "without"} & set(source.lead[-3:]) and not event.predicate.negated:
            continue
        found.append((replace(event, place=source.place), source))
    return sorted(found, key=lambda pair: pair[1].step)


def _with_lost_steps(found: list[tuple[Event, _Source]], structure: Structure) -> list[tuple[Event, _Source]]:
    """What the model has left out is taken from the grammar's reading, if it is a marked step or a main action."""
    heads, short = {event.subject.head for event, _ in found}, is_short(structure)
    for event in read_plainly(structure).events:
        source, shown = source_of(event, structure, event.part), showing(event)
        own = [its for _, its in found if its.place[0] == event.part]
        if not source or not (shown or short):
            continue
        if own and not event.sequenced and _is_scenery(event, source, event, source):
            continue
        opens = not own or (source < own[0] and "then" in own[0].words[: own[0].at])
        marked = opens or event.sequenced or structure.parts[event.part].passages[event.place[1]].window
        new = event.predicate.verb not in stems(" ".join(one.told for one, _ in found if one.part == event.part))
        acts = new and event.link is not Link.ALSO and not _lasts(event) and source.words[source.at][-3:] != "ing"
        matters = short or event.subject.head in heads or (event.subject.animate and not event.subject.plural)
        # In a longer story, the model may pass over part of a sentence, though not the story's end.
        missed = all(its.place != source.place for its in own) or (event.plain and (short or source > max(own)))
        lost = acts and (matters or (shown and shown.before)) and missed and not structure.parts[1:]
        if lost or (marked and all(its.step != source.step for its in own)):
            found.insert(sum(its < source for _, its in found), (event, source))
    return found


def _between(source: _Source, previous: _Source | None) -> Words:
    start = previous.at if previous and previous.place == source.place else 0
    return source.words[min(start, source.at) : max(start, source.at)]


def _lasts(event: Event) -> bool:
    return bool(_LASTING.match(joined((event.predicate.verb, *event.predicate.rest))))


def _is_scenery(event: Event, source: _Source, previous: Event, its_source: _Source) -> bool:
    """Looks, the background, or an aside to an action, such as ", pigeons scattering"."""
    if event.predicate.verb in _DESCRIBING or _BACKGROUND.search(joined(source.words[: source.at + 6])):
        return True
    described = event.predicate.passive and event.predicate.verb not in vocabulary.HANDLING_VERBS
    if event.predicate.verb == "be" or (described and not event.subject.animate and "by" not in event.predicate.rest):
        return "there" not in source.words
    aside = source.words[source.at].endswith("ing") and not lexicon.BE & set(source.lead)
    after_an_action = not _lasts(previous) and not its_source.words[its_source.at].endswith("ing")
    in_its_sentence = its_source.place == source.place and "," in _between(source, its_source)
    return aside and in_its_sentence and (after_an_action or event.subject != previous.subject)


def _link(event: Event, source: _Source, previous: Event, its_source: _Source) -> Link:
    """How two events are ordered where the prompt does not say "then"."""
    between, same_sentence = _between(source, its_source), its_source.place == source.place
    participle = source.words[source.at].endswith("ing") and not its_source.words[its_source.at].endswith("ing")
    if same_sentence and (participle or {"while", "as"} & {*source.lead, source.words[0]}):
        return Link.ALSO
    if _lasts(event) and (_lasts(previous) or event.predicate.verb in ("hold", "carry")):
        return Link.ALSO
    if same_sentence:
        takes_up = {"it", "them"} & set(source.words[source.at - 1 : source.at + 2])
        return Link.THEN if "," in between or takes_up or event.subject != previous.subject else Link.AND
    # Unless they start or end something, what things that are new to the story do goes on all along.
    are_many = event.subject.plural or (event.subject.bare == event.subject.words and event.subject.words[1:])
    related = event.familiar or stems(event.told) & stems(previous.told)
    return Link.AND if are_many and not related else Link.THEN


def _has_the_wrong_subject(event: Event, source: _Source, structure: Structure) -> bool:
    """Whether two subjects are made one, the verb had a single one, or the prompt names it only after the verb."""
    if "and" in event.subject.words and not {"and", "they", "two", "both"} & set(source.words):
        return True
    singular = source.words[source.at] == lexicon.inflected(event.predicate.verb or "be", "VBZ")
    if singular and event.subject.plural and not event.predicate.passive:
        return True
    earlier = [passage.text for place, passage in structure.placed(Role.STORY).items() if place < source.place]
    named = stems(" ".join([*structure.texts(Role.SUBJECT), *earlier, *source.words[: source.at + 2]])) | _NEUTRAL
    may_come_later = event.predicate.passive or event.predicate.verb in _NEUTRAL or "by" in source.words
    return not may_come_later and not any(word.endswith(own) for word in named for own in stems(str(event.subject)))
