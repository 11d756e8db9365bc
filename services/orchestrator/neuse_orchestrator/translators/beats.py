"""Chooses what a video must show of a reading: the main events, each as a state that one frame can show."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.english import vocabulary
from neuse_orchestrator.translators.english.grammar import Thing, leading_thing
from neuse_orchestrator.translators.english.lexicon import word_set
from neuse_orchestrator.translators.english.phrasing import plain, visible
from neuse_orchestrator.translators.english.states import Showing, showing
from neuse_orchestrator.translators.events import Event, Link, Place, Reading
from neuse_orchestrator.translators.structure.script import Role, Script
from neuse_orchestrator.translators.windows import WHOLE_VIDEO, Window

MOST_STATEMENTS = 6  # unless a shot list has more shots
# An action that is told with one of these has an end, so what is told next comes later.
_COMPLETING = word_set("away back down up off out into onto puts places drops grabs catches takes lands reaches")
_RULED_OUT = re.compile(r"(?i)(?:with |and )?no (\w+)\.?")


@dataclass(frozen=True)
class Beat:
    """An event that frames can show."""

    event: Event
    link: Link
    after: Fact
    before: Fact | None = None
    window: Window | None = None
    settles: bool = False  # `after` is an outcome

    @property
    def excluded(self) -> bool:
        """Whether the prompt says that something is not there or does not happen."""
        return self.after.absent and not self.before


def beats_of(reading: Reading, script: Script) -> list[Beat]:
    """What is left out is added to the reading's `ignored`, and to its `doubts` if it may be a main event."""
    beats: list[Beat] = []
    ordered = False  # the events since the last beat cannot be seen, but one came after it
    for event in reading.events:
        shown = showing(event)
        if not shown.after:
            reading.ignored.append(event.told)
            shown = _subject_alone(event, reading.events)
        if not shown.after or (
            beats and beats[-1].after == shown.after and beats[-1].event.place.part == event.place.part
        ):
            ordered |= event.link in (Link.THEN, Link.UNTIL)
            continue
        link = Link.THEN if ordered or (beats and beats[-1].event.place.part != event.place.part) else event.link
        if (
            link is Link.AND
            and beats
            and (said := beats[-1].event.predicate)
            and said.verb == "be"
            and beats[-1].event.subject == event.subject
        ):
            link = beats[-1].link  # of "is tired and lifts a tray", the action is enough
            reading.ignored.append(beats.pop().event.told)
        if link is Link.AND:
            changes = (
                shown.settles
                or (beats and beats[-1].settles)
                or _COMPLETING & {*event.told.split(), *(beats[-1].event.told.split() if beats else ())}
            )
            link = Link.THEN if changes else Link.ALSO
        part = script.parts[event.place.part]
        window = part.window or part.passages[event.place.passage].window
        beats.append(Beat(event, link, shown.after, shown.before, window, shown.settles))
        ordered = False
        for words in (event.trailer, event.predicate.rest if event.predicate else ()):
            thing = leading_thing(words[words.index("without") + 1 :]) if "without" in words else None
            beats += [_ban(thing, event.place)] if thing and thing.kind in vocabulary.CLOTHES else []
    beats = _main(_with_lasting_ended(beats, reading.events), reading, len(script.parts))
    for found in map(_RULED_OUT.fullmatch, script.texts(Role.CONSTRAINT) if beats and len(script.parts) == 1 else ()):
        thing = Thing((found[1].lower(),)) if found else None
        alive = [beat for beat in beats if beat.event.subject.animate or beat.event.subject.kind == "hand"]
        if thing and thing.animate and not alive:  # beside a main character, "no people" means no others
            beats.append(_ban(thing, beats[-1].event.place))
    if len(beats) == 1 and beats[0].settles and not beats[0].before and beats[0].window != WHOLE_VIDEO:
        return [replace(beats[0], before=beats[0].after.opposite)]  # or a still of the outcome would pass
    return beats


def _ban(thing: Thing, place: Place) -> Beat:
    return Beat(Event(thing, None, place), Link.ALSO, visible(plain(thing)).opposite, window=WHOLE_VIDEO)


def _subject_alone(event: Event, events: list[Event]) -> Showing:
    """A barking dog is still a dog, if nothing else shows it. Birds that chirp meanwhile may be out of view."""
    subject = event.subject
    seen = [other for other in events if showing(other).after and other.place.part == event.place.part]
    if subject.kind in vocabulary.UNSEEN_NOUNS | vocabulary.FILMING or str(subject) == "it":
        return Showing()
    new = all(subject.head not in other.told for other in seen) and subject.animate and event.link is Link.THEN
    return Showing(visible(plain(subject))) if new or not seen else Showing()


def _with_lasting_ended(beats: list[Beat], events: list[Event]) -> list[Beat]:
    """What "always" holds or "never" happens does so for the whole video, unless the story itself ends it."""
    result = []
    for index, beat in enumerate(beats):
        following = [event for event in events if event.place >= beat.event.place and event is not beat.event]
        ended = any(event.link is Link.UNTIL or (event.sequenced and beat.excluded) for event in following) or any(
            beat.after.opposite in (other.after, other.before) for other in beats
        )
        if beat.window == WHOLE_VIDEO and (ended or beat.before):
            beat = replace(beat, window=None)
        elif beat.excluded and not beat.window and not ended and not (beat.event.sequenced and index):
            beat = replace(beat, window=WHOLE_VIDEO)
        result.append(beat)
    return result


def _main(beats: list[Beat], reading: Reading, parts: int) -> list[Beat]:
    """Leave out side events first, then those from the middle of the story. Every shot keeps one."""

    def statements() -> int:
        return len({fact.proposition for beat in beats for fact in (beat.after, beat.before) if fact})

    while statements() > max(MOST_STATEMENTS, parts):
        shots = [beat.event.place.part for beat in beats]
        spare = [beat for beat in beats[1:] if shots.count(beat.event.place.part) > 1]
        if not spare:
            break
        least = min(
            reversed(spare),
            key=lambda beat: (beat.link is Link.THEN, beat is beats[-1] and parts == 1, beat.event.sequenced),
        )
        beats = [beat for beat in beats if beat is not least]
        reading.ignored.append(least.event.told)
        if least.link is Link.THEN and parts == 1:
            reading.doubts.append(
                f'The story has more than {MOST_STATEMENTS} steps, so "{least.event.told}" is not checked.'
            )
    return beats
