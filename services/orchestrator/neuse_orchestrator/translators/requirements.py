"""Chooses what a video must show of a reading: the main events, each as a state that one frame can show."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.english import vocabulary
from neuse_orchestrator.translators.english.grammar import Predicate, Thing, leading_thing
from neuse_orchestrator.translators.english.lexicon import joined, word_set, words_of
from neuse_orchestrator.translators.english.states import Showing, showing, visible, without_praise
from neuse_orchestrator.translators.events import Event, Link, Reading
from neuse_orchestrator.translators.structure.passages import Role, Structure
from neuse_orchestrator.translators.windows import WHOLE_VIDEO, Window

MOST_STATEMENTS = 6  # unless a shot list has more shots
# An action that is told with one of these has an end, so what is told next comes later.
_COMPLETING = word_set("away back down up off out into onto puts places drops grabs catches takes lands reaches")


@dataclass(frozen=True)
class Requirement:
    """An event that frames must show."""

    event: Event
    link: Link
    after: Fact
    before: Fact | None = None  # what must be seen earlier, if it is a change
    window: Window | None = None

    @property
    def excluded(self) -> bool:
        """Whether the prompt says that something is not there or does not happen."""
        return self.after.absent and not self.before


def requirements_of(reading: Reading, structure: Structure) -> list[Requirement]:
    """What is left out is added to the reading's `ignored`, and to its `doubts` if it may be a main event."""
    found: list[Requirement] = []
    ordered = False  # an event that cannot be seen has come after the last requirement
    for index, event in enumerate(reading.events):
        if not (shown := showing(event)):
            reading.ignored.append(event.told)
            shown = _subject_alone(event, reading.events)
        last = found[-1] if found and found[-1].event.part == event.part else None
        if not shown or (last and last.after == shown.after):
            ordered |= event.link in (Link.THEN, Link.UNTIL)
            continue
        link = Link.THEN if ordered or not last else event.link
        if last and link is Link.AND and (last.event.predicate.verb, last.event.subject) == ("be", event.subject):
            link = last.link  # of "is tired and lifts a tray", the action is enough
            reading.ignored.append(found.pop().event.told)
        elif last and link is Link.AND:
            told = f"{event.told} {last.event.told if last.event.place == event.place else ''}"
            ends = shown.before or last.before or _COMPLETING & set(told.split())
            link = Link.THEN if ends else Link.ALSO
        part = structure.parts[event.part]
        window = Window("s", part.start, part.end or float("inf")) if part.start is not None else None
        one = Requirement(event, link, *shown, window or part.passages[event.place[1]].window)
        found, ordered = [*found, _for_as_long_as_told(one, reading.events[index + 1 :], first=not found)], False
    found = _within_the_limit(found, reading, len(structure.parts))
    return found + _exclusions(found, structure) if found else []


def _subject_alone(event: Event, events: list[Event]) -> Showing | None:
    """A barking dog is still a dog, if nothing else shows it. Birds that chirp meanwhile may be out of view."""
    subject, seen = event.subject, [other.told for other in events if other.part == event.part and showing(other)]
    new = subject.head not in " ".join(seen) and subject.animate and event.link is Link.THEN
    alone = replace(event, predicate=Predicate(), trailer=())
    return showing(alone) if (new or not seen) and str(subject) != "it" else None


def _for_as_long_as_told(one: Requirement, later: list[Event], first: bool) -> Requirement:
    """What "always" holds or "never" happens does so for the whole video, unless the story itself ends it."""
    ended = any(event.link is Link.UNTIL or (event.sequenced and one.excluded) for event in later) or any(
        one.after.opposite in (showing(event) or ()) for event in later
    )
    if one.window == WHOLE_VIDEO and (ended or one.before):
        return replace(one, window=None)
    never = one.excluded and not one.window and not ended and (first or not one.event.sequenced)
    return replace(one, window=WHOLE_VIDEO) if never else one


def _exclusions(found: list[Requirement], structure: Structure) -> list[Requirement]:
    """Read "without a hat" and "no people". Beside a main character, "no people" only means no others."""
    phrases = (joined(words) for one in found for words in (one.event.trailer, one.event.predicate.rest))
    clothes = [leading_thing(words_of(phrase.partition("without ")[2])) for phrase in phrases]
    things = [thing for thing in clothes if thing and thing.kind in vocabulary.CLOTHES]
    if not structure.parts[1:] and not any(one.event.subject.animate or "hand" in one.event.told for one in found):
        words = re.findall(r"(?m)^(?:with |and )?no (\w+)\.?$", "\n".join(structure.texts(Role.CONSTRAINT)).lower())
        things += [Thing((word,)) for word in words if Thing((word,)).animate]
    event, facts = found[-1].event, (visible(without_praise(thing)).opposite for thing in things)
    return [Requirement(event, Link.ALSO, fact, window=WHOLE_VIDEO) for fact in facts]


def _within_the_limit(found: list[Requirement], reading: Reading, parts: int) -> list[Requirement]:
    """Leave out side events first, then those from the middle of the story. Every shot keeps one."""
    while len({fact.proposition for one in found for fact in (one.after, one.before) if fact}) > MOST_STATEMENTS:
        shots = [one.event.part for one in found]
        spare = [one for one in reversed(found[1:]) if shots.count(one.event.part) > 1]
        if not spare:
            break
        least = min(
            spare, key=lambda one: (one.link is Link.THEN, one is found[-1] and parts == 1, one.event.sequenced)
        )
        found = [one for one in found if one is not least]
        reading.ignored.append(told := least.event.told)
        if least.link is Link.THEN and parts == 1:
            reading.doubts.append(f'The story has more than {MOST_STATEMENTS} steps, so "{told}" is not checked.')
    return found
