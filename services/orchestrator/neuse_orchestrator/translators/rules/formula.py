"""Beats to a formula: a chain of steps, with windows, bans and UNTIL as further terms beside it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.rules.grammar import Thing
from neuse_orchestrator.translators.rules.reading import Beat
from neuse_orchestrator.translators.rules.story import Link
from neuse_orchestrator.translators.rules.timing import Window

Step = list[Fact]  # facts that hold in one frame


def formula_of(beats: Sequence[Beat]) -> str:
    terms: list[str] = []
    ordered: list[Beat] = []
    for index, beat in enumerate(beats):
        if window := beat.happening.window:
            terms += _timed(beat, window, beats[:index], beats[index + 1 :])
        elif beat.lasting and not any(beat.after.opposite in (other.after, other.before) for other in beats):
            terms.append(f"ALWAYS {beat.after.formula}")
            continue
        if not (window and beat.excluded):
            ordered.append(beat)
    for index, (held, goal) in enumerate(pairwise(ordered)):
        if goal.link is Link.UNTIL and held.after.proposition != goal.after.proposition and not held.before:
            until = f"({held.after.formula} UNTIL {goal.after.formula})"
            terms.append(f"EVENTUALLY ({held.after.formula} AND {until})" if index else until)
    if not all(_placed_by_its_window(beat, ordered[:index]) for index, beat in enumerate(ordered)):
        terms[:0] = _chains(ordered)
    unique = list(dict.fromkeys(terms))
    return " AND ".join(f"({term})" if " THEN " in term and len(unique) > 1 else term for term in unique)


def _timed(beat: Beat, window: Window, earlier: Sequence[Beat], later: Sequence[Beat]) -> list[str]:
    if beat.excluded and any(other.before == beat.after and _too_early(other, ()) for other in later):
        return []  # its late arrival says so already
    if beat.excluded or ((window.whole or beat.happening.always) and not beat.before):
        return [f"ALWAYS{window.widened(-1, -1).formula} {beat.after.formula}"]
    # An outcome stays in view, so it needs no slack at the start.
    arrival = f"EVENTUALLY{window.widened(0 if beat.settles else 1, 1).formula} {beat.after.formula}"
    if beat.before and (too_early := _too_early(beat, earlier)):
        return [f"ALWAYS{too_early.formula} {beat.before.formula}", arrival]
    if beat.before and window.well_before:  # the old state is still seen shortly before, if not all along
        return [f"EVENTUALLY{window.widened(2, 1).formula} {beat.before.formula}", arrival]
    return [arrival]


def _too_early(beat: Beat, earlier: Sequence[Beat]) -> Window | None:
    """When a timed change must not have happened yet, unless the prompt has had that state before."""
    window = beat.happening.window
    if not window or beat.after.absent or beat.before != beat.after.opposite:
        return None
    return None if any(beat.after in (other.after, other.before) for other in earlier) else window.well_before


def _placed_by_its_window(beat: Beat, earlier: Sequence[Beat]) -> bool:
    """Whether a chain would add nothing to the beat's timed terms."""
    window = beat.happening.window
    if not window or (earlier and earlier[-1].happening.window == window and beat.link is Link.THEN):
        return False
    return not beat.before or (window.start == 0 and not beat.after.absent) or bool(_too_early(beat, earlier))


def _chains(beats: Sequence[Beat]) -> list[str]:
    """Things that may come in either order go in separate chains, each in order with all the rest."""
    stages: list[list[list[Beat]]] = []  # in order; in any order; at once
    for previous, beat in zip([None, *beats], beats, strict=False):
        same_state = previous is not None and previous.after.proposition == beat.after.proposition
        sequel = beat.link is Link.AND and previous is not None and (beat.settles or previous.settles)
        if not stages or same_state or sequel or beat.link in (Link.THEN, Link.UNTIL):
            stages.append([[beat]])
        elif beat.link is Link.WHILE:
            stages[-1][-1].append(beat)
        else:
            stages[-1].append([beat])
    lanes = range(max(map(len, stages), default=0))
    return [_chain(_steps([stage[min(lane, len(stage) - 1)] for stage in stages])) for lane in lanes]


def _steps(moments: Sequence[Sequence[Beat]]) -> list[Step]:
    steps: list[Step] = []
    latest: dict[str, Fact] = {}
    actors: set[Thing] = set()  # of the last step
    for beats in moments:
        changes = {
            beat.before: beat for beat in beats if beat.before and latest.get(beat.before.proposition) != beat.before
        }
        # A change starts from the step before, where that asks no more than the prompt does.
        implied = all(
            fact.absent or (fact.proposition.endswith(" visible") and beat.happening.subject in actors)
            for fact, beat in changes.items()
        )
        if steps and implied and not any(fact.opposite in steps[-1] for fact in changes):
            steps[-1] += changes
        elif changes:
            steps.append(list(changes))
        step = list({beat.after.proposition: beat.after for beat in beats}.values())
        if not steps or step != steps[-1]:
            steps.append(step)
        latest |= {fact.proposition: fact for fact in (*changes, *step)}
        actors = {beat.happening.subject for beat in beats}
    return steps


def _chain(steps: Sequence[Step]) -> str:
    written = [" AND ".join(fact.formula for fact in step) for step in steps]
    written = [f"({text})" if len(step) > 1 else text for text, step in zip(written, steps, strict=True)]
    return " THEN ".join(written) if len(written) > 1 else f"EVENTUALLY {written[0]}"
