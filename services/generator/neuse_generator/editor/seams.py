"""How much a join shows, against the footage's own change, and what a viewer would notice there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from neuse.v1.editor_pb2 import Seam
from neuse_generator.editor.drift import Correction
from neuse_generator.editor.pictures import Sample
from neuse_generator.editor.plan import PlacedClip, Plan, plan_edit
from neuse_generator.editor.sampling import Samples, Wanted, drift_corrections, keyframes_and_copies
from neuse_generator.editor.spans import Span

_WINDOW_FRAMES = 4  # on each side
_UNSEEN_LEVELS = 1.5  # still footage is taken to change by this much, which nobody sees
_MEASURING_HEIGHT = 288
_JOINS_AT_ONCE = 64  # bounds the samples held in memory

_Join = tuple[Plan, PlacedClip, PlacedClip, float]  # the last is the time by which to name it


def seams_of(plan: Plan, checkpoint: Callable[[], None]) -> list[Seam]:
    """Return one seam for each join of an edit list. A clip that holds no frame makes no jump."""
    small = plan_edit([shot.span for shot in plan.shots], _MEASURING_HEIGHT)
    shown = [shot for shot in small.shots if shot.count]
    joins = [(small, before, after, float(after.offset / plan.canvas.rate)) for before, after in pairwise(shown)]
    measured = dict(zip((shot.offset for shot in shown[1:]), _measure(joins, checkpoint), strict=True))
    return [
        measured[shot.offset] if shot.count and shot.offset else Seam(at_seconds=float(shot.offset / plan.canvas.rate))
        for shot in plan.shots[1:]
    ]


def measure_last_joins(edits: Sequence[tuple[Sequence[Span], float]], checkpoint: Callable[[], None]) -> list[Seam]:
    """Measure the last join of each edit list as a render would make it. Each comes with that join's time."""
    plans = [(plan_edit(spans, _MEASURING_HEIGHT), seconds) for spans, seconds in edits]
    return list(_measure([(plan, plan.shots[-2], plan.shots[-1], seconds) for plan, seconds in plans], checkpoint))


def _measure(joins: Sequence[_Join], checkpoint: Callable[[], None]) -> Iterator[Seam]:
    plans = {id(plan): plan for plan, *_ in joins}
    copies = Samples([each for plan in plans.values() for each in keyframes_and_copies(plan)], checkpoint)
    corrections = {key: drift_corrections(plan, copies) for key, plan in plans.items()}
    for first in range(0, len(joins), _JOINS_AT_ONCE):
        some = joins[first : first + _JOINS_AT_ONCE]
        samples = Samples([each for join in some for side in _sides(join) for each in side], checkpoint)
        for join in some:
            checkpoint()
            yield _seam(join, samples, corrections[id(join[0])])


def _sides(join: _Join) -> list[list[Wanted]]:
    """Return the frames on each side of a join, nearest first."""
    plan, before, after, _ = join
    earlier, later = (range(shot.span.first, shot.span.last + 1) for shot in (before, after))
    return [
        [(plan, shot, index) for index in frames[:_WINDOW_FRAMES]]
        for shot, frames in ((before, earlier[::-1]), (after, later))
    ]


def _seam(join: _Join, samples: Samples, corrections: dict[Path, Correction]) -> Seam:
    def shown(plan: Plan, shot: PlacedClip, index: int) -> Sample:
        sample, correction = samples.of(plan, shot, index), corrections.get(shot.span.path)
        return correction.on_sample(sample) if correction else sample

    before, after = ([shown(*each) for each in side] for side in _sides(join))
    own = [_change(*pair) for side in (before, after) for pair in pairwise(side)]
    usual = np.quantile(own, 0.8, axis=0) if own else np.zeros(2)
    colour, motion = _change(before[0], after[0]) / np.maximum(usual, _UNSEEN_LEVELS)
    return Seam(at_seconds=join[3], colour_jump=colour, motion_jump=motion)


def _change(earlier: Sample, later: Sample) -> Sample:
    """Return the change of the average colour, and the mean change that is left without it."""
    difference = later - earlier
    shift = difference.mean(axis=1, keepdims=True)
    return np.array([np.linalg.norm(shift), np.linalg.norm(difference - shift, axis=0).mean()])
