"""Finding the cuts and dissolves inside footage, which generators make when they cannot get to an event otherwise.

A change of light is no cut, and nor is a thing that appears: most of the picture's pattern has to change at once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from neuse.v1 import editor_pb2 as pb
from neuse_generator.editor.flaws import describe
from neuse_generator.editor.likeness import Brightness, changed_share, is_blank, scene_likeness
from neuse_generator.editor.miniatures import miniatures
from neuse_generator.editor.spans import Span

_CUT_SHARE = 0.5  # of the picture
_BEYOND_NEARBY = 0.35  # that much more of it than changes from frame to frame nearby
_NEARBY_FRAMES = 3
_FLASH_SECONDS = 0.25  # a scene that is back so soon was only lit up or covered
_DISSOLVE_SECONDS = (0.25, 0.5, 1.0, 1.5)
_DISSOLVE_SHARE = 0.8
_BLEND_EDGES = 0.82  # an even blend of unrelated pictures keeps 0.71 of their edges
_OTHER_SCENE, _BLEND_LIKENESS = 0.55, 0.62  # of scene_likeness
_APART_SECONDS = 1.0  # findings that are closer are one transition


def find_cuts(span: Span, at_seconds: float, checkpoint: Callable[[], None]) -> list[pb.Seam]:
    """Return a clip's cuts and dissolves, timed from `at_seconds`. A continuation's dropped first frame counts."""
    first = max(span.first - span.continues_previous, 0)
    frames = miniatures(span.path, first, span.last, checkpoint)
    # Blank frames are left out, so black between two scenes counts as a cut, and black within one scene does not.
    numbers = [number for number, frame in enumerate(frames) if not is_blank(frame)]
    scenes, rate = [frames[number] for number in numbers], float(span.video.rate)
    found = dict.fromkeys(_cuts(scenes, rate), "") | dict.fromkeys(_dissolves(scenes, rate, checkpoint), "dissolve")
    seams: list[pb.Seam] = []
    for place in sorted(found):
        seconds = at_seconds + max(span.video.frame_times[first + numbers[place]] - float(span.start), 0)
        if not seams or seconds - seams[-1].at_seconds > _APART_SECONDS:
            words = describe(pb.FLAW_KIND_OTHER_SCENE, seconds)
            flaw = words.replace("a cut", "a dissolve") if found[place] else words
            seams.append(pb.Seam(at_seconds=seconds, kind=pb.FLAW_KIND_OTHER_SCENE, flaw=flaw))
    return seams


def _cuts(frames: Sequence[Brightness], rate: float) -> list[int]:
    steps = [changed_share(one, two) for one, two in pairwise(frames)]
    reach = max(round(_FLASH_SECONDS * rate), 1)

    def is_cut(after: int) -> bool:
        nearby = [*steps[max(after - 1 - _NEARBY_FRAMES, 0) : after - 1], *steps[after : after + _NEARBY_FRAMES]]
        if steps[after - 1] < max(_CUT_SHARE, max(nearby, default=0) + _BEYOND_NEARBY):
            return False
        earlier, later = frames[max(after - reach, 0)], frames[min(after + reach, len(frames) - 1)]
        return min(changed_share(frames[after - 1], later), changed_share(earlier, frames[after])) >= _CUT_SHARE

    return [after for after in range(1, len(frames)) if is_cut(after)]


def _dissolves(frames: Sequence[Brightness], rate: float, checkpoint: Callable[[], None]) -> list[int]:
    """Return the starts of stretches whose middle is a blend of their unlike ends."""
    starts = []
    for half in {max(round(seconds * rate / 2), 1) for seconds in _DISSOLVE_SECONDS}:
        for start in range(0, len(frames) - 2 * half, max(half // 2, 1)):
            checkpoint()
            one, middle, two = (frames[start + step * half] for step in range(3))
            if changed_share(one, two) > _DISSOLVE_SHARE and _is_blend(one, middle, two):
                starts.append(start + 1)
    return starts


def _is_blend(one: Brightness, middle: Brightness, two: Brightness) -> bool:
    """A double exposure is like both of its pictures, and has weaker edges. The middle of a pan does not."""
    start, mid, end = (np.linalg.norm(np.gradient(frame.astype(np.float32))) for frame in (one, middle, two))
    return (
        bool(mid < _BLEND_EDGES * (start + end) / 2)
        and scene_likeness(one, two) < _OTHER_SCENE
        and (scene_likeness(one, middle) + scene_likeness(two, middle)) / 2 > _BLEND_LIKENESS
    )
