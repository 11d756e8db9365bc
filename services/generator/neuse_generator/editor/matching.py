"""Finding a take's frames in a video: the one that it was generated from, and others that merely look alike."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neuse.v1.editor_pb2 import FramePair
from neuse_common.video import Reader, probe
from neuse_common.video.colour import Colour
from neuse_common.video.planes import planes_of
from neuse_generator.editor.likeness import SIDE, is_blank
from neuse_generator.editor.miniatures import miniatures

Floats = NDArray[np.float32]
Checkpoint = Callable[[], None]

_COPY_CORRELATION = 0.9  # of edges
_COPY_ERROR, _COPY_ERROR_SHARE = 2.0, 0.06  # in levels, and of the frame's contrast
_MATCHING_REGIONS = 0.95  # the rest may hold a watermark
_TIE = 1.02  # frames whose errors are within this factor match equally well
_NEARLY_TIE = 1.1
_REFINED_WITHIN, _FINER = 3, 4  # frames around the best match are compared again, at this many times the size
_SUCCESSOR = 0.5  # a frame that is ahead of its match by this share of one frame's motion is the next frame
_ALIKE_CORRELATION = 0.75
_STRETCHES = 16  # of each video, for each of which the best pair is given
_MOST_COMPARED = 2000  # frames of each video
_FRAMES_AT_ONCE = 2000
_DETAIL = 8  # a take's frame is read this many times finer than a miniature, to be cropped


@dataclass(frozen=True)
class Match:
    index: int  # of the video's frame
    follows: bool  # the take's frame is no copy of it, but the frame that would come next
    opens: bool  # the first frame searched matches nearly as well
    stretched: bool  # the copy has another shape, and shows the same things


def find_copy(
    video: Path, among: range, take: Path, index: int, near: int, checkpoint: Checkpoint = lambda: None
) -> Match | None:
    """Return the frame of the video that a frame of the take is a copy of. Of equals, the nearest to `near`."""
    shape, take_shape = (each.width / each.height for each in map(probe, (video, take)))
    with Reader(take) as reader:
        numbers = index, min(index + 1, len(reader.properties.frame_times) - 1)
        copy, successor = (_in_detail(reader, number) for number in numbers)
    if is_blank(np.asarray(copy.reduce(_DETAIL))):
        return None
    frames = miniatures(video, among[0], among[-1], checkpoint)
    framings = _framings(take_shape / shape)
    errors = [_errors(frames[:, *framing.cells], framing.of(copy)) for framing in framings]
    best = int(np.argmin([each.min() for each in errors]))
    framing, least = framings[best], errors[best].min()
    if least > 1 - _COPY_CORRELATION:
        return None
    equals = np.flatnonzero(errors[best] <= least * _TIE + 1e-5)
    found = int(equals[np.abs(equals + among[0] - near).argmin()])
    around = sorted({0, *range(max(found - _REFINED_WITHIN, 0), min(found + _REFINED_WITHIN + 1, len(frames)))})
    fine = dict(zip(around, _fine_errors(video, [among[each] for each in around], copy, framing), strict=True))
    if fine[closest := min(around, key=fine.__getitem__)] * _TIE + 1e-5 < fine[found]:
        found = closest
    previous, original = (frames[each][framing.cells].astype(np.float32) for each in (max(found - 1, 0), found))
    tone = np.polynomial.Polynomial.fit(framing.of(copy).ravel(), original.ravel(), 3)
    toned = np.asarray(tone(framing.of(copy)), np.float32)
    if not _is_copy(toned, original):
        return None
    motion = (original - previous + tone(framing.of(successor)) - toned).ravel() / 2
    ahead = float((toned - original).ravel() @ motion) > _SUCCESSOR * float(motion @ motion) + motion.size * 1e-3
    opens = bool(fine[0] <= fine[found] * _NEARLY_TIE + 1e-4)
    return Match(among[found], ahead and found == len(frames) - 1, opens, best == 0 and len(framings) > 1)


def alike_frames(video: Path, take: Path, checkpoint: Checkpoint) -> list[FramePair]:
    """Return the most alike pair of frames for each stretch of the video and of the take, if they share a scene."""
    times, edges = [], []
    for path in (video, take):
        frame_times = probe(path).frame_times
        step = math.ceil(len(frame_times) / _MOST_COMPARED)
        times.append(frame_times[::step])
        edges.append(_edges(miniatures(path, 0, len(frame_times) - 1, checkpoint)[::step]))
    correlations = edges[0] @ edges[1].T
    rows, columns = (np.array_split(np.arange(count), min(_STRETCHES, count)) for count in correlations.shape)
    best_rows = [int(some[correlations[some].max(axis=1).argmax()]) for some in rows]
    best_columns = [int(some[correlations[:, some].max(axis=0).argmax()]) for some in columns]
    pairs = {(row, int(correlations[row].argmax())) for row in best_rows}
    pairs |= {(int(correlations[:, column].argmax()), column) for column in best_columns}
    return [
        FramePair(video_seconds=times[0][row], take_seconds=times[1][column])
        for row, column in sorted(pairs)
        if correlations[row, column] >= _ALIKE_CORRELATION
    ]


@dataclass(frozen=True)
class _Framing:
    """A guess at how a generator fitted the video's frame into its own shape."""

    box: tuple[float, float]  # the central share of the copy's width and height that is not padding
    margins: tuple[int, int]  # the cells of the video's miniature that were cropped off each side, and top and bottom

    @property
    def cells(self) -> tuple[slice, slice]:
        return slice(self.margins[1], SIDE - self.margins[1]), slice(self.margins[0], SIDE - self.margins[0])

    def of(self, copy: Image.Image, scale: int = 1) -> Floats:
        left, top = (copy.width * (1 - share) / 2 for share in self.box)
        size = scale * (SIDE - 2 * self.margins[0]), scale * (SIDE - 2 * self.margins[1])
        box = left, top, copy.width - left, copy.height - top
        return np.asarray(copy.convert("F").resize(size, Image.Resampling.BOX, box), np.float32)


def _framings(wider: float) -> list[_Framing]:
    """Return stretching, padding and cropping, for a copy that is `wider` times as wide for its height."""
    whole = _Framing((1, 1), (0, 0))
    if abs(wider - 1) < 0.005 or not 0.25 < wider < 4:
        return [whole]
    kept = min(wider, 1 / wider)
    margin = math.ceil(SIDE * (1 - kept) / 2)
    share = (SIDE - 2 * margin) / SIDE / kept
    if wider > 1:
        return [whole, _Framing((kept, 1), (0, 0)), _Framing((1, share), (0, margin))]
    return [whole, _Framing((1, kept), (0, 0)), _Framing((share, 1), (margin, 0))]


def _edges(pictures: NDArray[np.uint8] | Floats) -> Floats:
    """Return each picture's slopes as a vector of length 1. They hardly change with level, contrast or tint."""
    slopes = np.stack([*np.gradient(pictures.astype(np.float32), axis=(1, 2))], axis=1).reshape(len(pictures), -1)
    return np.asarray(slopes / np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1), np.float32)


def _errors(frames: NDArray[np.uint8] | Floats, copy: Floats) -> Floats:
    wanted = _edges(copy[None])[0]
    batches = (frames[first : first + _FRAMES_AT_ONCE] for first in range(0, len(frames), _FRAMES_AT_ONCE))
    return np.concatenate([np.maximum(1 - _edges(batch) @ wanted, 0) for batch in batches])


def _in_detail(reader: Reader, index: int) -> Image.Image:
    return Image.fromarray(planes_of(reader.frame(index).yuv((SIDE * _DETAIL, SIDE * _DETAIL), Colour(), "area"))[0])


def _fine_errors(video: Path, indices: list[int], copy: Image.Image, framing: _Framing) -> Floats:
    """Compare frames at a larger size. In a slow shot, neighbouring frames have the same miniature."""
    shown = _Framing((1 - 2 * framing.margins[0] / SIDE, 1 - 2 * framing.margins[1] / SIDE), framing.margins)
    with Reader(video) as reader:
        frames = np.array([shown.of(_in_detail(reader, index), _FINER) for index in indices])
    return _errors(frames, framing.of(copy, _FINER))


def _is_copy(toned: Floats, original: Floats) -> bool:
    regions = np.asarray(Image.fromarray(np.abs(toned - original).astype(np.float32)).reduce(4))
    return bool(np.quantile(regions, _MATCHING_REGIONS) < _COPY_ERROR + _COPY_ERROR_SHARE * original.std())
