"""What a viewer would notice where two pieces of footage meet, and its wording.

The change across a join is compared, region by region, with the footage's own change in the quarter second on each
side. So a join in a storm may change much, and one in a still garden may not. `benchmarks/joins.py` measures the rates.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from neuse.v1 import editor_pb2 as pb
from neuse_generator.editor.likeness import (
    BRISK_MOTION,
    SLIGHT_MOTION,
    Planes,
    colour_shift,
    scene_likeness,
    softened,
    unexplained_change,
)

EXCUSING_SECONDS = 0.25

_Pair = tuple[Planes, Planes]

# Multiples of the footage's own change, to which a few levels are added that nobody sees.
_MOST_IN_A_REGION, _UNSEEN_IN_A_REGION = 2.5, 4.0
_MOST_OVERALL, _UNSEEN_OVERALL = 1.8, 1.0
_MOST_IN_COLOUR, _UNSEEN_IN_COLOUR = 2.0, 3.0
_MOST_BETWEEN_UNLIKE = 1.5  # in a region, if the patterns differ; fast motion would otherwise hide another scene
_MOST_BESIDE_STILL = 8.0  # in a region, of the calmer side's change alone
_REGIONS_CROSSED = 3  # how far a thing may have moved across a join
_ROUGHNESS_OF_A_COPY = 2.0  # a generator's copy of a keyframe differs from it more than two frames of one video do
_WHOLE_THING = 40  # levels by which a region changes when something that fills it comes or goes
_UNLIKE, _SAME_SCENE = 0.5, 0.6  # of scene_likeness
_BLACK_LEVEL, _LIT_LEVEL = 24, 40  # video's black is 16

_WORDS = {
    pb.FLAW_KIND_JUMP: "a visible jump",
    pb.FLAW_KIND_OTHER_SCENE: "a cut to another scene",
    pb.FLAW_KIND_BARS: "a cut to footage of another shape, with black bars,",
    pb.FLAW_KIND_BLACK_FRAMES: "black frames",
}


def describe(kind: pb.FlawKind.ValueType, seconds: float) -> str:
    return f"{_WORDS[kind]} at {seconds:.1f} s" if kind else ""


def flaw_between(before: Sequence[Planes], after: Sequence[Planes], copied: bool) -> pb.FlawKind.ValueType:
    """Each side is given nearest first. With `copied`, one side's nearest frame was generated from the other's."""
    if _has_black_frames(before, after):
        return pb.FLAW_KIND_BLACK_FRAMES
    pairs = [(before[0], before[0]), *((side[0], other) for side in (before, after) for other in side[1:])]
    # A copy is also softer, and may lie a pixel to one side. That is excused along the picture's edges.
    excused = [*pairs, (before[0], softened(before[0]))] if copied else pairs
    own_overall = max(float(unexplained_change(side[0], side[-1]).mean()) for side in (before, after))
    own_colour = max(float(np.linalg.norm(colour_shift(*pair))) for pair in pairs)
    unseen = _ROUGHNESS_OF_A_COPY if copied else 1

    change = unexplained_change(before[0], after[0])
    in_a_region = float((change / (_own_change(excused, SLIGHT_MOTION) + unseen * _UNSEEN_IN_A_REGION)).max())
    overall = float(change.mean()) / (own_overall + unseen * _UNSEEN_OVERALL)
    in_colour = float(np.linalg.norm(colour_shift(before[0], after[0]))) / (own_colour + unseen * _UNSEEN_IN_COLOUR)
    # Patterns also differ when a thing moves on a plain background, so they count only if most regions changed.
    likeness = scene_likeness(before[0][0], after[0][0]) if np.median(change) > _UNSEEN_OVERALL else 1
    most_in_a_region = _MOST_BETWEEN_UNLIKE if likeness < _UNLIKE else _MOST_IN_A_REGION
    if in_a_region > most_in_a_region or overall > _MOST_OVERALL or in_colour > _MOST_IN_COLOUR:
        return pb.FLAW_KIND_OTHER_SCENE if likeness < _SAME_SCENE else pb.FLAW_KIND_JUMP
    if change.max() > _WHOLE_THING and _comes_or_goes(before, after, excused, unseen * _UNSEEN_IN_A_REGION):
        return pb.FLAW_KIND_JUMP
    return pb.FLAW_KIND_UNSPECIFIED


def _comes_or_goes(before: Sequence[Planes], after: Sequence[Planes], own: Sequence[_Pair], unseen: float) -> bool:
    """Whether a thing is on one side of a join only. The other tests miss that if it moves fast on its own side.

    With motion taken out, it changes a region by more than the footage does, or where one side is all but still.
    """
    lasting = unexplained_change(before[0], after[0], BRISK_MOTION)
    by_side = ([(side[0], other) for other in side[1:]] for side in (before, after))
    calmer = np.min([_own_change(pairs or own, SLIGHT_MOTION, _REGIONS_CROSSED) for pairs in by_side], axis=0)
    most = np.minimum(
        _MOST_IN_A_REGION * (_own_change(own, BRISK_MOTION) + unseen), _MOST_BESIDE_STILL * (calmer + unseen)
    )
    return bool((lasting > np.maximum(most, _WHOLE_THING)).any())


def _own_change(pairs: Sequence[_Pair], reach: int, regions: int = 1) -> NDArray[np.float32]:
    """Return for each region the most that the footage itself changes, there or up to `regions` away."""
    own = np.max([unexplained_change(*pair, reach) for pair in pairs], axis=0)
    window = 2 * regions + 1
    return np.asarray(sliding_window_view(np.pad(own, regions, mode="edge"), (window, window)).max(axis=(-2, -1)))


def _has_black_frames(before: Sequence[Planes], after: Sequence[Planes]) -> bool:
    """Whether a join has black on one side and light on the other, or flashes black. A fade to black is no flaw."""
    earlier, later = ([float(np.quantile(frame[0], 0.99)) for frame in side] for side in (before, after))
    abrupt = min(earlier[0], later[0]) < _BLACK_LEVEL and max(earlier[0], later[0]) > _LIT_LEVEL
    return abrupt or (min(*earlier, *later) < _BLACK_LEVEL and min(earlier[-1], later[-1]) > _LIT_LEVEL)
