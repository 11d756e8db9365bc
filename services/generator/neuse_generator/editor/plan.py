"""Where each clip of an edit list goes in the result, in time and on the screen."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from neuse.errors import BadInput
from neuse.v1.media_pb2 import VideoInfo
from neuse_common.video import VideoProperties, limits
from neuse_common.video.colour import Colour
from neuse_common.video.planes import Size
from neuse_common.video.writer import PictureFormat
from neuse_generator.editor.spans import Span

_MOST_PADDED = 12  # the most that padding may multiply the area by; 16:9 to 9:16 and back needs 10
_MOST_CROPPED = 0.1  # the share that may be cropped to avoid black bars; enough for near-16:9 sizes


@dataclass(frozen=True)
class Placement:
    """A source is scaled, the middle of it is kept, and that is centred on the canvas."""

    scaled: Size
    visible: Size


@dataclass(frozen=True)
class PlacedClip:
    span: Span
    placement: Placement
    offset: int  # its first frame in the result
    count: int  # its frames there


@dataclass(frozen=True)
class Plan:
    canvas: PictureFormat
    shots: Sequence[PlacedClip]

    @property
    def count(self) -> int:
        return self.shots[-1].offset + self.shots[-1].count

    def fade_frames(self, before: PlacedClip, after: PlacedClip, crossfade_seconds: float) -> int:
        """Return how many frames on each side of a join are blended."""
        if after.span.continues_previous or after.span.runs_on_from(before.span):
            return 0
        return min(round(crossfade_seconds * self.canvas.rate / 2), before.count // 2, after.count // 2)


def plan_edit(spans: Sequence[Span], max_height: int = 0) -> Plan:
    first = spans[0].video
    canvas = PictureFormat(_canvas_size(first, max_height), first.rate, first.storage.colour.for_delivery())
    placements: dict[Path, Placement] = {}  # a source looks the same wherever it returns
    for previous, span in zip([None, *spans], spans, strict=False):
        if span.path not in placements:
            continued = previous and span.continues_previous and _continuing(span, placements[previous.path])
            placements[span.path] = continued or _alone(span.video, canvas.size)
    return _timed(spans, canvas, placements)


def plan_conformed(spans: Sequence[Span], shape: VideoInfo) -> Plan:
    """Plan a result of a given size and rate, which every clip fills."""
    if min(shape.width, shape.height) < 2 or not 1 <= shape.frames_per_second <= 240:
        raise BadInput("A video to conform to needs a size, and from 1 to 240 frames a second.")
    limits.check_pixels(shape.width, shape.height)
    size = even(shape.width), even(shape.height)
    canvas = PictureFormat(size, Fraction(shape.frames_per_second).limit_denominator(1001), Colour())
    placements = {span.path: Placement(_covering(span.video, size), size) for span in spans}
    if any(math.prod(each.scaled) > limits.MAX_PIXELS for each in placements.values()):
        raise BadInput("A clip is too unlike in shape to cover that size.")
    return _timed(spans, canvas, placements)


def _timed(spans: Sequence[Span], canvas: PictureFormat, placements: dict[Path, Placement]) -> Plan:
    shots: list[PlacedClip] = []
    seconds, offset = Fraction(0), 0
    for span in spans:
        seconds += span.end - span.start
        stop = math.floor(seconds * canvas.rate + Fraction(1, 2))
        shots.append(PlacedClip(span, placements[span.path], offset, stop - offset))
        offset = stop
    if seconds > limits.MAX_SECONDS or offset > limits.MAX_FRAMES:
        raise BadInput(f"The result would pass the limit of {limits.MAX_SECONDS:,} s or {limits.MAX_FRAMES:,} frames.")
    return Plan(canvas, shots)


def _continuing(span: Span, previous: Placement) -> Placement | None:
    """Crop off the padding that a generator puts around its keyframe, which was the whole of the previous source."""
    if span.stretched:
        return previous
    width, height = _covering(span.video, previous.scaled)
    plausible = width * height <= _MOST_PADDED * previous.visible[0] * previous.visible[1]
    return Placement((width, height), previous.visible) if plausible else None


def _alone(video: VideoProperties, canvas: Size) -> Placement:
    """Fill the canvas where the shapes are close, and otherwise show the whole picture between bars."""
    across, down = canvas[0] / video.width, canvas[1] / video.height
    scale = min(across, down)
    if scale / max(across, down) >= 1 - _MOST_CROPPED:
        return Placement(_covering(video, canvas), canvas)
    size = even(video.width * scale), even(video.height * scale)
    return Placement(size, size)


def even(length: float) -> int:
    return max(round(length / 2) * 2, 2)


def _covering(video: VideoProperties, size: Size) -> Size:
    spare = video.width - size[0], video.height - size[1]
    if min(spare) >= 0 and min(spare) <= 1:
        return video.width, video.height  # dropping an odd row keeps the picture sharp; scaling would not
    scale = max(size[0] / video.width, size[1] / video.height)
    return max(even(video.width * scale), size[0]), max(even(video.height * scale), size[1])


def _canvas_size(video: VideoProperties, max_height: int) -> Size:
    """Return the displayed size made even, as H.264 for browsers needs."""
    if 0 < max_height < video.height:
        height = max(max_height // 2 * 2, 2)
        return even(video.width * height / video.height), height
    return max(video.width // 2 * 2, 2), max(video.height // 2 * 2, 2)
