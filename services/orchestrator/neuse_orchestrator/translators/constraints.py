"""What new footage keeps of the prompt, besides its events."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from neuse_orchestrator.translators.demands import sentence
from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import find_verb
from neuse_orchestrator.translators.english.lexicon import stems, words_of
from neuse_orchestrator.translators.events import Event, Place
from neuse_orchestrator.translators.structure.script import Passage, Role, Script

_SETTING = re.compile(
    r"(?i)\b(?:in|on|at|by|along|through|across) (?:(?:an?|the) (?:[\w-]+ ){0,2}?)?"
    rf"(?:{'|'.join(sorted(vocabulary.PLACES))})s?(?= (?:in|on|at|by|with|and|then)\b|[,.]|$)"
)
_CAMERA_WORK = re.compile(
    r"(?i)\b(?:camera|shot|angle|close|wide|pan|zoom|tilt|dolly|push|pull|track|crane|cut|follow|dissolve"
    r"|static|macro|aerial|drone|overhead|focus|slow.mo|\d+mm|(?:e?c|mc)u\b|ots\b)"
)
_HEADINGS = {
    Role.SUBJECT: "",
    Role.SETTING: "",
    Role.UNKNOWN: "",
    Role.STYLE: "",
    Role.CAMERA: "",
    Role.SOUND: "Audio: ",
    Role.CONSTRAINT: "",
    Role.NEGATIVE: "Avoid: ",
}


def constraints(script: Script, events: Sequence[Event], remaining: Sequence[Event], told: str) -> list[str]:
    """Return the sentences to put after `told`, which tells the `remaining` of the prompt's `events`."""
    parts = {event.place.part for event in remaining} or {len(script.parts) - 1}
    spoken = [
        line for line, event in _speech(script, events) if event is None or any(event is one for one in remaining)
    ]
    looks = [text for text in _looks(script, events, told) if stems(text) - stems(told)]
    return [*map(sentence, dict.fromkeys([*spoken, *looks])), *notes(script, parts, told)]


def notes(script: Script, parts: set[int], told: str) -> list[str]:
    """The passages that are not story. The sound, place and camera work of a shot stay with that shot."""
    passages = script.shared + [
        passage
        for index, part in enumerate(script.parts)
        for passage in part.passages
        if index in parts
        or passage.role in (Role.SUBJECT, Role.CONSTRAINT)
        or (passage.role is Role.STYLE and not _CAMERA_WORK.search(passage.text))
    ]
    sentences = []
    for role, heading in _HEADINGS.items():
        texts = {
            one.text.lower(): " ".join(one.text.split()).strip(" .,") for one in passages if one.role is role
        }.values()
        # "With no sign of the truck" was meant for the time before the truck comes.
        outdated = [text for text in texts if re.match(r"(?i)with(?: no|out) ", text) and stems(text) & stems(told)]
        if fresh := [text for text in texts if text.lower() not in told.lower() and text not in outdated]:
            sentences.append(sentence(heading + ", ".join(fresh)))
    return sentences


def _passages(script: Script, role: Role) -> Iterator[tuple[Place, Passage]]:
    for part_index, part in enumerate(script.parts):
        yield from ((Place(part_index, index), one) for index, one in enumerate(part.passages) if one.role is role)


def _speech(script: Script, events: Sequence[Event]) -> Iterator[tuple[str, Event | None]]:
    """A line belongs to the event before it in its shot, or else to the next."""
    for passage in script.shared:
        if passage.role is Role.SPEECH:
            yield passage.text, events[-1] if events else None
    for place, passage in _passages(script, Role.SPEECH):
        before = [event for event in events if event.place.part == place.part and event.place < place]
        event = (
            before[-1]
            if before
            else next((event for event in events if event.place > place), events[-1] if events else None)
        )
        nameless = event and passage.text[0].islower() and lexicon.verb_form(words_of(passage.text)[0])
        yield f"{event.subject.definite} {passage.text}" if event and nameless else passage.text, event


def _looks(script: Script, events: Sequence[Event], told: str) -> Iterator[str]:
    """How the story introduces its subjects and its place, and the sentences of it that only describe."""
    for place, passage in _passages(script, Role.STORY):
        words = words_of(passage.text)
        first = next((event for event in events if event.place == place), None)
        if (
            first
            and first.predicate
            and ((first is events[0] and not script.parts[1:]) or first.subject.head in told.lower())
        ):
            verbs = (
                word
                for word in re.finditer(r"[\w']+", passage.text)
                if word[0] in lexicon.BE or lexicon.lemma(word[0].lower()) == first.predicate.verb
            )
            opening = passage.text[: next((verb.start() for verb in verbs), 0)].strip(" ,")
            plain = not re.search(r"(?i)\b(?:then|next|finally|suddenly|he|she|it|they)\b", opening) and not find_verb(
                words_of(opening), 3
            )
            yield from [opening] if plain and len(stems(opening) - stems(str(first.subject))) else []
            yield from _SETTING.findall(passage.text) if first is events[0] and len(script.parts) == 1 else ()
        elif not first and passage.text.isascii() and "then" not in words:
            verb = find_verb(words, 1)
            static = (
                not verb
                or words[verb.index] in lexicon.HAVE
                or lexicon.lemma(words[verb.index]) in vocabulary.DESCRIBING_VERBS
            )
            is_so = (
                verb
                and words[verb.index] in lexicon.BE
                and not "".join(words[verb.index + 1 : verb.index + 2]).endswith("ing")
            )
            yield from [passage.text] if (static or is_so) and len(script.parts) == 1 else []
