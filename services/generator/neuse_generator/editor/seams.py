"""How much a join shows, against the footage's own change from frame to frame."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from neuse.v1.editor_pb2 import Seam
from neuse_common.video import Reader
from neuse_common.video.colour import Colour
from neuse_generator.editor.drift import estimate_drift
from neuse_generator.editor.pictures import Sample, sample_of, visible_part
from neuse_generator.editor.plan import Placement, Plan, plan_edit
from neuse_generator.editor.spans import Span

WINDOW_FRAMES = 4  # on each side
_UNSEEN_LEVELS = 1.5  # still footage is taken to change by this much, which nobody sees
_MEASURING_HEIGHT = 288

_View = tuple[Placement, Colour]
_Needs = dict[Path, dict[int, set[_View]]]


def measure_seam(before: Sequence[Sample], after: Sequence[Sample]) -> Seam:
    """Measure the step from the last of `before` to the first of `after`."""
    own = [_change(*pair) for side in (before, after) for pair in pairwise(side)]
    usual = np.quantile(own, 0.8, axis=0) if own else np.zeros(2)
    colour, motion = _change(before[-1], after[0]) / np.maximum(usual, _UNSEEN_LEVELS)
    return Seam(colour_jump=colour, motion_jump=motion)


def measure_joins(joins: Sequence[tuple[Span, Span]], checkpoint: Callable[[], None]) -> list[Seam]:
    """Measure joins as a render would make them. Each source is read once, forwards, however many joins it is in."""
    plans = [plan_edit(join, _MEASURING_HEIGHT) for join in joins]
    needs: _Needs = defaultdict(lambda: defaultdict(set))
    for plan in plans:
        for shot, indices in zip(plan.shots, _windows(plan), strict=True):
            for index in indices:
                needs[shot.span.path][index].add((shot.placement, plan.canvas.colour))
    samples: dict[tuple[Path, int, _View], Sample] = {}
    for path, views_by_index in needs.items():
        with Reader(path) as reader:
            for index, views in sorted(views_by_index.items()):
                checkpoint()
                frame = reader.frame(index)
                samples |= {(path, index, view): sample_of(visible_part(frame, *view, "area")) for view in views}

    def measure(plan: Plan) -> Seam:
        before, after = (
            [samples[shot.span.path, index, (shot.placement, plan.canvas.colour)] for index in indices]
            for shot, indices in zip(plan.shots, _windows(plan), strict=True)
        )
        if _may_drift(plan):
            copy, *after = after
            if correction := estimate_drift(before[-1], copy, before[-1]):
                after = [correction.on_sample(sample) for sample in after]
        return measure_seam(before, after)

    return [measure(plan) for plan in plans]


def _windows(plan: Plan) -> tuple[list[int], list[int]]:
    """Return the frames to read on each side, led on the later one by the copy of the keyframe if there is one."""
    before, after = (range(shot.span.first, shot.span.last + 1) for shot in plan.shots)
    return list(before[-WINDOW_FRAMES:]), [0] * _may_drift(plan) + list(after[:WINDOW_FRAMES])


def _may_drift(plan: Plan) -> bool:
    before, after = (shot.span for shot in plan.shots)
    return after.repeats_keyframe and after.path != before.path


def _change(earlier: Sample, later: Sample) -> Sample:
    """Return the change of the average colour, and the mean change that is left without it."""
    difference = later - earlier
    shift = difference.mean(axis=1, keepdims=True)
    return np.array([np.linalg.norm(shift), np.linalg.norm(difference - shift, axis=0).mean()])
