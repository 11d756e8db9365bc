"""Beats to a formula: a chain of steps, with windows, bans and UNTIL as further terms beside it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from neuse_orchestrator.translators.demands import Fact
from neuse_orchestrator.translators.rules.reading import Beat
from neuse_orchestrator.translators.rules.story import Link

Step = list[Fact]  # facts that hold in one frame


def formula_of(beats: Sequence[Beat]) -> str:
    terms: list[str] = []
    ordered: list[Beat] = []
    for beat, following in zip(beats, [*beats[1:], None], strict=True):
        window = beat.happening.window
        undone = any(beat.after.opposite in (other.after, other.before) for other in beats if other is not beat)
        ends = undone or (following is not None and following.link is Link.UNTIL)
        if window:
            terms += _timed(beat, beats)
        elif (
            not ends and not beat.before and (beat.happening.always or (beat.excluded and not _is_a_step(beat, beats)))
        ):
            terms.append(f"ALWAYS {beat.after.formula}")
            continue
        if not (window and beat.excluded):
            ordered.append(beat)
    for index, (held, goal) in enumerate(pairwise(ordered)):
        if goal.link is Link.UNTIL and held.after.proposition != goal.after.proposition and not held.before:
            until = f"{held.after.formula} UNTIL {goal.after.formula}"
            terms.append(f"EVENTUALLY ({held.after.formula} AND ({until}))" if index else f"({until})")
    if not all(beat.happening.window for beat in ordered):
        terms[:0] = _chains(ordered)
    unique = list(dict.fromkeys(terms))
    return " AND ".join(f"({term})" if " THEN " in term and len(unique) > 1 else term for term in unique)


def _is_a_step(beat: Beat, beats: Sequence[Beat]) -> bool:
    """Whether an absence is told as coming after something, and so is no ban on the whole video."""
    return beat is not beats[0] and beat.link in (Link.THEN, Link.UNTIL) and beat.happening.sequenced


def _timed(beat: Beat, beats: Sequence[Beat]) -> list[str]:
    window = beat.happening.window
    assert window
    if beat.excluded and any(_too_early(other) and other.after == beat.after.opposite for other in beats):
        return []  # its late arrival says so already
    if beat.excluded or ((window.whole or beat.happening.always) and not beat.before):
        return [f"ALWAYS{window.widened(-1, -1).formula} {beat.after.formula}"]
    # An outcome stays in view, so it needs no slack at the start.
    terms = [f"EVENTUALLY{window.widened(0 if beat.settles else 1, 1).formula} {beat.after.formula}"]
    earlier = beats[: beats.index(beat)]
    if not beat.before:
        return terms
    if not _too_early(beat) or any(
        beat.after.proposition == other.after.proposition for other in earlier if other.before
    ):
        return (
            [f"{beat.before.formula} THEN {beat.after.formula}", *terms]
            if window.well_before or window.vague
            else terms
        )
    assert window.well_before
    if beat.after.absent or beat.before != beat.after.opposite:  # still there shortly before, if not all along
        return [
            f"EVENTUALLY{window.shortly_before.formula} {beat.before.formula}",
            *terms,
            f"{beat.before.formula} THEN {beat.after.formula}",
        ]
    return [f"ALWAYS{window.well_before.formula} {beat.before.formula}", *terms]


def _too_early(beat: Beat) -> bool:
    return bool(beat.before and beat.happening.window and beat.happening.window.well_before)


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
    for beats in moments:
        befores = [beat.before for beat in beats if beat.before and latest.get(beat.before.proposition) != beat.before]
        if befores and steps and not any(fact.opposite in steps[-1] for fact in befores):
            steps[-1] += befores
        elif befores:
            steps.append(befores)
        step = list(dict.fromkeys(beat.after for beat in beats))
        if not steps or step != steps[-1]:
            steps.append(step)
        latest |= {fact.proposition: fact for fact in befores + step}
    return steps


def _chain(steps: Sequence[Step]) -> str:
    written = [" AND ".join(fact.formula for fact in step) for step in steps]
    written = [f"({text})" if len(step) > 1 else text for text, step in zip(written, steps, strict=True)]
    return " THEN ".join(written) if len(written) > 1 else f"EVENTUALLY {written[0]}"
