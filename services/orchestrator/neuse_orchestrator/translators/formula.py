"""Beats to a formula: a chain of steps, with side events, windows and UNTIL as further terms beside it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from neuse_orchestrator.translators.beats import Beat
from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.english.phrasing import visible
from neuse_orchestrator.translators.events import Link
from neuse_orchestrator.translators.windows import WHOLE_VIDEO, Window

Step = list[Fact]  # facts that hold in one frame


def formula_of(beats: Sequence[Beat]) -> str:
    terms: list[str] = []
    chain: list[Beat] = []
    for index, beat in enumerate(beats):
        terms += _timed(beat, beat.window, beats[:index], beats[index + 1 :]) if beat.window else []
        if beat.window == WHOLE_VIDEO or (beat.window and beat.excluded):
            continue
        if not chain or beat.link is not Link.ALSO or beat.after.proposition == chain[-1].after.proposition:
            chain.append(beat)
        elif not beat.window:
            terms.append(_chain([*chain[-2:-1], beat]))
    for index, (held, goal) in enumerate(pairwise(chain)):
        if goal.link is Link.UNTIL and held.after.proposition != goal.after.proposition and not held.before:
            until = f"({held.after.formula} UNTIL {goal.after.formula})"
            terms.append(f"EVENTUALLY ({held.after.formula} AND {until})" if index else until)
    if chain and not all(_placed_by_its_window(beat, chain[:index]) for index, beat in enumerate(chain)):
        terms.insert(0, _chain(chain))
    unique = list(dict.fromkeys(terms))
    return " AND ".join(f"({term})" if " THEN " in term and len(unique) > 1 else term for term in unique)


def _timed(beat: Beat, window: Window, earlier: Sequence[Beat], later: Sequence[Beat]) -> list[str]:
    if beat.excluded and any(other.before == beat.after and _too_early(other, ()) for other in later):
        return []  # its late arrival says so already
    if window == WHOLE_VIDEO:
        return [f"ALWAYS {beat.after.formula}"]
    if beat.excluded or (window.whole and not beat.before):
        return [f"ALWAYS{window.widened(-1, -1).formula} {beat.after.formula}"]
    if beat.before and (too_early := _too_early(beat, earlier)):
        return [
            f"ALWAYS{too_early.formula} {beat.before.formula}",
            f"EVENTUALLY{window.settled.formula} {beat.after.formula}",
        ]
    # An outcome stays in view, so it needs no slack at the start.
    arrival = f"EVENTUALLY{window.widened(0 if beat.settles else 1, 1).formula} {beat.after.formula}"
    if beat.before and window.well_before:  # the old state is still seen shortly before, if not all along
        return [f"EVENTUALLY{window.widened(2, 1).formula} {beat.before.formula}", arrival]
    return [arrival]


def _too_early(beat: Beat, earlier: Sequence[Beat]) -> Window | None:
    """When a timed arrival must not have happened yet, unless the prompt has had that state before."""
    if not beat.window or beat.after.absent or beat.before != beat.after.opposite:
        return None
    known = any(
        beat.after in (other.after, other.before) or other.event.subject == beat.event.subject
        for other in earlier
        if not other.excluded
    )
    return None if known else beat.window.well_before


def _placed_by_its_window(beat: Beat, earlier: Sequence[Beat]) -> bool:
    """Whether a chain would add nothing to the beat's timed terms."""
    return bool(beat.window) and (bool(_too_early(beat, earlier)) or not (earlier or beat.before))


def _chain(beats: Sequence[Beat]) -> str:
    steps: list[Step] = []
    for beat in beats:
        if steps and beat.link is Link.WHILE and not beat.before and beat.after.opposite not in steps[-1]:
            steps[-1].append(beat.after)
            continue
        # THEN demands a change, so after the first step only a change between two statements names its start.
        known = any(beat.before in step for step in steps) or (
            steps and beat.event.familiar and beat.before == visible(beat.event.subject)
        )
        if beat.before and not known and not (steps and beat.before == beat.after.opposite):
            steps.append([beat.before])
        if steps[-1:] != [[beat.after]]:
            steps.append([beat.after])
    written = [" AND ".join(fact.formula for fact in step) for step in steps]
    written = [f"({text})" if len(step) > 1 else text for text, step in zip(written, steps, strict=True)]
    return " THEN ".join(written) if len(written) > 1 else f"EVENTUALLY {written[0]}"
