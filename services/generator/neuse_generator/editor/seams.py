"""How much a join shows, against the footage's own change, and what a viewer would notice there."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from neuse.v1 import editor_pb2 as pb
from neuse.v1.editor_pb2 import Seam
from neuse_generator.editor.drift import Correction
from neuse_generator.editor.flaws import EXCUSING_SECONDS, describe, flaw_between
from neuse_generator.editor.likeness import planes
from neuse_generator.editor.pictures import Sample
from neuse_generator.editor.plan import PlacedClip, Plan, plan_edit
from neuse_generator.editor.sampling import Samples, Wanted, drift_corrections, keyframes_and_copies
from neuse_generator.editor.spans import Span

_WINDOW_FRAMES = 4  # on each side
_UNSEEN_LEVELS = 1.5  # the least change that a jump is measured against; smaller changes are invisible
_MEASURING_HEIGHT = 288
_BARS_SHARE = 0.01  # of the picture's area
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
        samples = Samples(
            [each for join in some for side in (*_sides(join), *_judged_sides(join)) for each in side], checkpoint
        )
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


def _judged_sides(join: _Join) -> list[list[Wanted]]:
    """As `_sides`, over a longer time. A continuation is judged by the copies of its keyframes, which are not shown."""
    plan, before, after, _ = join
    last = before.span.last + _ends_on_keyframe(before.span)
    first = 0 if _starts_on_keyframe(after.span) else after.span.first
    sides = []
    for shot, frames in ((before, range(last, before.span.first - 1, -1)), (after, range(first, after.span.last + 1))):
        reach = max(round(EXCUSING_SECONDS * shot.span.video.rate), 1)
        steps = sorted({min(step, len(frames) - 1) for step in (0, 1, (reach + 1) // 2, reach)})
        sides.append([(plan, shot, frames[step]) for step in steps])
    return sides


def _starts_on_keyframe(span: Span) -> bool:
    return span.continues_previous and span.first <= 1


def _ends_on_keyframe(span: Span) -> bool:
    return span.continues_previous and span.last == len(span.video.frame_times) - 2


def _flaw(join: _Join, earlier: Sequence[Sample], later: Sequence[Sample]) -> pb.FlawKind.ValueType:
    _, before, after, _ = join
    if after.span.runs_on_from(before.span):
        return pb.FLAW_KIND_UNSPECIFIED
    sizes = before.placement.visible, after.placement.visible
    if math.prod(map(min, *sizes)) < (1 - _BARS_SHARE) * math.prod(map(max, *sizes)):
        return pb.FLAW_KIND_BARS
    copied = _starts_on_keyframe(after.span) or _ends_on_keyframe(before.span)
    kind = flaw_between(list(map(planes, earlier)), list(map(planes, later)), copied)
    meant = after.span.continues_previous and not after.span.repeats_keyframe  # the user had the keyframe edited
    return pb.FLAW_KIND_UNSPECIFIED if meant and kind == pb.FLAW_KIND_JUMP else kind


def _seam(join: _Join, samples: Samples, corrections: dict[Path, Correction]) -> Seam:
    def shown(plan: Plan, shot: PlacedClip, index: int) -> Sample:
        sample, correction = samples.of(plan, shot, index), corrections.get(shot.span.path)
        return correction.on_sample(sample) if correction else sample

    before, after = ([shown(*each) for each in side] for side in _sides(join))
    own = [_change(*pair) for side in (before, after) for pair in pairwise(side)]
    usual = np.quantile(own, 0.8, axis=0) if own else np.zeros(2)
    colour, motion = _change(before[0], after[0]) / np.maximum(usual, _UNSEEN_LEVELS)
    kind = _flaw(join, *([shown(*each) for each in side] for side in _judged_sides(join)))
    return Seam(at_seconds=join[3], colour_jump=colour, motion_jump=motion, kind=kind, flaw=describe(kind, join[3]))


def _change(earlier: Sample, later: Sample) -> Sample:
    """Return the change of the average colour, and the mean change that is left without it."""
    difference = later - earlier
    shift = difference.mean(axis=1, keepdims=True)
    return np.array([np.linalg.norm(shift), np.linalg.norm(difference - shift, axis=0).mean()])
