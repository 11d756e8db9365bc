"""A decoded frame, and its conversion to upright pixels of any size."""

from __future__ import annotations

import threading
from collections import defaultdict
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from neuse_common.video.colour import BT709, RGB, Colour, mapping_table
from neuse_common.video.planes import Size, between_bars, picture_of, planes_of
from neuse_common.video.properties import Orientation, VideoProperties

_EXACT = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT  # or RGB comes out up to three levels too dark


class Converter:
    """Converts frames, keeping the scalers, which cost more to set up than to run. Safe across threads."""

    def __init__(self) -> None:
        self._scalers: dict[str, VideoReformatter] = defaultdict(VideoReformatter)
        self._lock = threading.Lock()

    def to_yuv(self, pixels: NDArray[np.uint8], colour: Colour) -> av.VideoFrame:
        """Return RGB pixels as 8-bit 4:2:0."""
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        return self.yuv(frame, RGB, (frame.width, frame.height), colour, "bicubic")

    def yuv(self, frame: av.VideoFrame, source: Colour, size: Size, target: Colour, scaler: str) -> av.VideoFrame:
        matrix = Colorspace.ITU709 if target.matrix == BT709 else Colorspace.ITU601
        with self._lock:
            frame.colorspace, frame.color_range = source.matrix, source.range
            return self._scalers["yuv420p"].reformat(
                frame,
                *size,
                "yuv420p",
                interpolation=Interpolation[scaler.upper()],
                dst_colorspace=None if source.matrix == target.matrix else matrix,
                src_color_range=source.range,
                dst_color_range=target.range,
                threads=1,  # the codecs already use the cores
            )

    def rgb(self, frame: av.VideoFrame, source: Colour, size: Size, layout: str = "rgb24") -> NDArray[np.uint8]:
        scaler = Interpolation.AREA if size[0] * size[1] < frame.width * frame.height else Interpolation.BICUBIC
        with self._lock:
            frame.colorspace, frame.color_range = source.matrix, source.range
            converted = self._scalers[layout].reformat(frame, *size, layout, interpolation=scaler | _EXACT, threads=1)
        return np.asarray(converted.to_ndarray(), np.uint8)


@dataclass(frozen=True)
class Frame:
    """A decoded frame. Converting it is most of the cost of reading, so that waits until asked."""

    index: int
    seconds: float
    decoded: av.VideoFrame
    colour: Colour
    video: VideoProperties
    converter: Converter

    def rgb(self, width: int | None = None, height: int | None = None) -> NDArray[np.uint8]:
        """Return upright RGB pixels, stretched to the given size or else at the displayed one."""
        outer, inner = self._stored_sizes((width or self.video.width, height or self.video.height))
        pixels = self.converter.rgb(*self._opaque(), inner)
        if self.colour.needs_mapping:
            table = mapping_table(self.colour.primaries, self.colour.transfer)
            pixels = np.asarray(Image.fromarray(pixels).filter(table))
        if inner != outer:
            spare = (outer[1] - inner[1], outer[0] - inner[0], 0)
            pixels = np.pad(pixels, [(each // 2, each - each // 2) for each in spare])
        return np.array(self.video.storage.orientation.upright(pixels), order="C")

    def yuv(self, size: Size, colour: Colour, scaler: str = "bicubic") -> av.VideoFrame:
        """Return an upright 8-bit 4:2:0 picture, stretched to a size. One stored like that keeps every value."""
        if self.colour.needs_mapping:
            return self.converter.to_yuv(self.rgb(*size), colour)
        outer, inner = self._stored_sizes(size)
        picture = between_bars(self.converter.yuv(*self._opaque(), inner, colour, scaler), outer)
        turn = self.video.storage.orientation
        return picture if turn == Orientation() else picture_of([turn.upright(each) for each in planes_of(picture)])

    def _stored_sizes(self, size: Size) -> tuple[Size, Size]:
        """Return `size` before rotation, and the size of the picture within it.

        The two differ if the stream has changed its aspect ratio midway. Players then add black bars, and so do we.
        """
        outer = size[::-1] if self.video.storage.orientation.transposed else size
        first_width, first_height = self.video.storage.size
        wider = (self.decoded.width / self.decoded.height) / (first_width / first_height)
        if abs(wider - 1) < 0.02 or min(size) < 2:
            return outer, outer
        width, height = outer[0] * min(wider, 1), outer[1] / max(wider, 1)
        return outer, (max(int(width) // 2 * 2, 2), max(int(height) // 2 * 2, 2))

    def _opaque(self) -> tuple[av.VideoFrame, Colour]:
        """Return the frame over black, and its colour."""
        frame = self.decoded
        if not frame.format.has_palette and not any(component.is_alpha for component in frame.format.components):
            return frame, self.colour
        rgba = self.converter.rgb(frame, self.colour, (frame.width, frame.height), "rgba")
        return av.VideoFrame.from_ndarray(np.asarray(Image.fromarray(rgba).convert("RGBa")), format="rgba"), RGB
