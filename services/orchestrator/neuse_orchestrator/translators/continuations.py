"""Prompts for new footage: the events that remain, with the names, looks, style, sound and speech of the whole."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from neuse.v1.checker_pb2 import Repair
from neuse_orchestrator.translators.demands import Fact, as_change, as_state, sentence, steps_of
from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import find_verb
from neuse_orchestrator.translators.english.lexicon import stems, words_of
from neuse_orchestrator.translators.events import Event, Link
from neuse_orchestrator.translators.requirements import Requirement
from neuse_orchestrator.translators.structure.passages import Role, Structure

_SETTING = re.compile(
    r"(?i)\b(?:in|on|at|by|along|through|across) (?:(?:an?|the) (?:[\w-]+ ){0,2}?)?"
    rf"(?:{'|'.join(sorted(vocabulary.PLACES))})s?(?= (?:in|on|at|by|with|and|then)\b|[,.]|$)"
)
_CAMERA_WORK = re.compile(
    r"(?i)\b(?:camera|shot|angle|close|wide|pan|zoom|tilt|dolly|push|pull|track|crane|cut|follow|dissolve"
    r"|static|macro|aerial|drone|overhead|focus|slow.mo|\d+mm|(?:e?c|mc)u\b|ots\b)"
)
_DESCRIBES = re.compile(r"\b(?:(?:is|are)(?! \w+ing\b)|has|have|wears?|wearing|seems?|features?)\b")
_TIME = re.compile(
    r"(?i)\b(?:after|before|as|when|while|once|seconds?|moments?|minutes?|later|soon|eventually|meanwhile|first|end)\b"
)
_HEADINGS = {Role.SOUND: "Audio: ", Role.NEGATIVE: "Avoid: "}


def continuation(
    prompt: str, structure: Structure, required: Sequence[Requirement], repair: Repair, own_events: bool
) -> str:
    """`own_events` says that the requirements were read from the prompt itself."""
    steps, lasting = steps_of(repair), [Fact.of(demand) for demand in repair.throughout]
    facts = {*lasting, *(fact for step in steps for fact in step)}
    own = {fact for one in required for fact in (one.after, one.before)}
    if facts <= own:
        everything = all(one.after in facts for one in required if not one.excluded)
    else:  # the formula is not this translator's, so only its size can tell
        everything = len(steps) > 1 or len(required) <= 1
    told, remaining = _told(steps, lasting, required, opening=repair.cut_seconds == 0)
    if prompt.strip() and everything and not repair.cut_seconds and not repair.HasField("resume_seconds"):
        said = stems(prompt) - {"visible"}
        in_the_prompt = all(stems(fact.proposition) & said for fact in facts if not (own_events and fact in own))
        return prompt if in_the_prompt else f"{sentence(prompt)} {told}"
    events, parts = [one.event for one in required], {event.part for event in remaining} or {len(structure.parts) - 1}
    looks = [text for text in _looks(structure, events, told) if stems(text) - stems(told)]
    kept = map(sentence, dict.fromkeys([*_speech(structure, events, remaining), *looks]))
    return " ".join([told or "The shot continues.", *kept, *notes(structure, parts, told)])


def keyframe_instruction(repair: Repair) -> str:
    facts = [Fact.of(demand) for step in repair.steps[:1] for demand in step.demands]
    states = " and ".join(map(as_state, dict.fromkeys([*facts, *map(Fact.of, repair.throughout)])))
    change = f"Edit the image so that {states}. " if states else ""
    return f"{change}Keep everything else as it is: the subjects, the framing, the lighting and the style."


def notes(structure: Structure, parts: set[int], told: str) -> Iterator[str]:
    """The passages that are not story. The sound, place and camera work of a shot stay with that shot."""
    for role in (role for role in Role if role not in (Role.STORY, Role.SPEECH, Role.TECHNICAL)):
        passages = [one for one in structure.shared if one.role is role] + [
            one
            for (part, _), one in structure.placed(role).items()
            if part in parts
            or role in (Role.SUBJECT, Role.CONSTRAINT)
            or (role is Role.STYLE and not _CAMERA_WORK.search(one.text))
        ]
        texts = {one.text.lower(): " ".join(one.text.split()).strip(" .,") for one in passages}.values()
        # "With no sign of the truck" was meant for the time before the truck comes.
        outdated = [text for text in texts if re.match(r"(?i)with(?: no|out) ", text) and stems(text) & stems(told)]
        if fresh := [text for text in texts if text.lower() not in told.lower() and text not in outdated]:
            yield sentence(_HEADINGS.get(role, "") + ", ".join(fresh))


def _told(
    steps: Sequence[Sequence[Fact]], lasting: Sequence[Fact], required: Sequence[Requirement], opening: bool
) -> tuple[str, list[Event]]:
    """Tell each step as the prompt's own event where it has one, and return those events too."""
    phrases, ahead = [], list(required)
    for index, step in enumerate(steps):
        later = {fact for following in steps[index + 1 :] for fact in following}
        changes = [one for one in ahead if one.before and any(_says(one.after, fact) for fact in later)]
        words = []
        for fact in (fact for fact in step if fact not in lasting and not (index and fact in steps[index - 1])):
            source = next((one for one in ahead if _says(one.after, fact) and not one.excluded), None)
            if any(
                _says(one.before, fact) and (not source or ahead.index(one) < ahead.index(source)) for one in changes
            ):
                continue  # "the bird flies away" says that it was there
            if source and (source.event.predicate.verb or source.before):
                ahead.remove(source)
                changes = [one for one in changes if one is not source]
                words += ["until" if source.link is Link.UNTIL else "and", _retold(source, required)]
            else:
                is_a_start = not index and (opening or fact.opposite in later)
                words += ["and", as_state(fact) if is_a_start else as_change(fact)]
        phrases += [" ".join(words[1:])] if words else []
    always = f"The whole time, {' and '.join(map(as_state, lasting))}" if lasting else ""
    told = " ".join(map(sentence, filter(None, [", then ".join(phrases), always])))
    return told, [one.event for one in required if one not in ahead]


def _retold(one: Requirement, required: Sequence[Requirement]) -> str:
    """Say "the ball" for one that the story has had before, or the generator would add another."""
    earlier = " ".join(other.event.told for other in required[: required.index(one)])
    return re.sub(
        r"\ban? ([\w-]+)", lambda found: f"the {found[1]}" if found[0] in earlier else found[0], one.event.told
    )


def _says(own: Fact | None, other: Fact) -> bool:
    """A formula from elsewhere may say the same in fewer words."""
    words = stems(other.proposition)
    shorter = own and own.absent == other.absent and len(words) > 1 and words <= stems(own.proposition)
    return own == other or bool(shorter)


def _speech(structure: Structure, events: Sequence[Event], remaining: Sequence[Event]) -> Iterator[str]:
    """A line belongs to the event before it in its shot, or else to the next. One for no shot comes at the end."""
    if not events or events[-1] in remaining:
        yield from (passage.text for passage in structure.shared if passage.role is Role.SPEECH)
    for place, passage in structure.placed(Role.SPEECH).items():
        before = [event for event in reversed(events) if event.part == place[0] and event.place < place]
        event = next(iter([*before, *(event for event in events if event.place > place), *events[-1:]]), None)
        nameless = passage.text[0].islower() and lexicon.verb_form(words_of(passage.text)[0])
        if not event or event in remaining:
            yield f"{event.subject.definite} {passage.text}" if event and nameless else passage.text


def _place_and_subject(opening: str, head: str) -> list[str]:
    """Split "On a beach a tall boy". What stands before the subject is left out if it tells when, not where."""
    found = re.fullmatch(rf"(?i)(.*\w),? ((?:an?|the) (?:(?!an? |the )\S+ )*{re.escape(head)}\b.*)", opening)
    if not found:
        return [opening]
    return [found[2]] if _TIME.search(found[1]) else [found[1], found[2]]


def _looks(structure: Structure, events: Sequence[Event], told: str) -> Iterator[str]:
    """How the story introduces its subjects and its place, and the sentences of it that only describe."""
    for place, passage in structure.placed(Role.STORY).items():
        first = next((event for event in events if event.place == place), None)
        opens = first is not None and first is events[0] and not structure.parts[1:]
        if first and (opens or first.subject.head in told.lower()):
            words = re.finditer(r"[a-z]+", passage.text)
            verbs = (word.start() for word in words if lexicon.lemma(word[0]) in ("be", first.predicate.verb))
            opening = passage.text[: next(verbs, 0)].strip(" ,")
            if lexicon.is_adverb(opening.rpartition(" ")[2].lower()):  # it belongs to the verb
                opening = opening.rpartition(" ")[0]
            if not re.search(r"(?i)\b(?:then|next|finally|suddenly|s?he|it|they)\b", opening):
                phrases = _place_and_subject(opening, first.subject.head)
                new = (phrase for phrase in phrases if stems(phrase) - stems(str(first.subject)))
                yield from (phrase for phrase in new if not find_verb(words_of(phrase), 3))
            yield from _SETTING.findall(passage.text) if opens else ()
        elif not first and not structure.parts[1:] and passage.text.isascii() and "then" not in passage.text.lower():
            describes = _DESCRIBES.search(passage.text) or not find_verb(words_of(passage.text), 1)
            yield from [passage.text] if describes else []
