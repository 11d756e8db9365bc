"""Decodes the frames that a model is shown, and compares them by their thumbnails."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neuse_common import video
from neuse_scorer.backend import Backend, Context, Picture

THUMBNAIL_SIDE = 48
UNCHANGED_LEVELS = 8  # of 255, in the thumbnail's most changed cell: above codec noise, below a small object
VIEWS_KEPT = 32  # the grid of a 15 s clip, which is then decoded only once


@dataclass(frozen=True)
class View:
    """What the model would be shown for one frame."""

    frame: int
    pictures: tuple[Picture, ...]

    @cached_property
    def thumbnail(self) -> NDArray[np.int16]:
        size = (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        small = [Image.fromarray(picture.pixels).resize(size, Image.Resampling.BOX) for picture in self.pictures]
        return np.array(small, dtype=np.int16)

    def looks_like(self, other: View) -> bool:
        return bool(np.abs(self.thumbnail - other.thumbnail).max() <= UNCHANGED_LEVELS)

    def distance(self, other: View) -> float:
        return float(np.abs(self.thumbnail - other.thumbnail).mean())


class ViewReader:
    """`offsets` are the seconds, counted from each frame, of the pictures in its view."""

    def __init__(self, backend: Backend, path: Path, offsets: Sequence[float], context: Context) -> None:
        self._path, self._offsets, self._context = path, offsets, context
        properties = video.probe(path)
        self._times = properties.frame_times
        self._size = backend.picture_size(properties.width, properties.height)
        self._kept: OrderedDict[int, View] = OrderedDict()

    def read(self, frames: Sequence[int]) -> Iterator[View]:
        """Yield the views of rising frame numbers."""
        known = {frame: self._kept[frame] for frame in frames if frame in self._kept}
        starts, last = [self._times[frame] for frame in frames if frame not in known], self._times[-1]
        streams = [
            video.frames_at(self._path, [min(max(start + offset, 0), last) for start in starts])
            for offset in self._offsets
        ]
        for frame in frames:
            self._context.pause()
            view = known.get(frame) or View(frame, tuple(Picture(next(each).rgb(*self._size)) for each in streams))
            self._kept[frame] = view
            if len(self._kept) > VIEWS_KEPT:
                self._kept.popitem(last=False)
            yield view
