"""Small samples of the pictures that a render would show, and the colour corrections that follow from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neuse_common.video import Reader
from neuse_common.video.colour import Colour
from neuse_generator.editor.drift import Correction, estimate_drift
from neuse_generator.editor.pictures import Sample, sample_of, visible_part
from neuse_generator.editor.plan import PlacedClip, Placement, Plan

Wanted = tuple[Plan, PlacedClip, int]  # a frame of a clip's source, by its number


class Samples:
    """Reads each source once, forwards, for all the frames that are wanted of it."""

    def __init__(self, wanted: Iterable[Wanted], checkpoint: Callable[[], None]) -> None:
        views: dict[Path, dict[int, set[tuple[Placement, Colour]]]] = defaultdict(lambda: defaultdict(set))
        for plan, shot, index in wanted:
            views[shot.span.path][index].add((shot.placement, plan.canvas.colour))
        self._samples: dict[tuple[Path, int, Placement, Colour], NDArray[np.uint8]] = {}
        for path, by_index in views.items():
            with Reader(path) as reader:
                for index in sorted(by_index):
                    checkpoint()
                    frame = reader.frame(index)
                    for view in by_index[index]:
                        sample = sample_of(visible_part(frame, *view, "area"))
                        self._samples[path, index, *view] = sample.astype(np.uint8)

    def of(self, plan: Plan, shot: PlacedClip, index: int) -> Sample:
        return self._samples[shot.span.path, index, shot.placement, plan.canvas.colour].astype(np.float32)


def keyframes_and_copies(plan: Plan) -> list[Wanted]:
    """Return the frames that `drift_corrections` needs."""
    return [
        wanted
        for before, after in _continuations(plan)
        for wanted in ((plan, before, before.span.last), (plan, after, 0))
    ]


def drift_corrections(plan: Plan, samples: Samples) -> dict[Path, Correction]:
    """Return the correction of each source that needs one. It applies wherever that source shows."""
    corrections: dict[Path, Correction] = {}
    for before, after in _continuations(plan):
        keyframe, earlier = samples.of(plan, before, before.span.last), corrections.get(before.span.path)
        shown = earlier.on_sample(keyframe) if earlier else keyframe
        if correction := estimate_drift(keyframe, samples.of(plan, after, 0), shown):
            corrections[after.span.path] = correction
    return corrections


def _continuations(plan: Plan) -> list[tuple[PlacedClip, PlacedClip]]:
    """Return the joins at which a source first shows, and should repeat the frame before."""
    shots = [shot for shot in plan.shots if shot.count]
    first = {shot.span.path: shot for shot in reversed(shots)}
    return [(one, two) for one, two in pairwise(shots) if two.span.repeats_keyframe and first[two.span.path] is two]
