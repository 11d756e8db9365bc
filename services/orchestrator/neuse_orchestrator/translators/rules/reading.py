"""A whole prompt, read: its events, what each must show, and what is left unchecked."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise

from neuse_orchestrator.translators.demands import Fact, capitalised
from neuse_orchestrator.translators.rules import vocabulary
from neuse_orchestrator.translators.rules.clauses import is_style
from neuse_orchestrator.translators.rules.phrasing import plain, visible
from neuse_orchestrator.translators.rules.states import Showing, showing
from neuse_orchestrator.translators.rules.story import Happening, Link, tell
from neuse_orchestrator.translators.rules.text import is_english, sentences, words_of
from neuse_orchestrator.translators.rules.timing import DURATION
from neuse_orchestrator.translators.rules.unseen import still_visible


@dataclass(frozen=True)
class Beat:
    """A happening that frames can show."""

    happening: Happening
    link: Link
    after: Fact
    before: Fact | None = None
    settles: bool = False
    excluded: bool = False  # the prompt says that something is not there or does not happen
    lasting: bool = False  # it holds all through the video, or all through its window


@dataclass
class Reading:
    understood: bool
    happenings: list[Happening] = field(default_factory=list)
    beats: list[Beat] = field(default_factory=list)
    events: list[str] = field(default_factory=list)
    scene: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@lru_cache(maxsize=64)  # each repair of a job reads its prompt again
def read(prompt: str) -> Reading:
    written = sentences(prompt)
    if not is_english(" ".join(written)):
        return Reading(understood=False)
    foreign = [sentence for sentence in written if not is_english(sentence) and not is_style(words_of(sentence))]
    story = tell([sentence for sentence in written if sentence not in foreign])
    reading = Reading(True, story.happenings, scene=story.scene, ignored=story.unseen + story.camera)
    reading.warnings += [f'"{sentence}" was not understood, so it is not checked.' for sentence in foreign]
    reading.warnings += [f'"{text}" was taken for scenery, so it is not checked.' for text in story.scenery]
    reading.warnings += [f'The length in "{text}" is not checked.' for text in DURATION.findall(" ".join(written))]
    unseen_link: Link | None = None  # of the previous happening, if no frame shows it
    for happening, following in pairwise([*story.happenings, None]):
        assert happening
        shown = _shown(happening, reading)
        link = happening.link
        if unseen_link in (Link.THEN, Link.UNTIL) or (unseen_link and link is Link.UNTIL):
            link = Link.THEN  # the order that it told still holds between its neighbours
        unseen_link = None if shown.after else link
        ends = following is not None and following.link is Link.UNTIL
        if shown.after:
            excluded = shown.after.absent and not shown.before
            step = happening.sequenced and bool(reading.beats)
            lasting = not ends and not shown.before and (happening.always or (excluded and not step))
            reading.beats.append(Beat(happening, link, shown.after, shown.before, shown.settles, excluded, lasting))
        for thing in happening.absent:
            if thing.kind not in vocabulary.UNSEEN_NOUNS:
                passing = ends or happening.sequenced or (following is not None and following.sequenced)
                link = Link.WHILE if shown.after or not happening.sequenced else Link.THEN
                absence = visible(plain(thing)).opposite
                reading.beats.append(Beat(happening, link, absence, excluded=True, lasting=not passing))
        _add_event(happening, shown, reading.events)
    if len(reading.beats) == 1 and (only := reading.beats[0]).settles and not only.before and not only.lasting:
        reading.beats = [replace(only, before=only.after.opposite)]  # or a still of the outcome would pass
    return reading


def _shown(happening: Happening, reading: Reading) -> Showing:
    shown = showing(happening)
    if shown.after or not happening.told:
        return shown
    reading.ignored.append(happening.told)
    subject = happening.subject
    if subject.kind in vocabulary.UNSEEN_NOUNS or str(subject) == "it" or happening.remark:
        return shown
    # A barking dog is still a dog, if the prompt is about it. Birds that chirp meanwhile may be out of view.
    new = all(beat.happening.subject != subject for beat in reading.beats)
    if happening is reading.happenings[0] or (new and subject.animate and happening.link is Link.THEN):
        return Showing(still_visible(happening))
    return shown


def _add_event(happening: Happening, shown: Showing, events: list[str]) -> None:
    if not happening.told or (happening.remark and not shown.after):
        return
    if happening.continues and events:
        subject = f"{happening.subject.definite} " if happening.link is Link.AND else ""
        events[-1] += f" {happening.continues} {happening.told.removeprefix(subject)}"
    elif shown.after and not happening.predicate and not happening.trailer:
        events.append(capitalised(shown.after.proposition))
    else:
        events.append(capitalised(happening.told))
