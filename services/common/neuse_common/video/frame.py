"""A decoded frame, and its conversion to upright pixels of any size."""

from __future__ import annotations

import threading
from dataclasses import dataclass

import av
import av.filter
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neuse_common.video.colour import RGB, UNSPECIFIED, Colour, mapping_table
from neuse_common.video.filters import Step, chain, layout_of
from neuse_common.video.properties import VideoProperties

Size = tuple[int, int]  # width and height

_EXACT = "accurate_rnd+full_chroma_int"  # without these, RGB comes out up to three levels too dark
_KEPT_CHAINS = 8


class Converter:
    """Converts frames, keeping the filter chains, which cost more to build than to run. Safe across threads."""

    def __init__(self) -> None:
        self._chains: dict[tuple[str, tuple[Step, ...]], av.filter.Graph] = {}
        self._lock = threading.Lock()

    def run(self, frame: av.VideoFrame, colour: Colour, *steps: Step) -> av.VideoFrame:
        with self._lock:
            frame.colorspace, frame.color_range = colour.matrix, colour.range
            frame.color_primaries = frame.color_trc = UNSPECIFIED  # the scaler refuses some, and needs neither
            key = (layout_of(frame), steps)
            if key not in self._chains:
                if len(self._chains) >= _KEPT_CHAINS:
                    self._chains.clear()
                self._chains[key] = chain(*key)
            self._chains[key].vpush(frame)
            return self._chains[key].vpull()

    def to_yuv(self, pixels: NDArray[np.uint8], colour: Colour) -> av.VideoFrame:
        """Return RGB pixels as 8-bit 4:2:0."""
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        return self.run(frame, RGB, *_scaling((frame.width, frame.height), colour, "bicubic"))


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
        size = (width or self.video.width, height or self.video.height)
        shrinking = size[0] * size[1] < self.decoded.width * self.decoded.height
        pixels = self._upright(size, RGB, "area" if shrinking else "bicubic").to_ndarray()
        if self.colour.needs_mapping:
            pixels = np.array(
                Image.fromarray(pixels).filter(mapping_table(self.colour.primaries, self.colour.transfer))
            )
        return np.ascontiguousarray(pixels, np.uint8)

    def yuv(self, size: Size, colour: Colour, scaler: str = "bicubic") -> av.VideoFrame:
        """Return an upright 8-bit 4:2:0 picture, stretched to a size. One stored like that keeps every value."""
        if self.colour.needs_mapping:
            return self.converter.to_yuv(self.rgb(*size), colour)
        return self._upright(size, colour, scaler)

    def _upright(self, size: Size, colour: Colour, scaler: str) -> av.VideoFrame:
        turn = self.video.storage.orientation
        outer = size[::-1] if turn.transposed else size
        inner = self._share_of(outer)
        steps = _scaling(inner, colour, scaler)
        if inner != outer:
            steps.append(("pad", f"{outer[0]}:{outer[1]}:-1:-1"))
        turns = {"transpose": turn.transposed, "hflip": turn.flipped_across, "vflip": turn.flipped_down}
        steps += [(name, "") for name, needed in turns.items() if needed]
        if turn.flipped_down:
            steps.append(("copy", ""))  # vflip only makes the row stride negative
        if _has_alpha(self.decoded):
            return self.converter.run(self._over_black(), RGB, *steps)
        return self.converter.run(self.decoded, self.colour, *steps)

    def _share_of(self, outer: Size) -> Size:
        """Return the size to scale to. It is smaller if the stream has changed shape: players then add bars."""
        first_width, first_height = self.video.storage.size
        wider = (self.decoded.width / self.decoded.height) / (first_width / first_height)
        if abs(wider - 1) < 0.02:
            return outer
        width, height = outer[0] * min(wider, 1), outer[1] / max(wider, 1)
        return max(int(width) // 2 * 2, min(outer[0], 2)), max(int(height) // 2 * 2, min(outer[1], 2))

    def _over_black(self) -> av.VideoFrame:
        rgba = self.converter.run(self.decoded, self.colour, ("scale", f"flags={_EXACT}"), ("format", "rgba"))
        premultiplied = Image.fromarray(rgba.to_ndarray()).convert("RGBa")
        return av.VideoFrame.from_ndarray(np.asarray(premultiplied), format="rgba")


def _has_alpha(frame: av.VideoFrame) -> bool:
    return frame.format.has_palette or any(component.is_alpha for component in frame.format.components)


def _scaling(size: Size, colour: Colour, scaler: str) -> list[Step]:
    if colour == RGB:
        return [("scale", f"{size[0]}:{size[1]}:flags={scaler}+{_EXACT}"), ("format", "rgb24")]
    target = f"out_color_matrix={colour.matrix}:out_range={colour.range}"
    return [("scale", f"{size[0]}:{size[1]}:flags={scaler}:{target}"), ("format", "yuv420p")]
