"""A whole prompt, read: its events, what each must show, and what is left unchecked."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache

from neuse_orchestrator.translators.demands import Fact, capitalised
from neuse_orchestrator.translators.rules import vocabulary
from neuse_orchestrator.translators.rules.clauses import is_style
from neuse_orchestrator.translators.rules.phrasing import plain, visible
from neuse_orchestrator.translators.rules.states import Showing, is_unseen, showing, still_visible
from neuse_orchestrator.translators.rules.story import Happening, Link, tell
from neuse_orchestrator.translators.rules.text import is_english, sentences, words_of
from neuse_orchestrator.translators.rules.timing import DURATION


@dataclass(frozen=True)
class Beat:
    """A happening that frames can show."""

    happening: Happening
    link: Link
    after: Fact
    before: Fact | None = None
    settles: bool = False
    excluded: bool = False  # the prompt says that something is not there or does not happen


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
    skipped = Link.ALSO
    for happening in story.happenings:
        shown = _shown(happening, reading)
        link = happening.link if skipped is Link.ALSO or happening.link is Link.UNTIL else Link.THEN
        if shown.after:
            excluded = shown.after.absent and not shown.before
            reading.beats.append(Beat(happening, link, shown.after, shown.before, shown.settles, excluded))
        # The order told by something unseen still holds between its neighbours.
        skipped = Link.THEN if not shown.after and link in (Link.THEN, Link.UNTIL) else Link.ALSO
        for thing in happening.absent:
            if thing.kind not in vocabulary.UNSEEN_NOUNS:
                timed = replace(happening, window=happening.window)
                reading.beats.append(Beat(timed, Link.WHILE, visible(plain(thing)).opposite, excluded=True))
        _add_event(happening, reading.events, is_remark=happening.remark and not shown.after)
    return reading


def _shown(happening: Happening, reading: Reading) -> Showing:
    shown = showing(happening)
    if shown.after or not happening.told:
        return shown
    reading.ignored.append(happening.told)
    subject = happening.subject
    if subject.kind in vocabulary.UNSEEN_NOUNS or str(subject) == "it" or happening.remark:
        return shown
    leads = happening is reading.happenings[0]
    seen_anyway = any(other.subject == subject and not is_unseen(other) for other in reading.happenings[:1])
    if leads or (subject.animate and happening.link is Link.THEN and not seen_anyway and not _seen(subject, reading)):
        return Showing(still_visible(happening))
    return shown


def _seen(subject: object, reading: Reading) -> bool:
    return any(beat.happening.subject == subject for beat in reading.beats)


def _add_event(happening: Happening, events: list[str], is_remark: bool) -> None:
    if not happening.told or is_remark:
        return
    if happening.continues and events:
        events[-1] += f" {happening.continues} {happening.told}"
    else:
        events.append(capitalised(happening.told))
