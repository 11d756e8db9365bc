"""A frame's colour space, and the conversion of HDR and wide gamuts to BT.709.

The codes are those of ITU-T H.273, which FFmpeg uses too.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import av
import numpy as np
from numpy.typing import NDArray
from PIL import ImageFilter

RGB_MATRIX, BT709, BT470BG, BT601, BT2020 = 0, 1, 5, 6, 9
LIMITED_RANGE, FULL_RANGE = 1, 2
SRGB, PQ, HLG = 13, 16, 18
DISPLAY_P3 = 12

_KNOWN_MATRICES = (BT709, 4, BT470BG, BT601, 7, BT2020)
# Linear light in wider primaries, to linear light in those of BT.709.
_TO_BT709 = {
    BT2020: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),
    DISPLAY_P3: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0983)),
}
_WHITE_NITS = 203  # HDR reference white (ITU-R BT.2408)
_KNEE = 0.6  # light above this share of white is compressed, so that highlights keep some detail
_GAMMA = 2.4
_TABLE_SIZE = 65


@dataclass(frozen=True)
class Colour:
    matrix: int = BT709
    full_range: bool = False
    primaries: int = BT709
    transfer: int = BT709

    @classmethod
    def of(cls, frame: av.VideoFrame, first_size: tuple[int, int]) -> Colour:
        """Read a frame's tags. With none, do as players do: BT.709 for HD and BT.601 below it."""
        matrix = frame.colorspace
        if frame.format.is_rgb or frame.format.has_palette:
            matrix = RGB_MATRIX
        elif matrix not in _KNOWN_MATRICES:
            matrix = BT709 if first_size[0] >= 1280 or first_size[1] >= 720 else BT601
        return cls(
            matrix,
            full_range=matrix == RGB_MATRIX or frame.color_range == FULL_RANGE,
            primaries=frame.color_primaries if frame.color_primaries in (BT470BG, BT601, *_TO_BT709) else BT709,
            transfer=frame.color_trc if frame.color_trc in (BT601, SRGB, PQ, HLG) else BT709,
        )

    @property
    def range(self) -> int:
        return FULL_RANGE if self.full_range else LIMITED_RANGE

    @property
    def needs_mapping(self) -> bool:
        return self.transfer in (PQ, HLG) or self.primaries in _TO_BT709

    def for_delivery(self) -> Colour:
        """Return the nearest colour that every player handles. For ordinary footage that changes no pixel."""
        if self.needs_mapping or self.matrix not in (BT709, BT470BG, BT601):
            return Colour()
        return Colour(self.matrix, False, self.primaries, self.transfer)


RGB = Colour(RGB_MATRIX, full_range=True)


@cache
def mapping_table(primaries: int, transfer: int) -> ImageFilter.Color3DLUT:
    """Return the filter that turns RGB of these primaries and transfer into ordinary RGB."""
    steps = np.linspace(0, 1, _TABLE_SIZE)
    signal = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1)
    light = np.maximum(_light(signal, transfer) @ np.array(_TO_BT709.get(primaries, np.eye(3))).T, 0)
    if transfer in (PQ, HLG):
        peak = np.maximum(light.max(axis=-1, keepdims=True), _KNEE)  # scaling all three alike keeps the hue
        excess = (peak - _KNEE) / (1 - _KNEE)
        light *= (_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak
    return ImageFilter.Color3DLUT(_TABLE_SIZE, (np.minimum(light, 1) ** (1 / _GAMMA)).astype(np.float32))


def _light(signal: NDArray[np.float64], transfer: int) -> NDArray[np.float64]:
    """Return the light that a display gives, with white as 1. The HDR curves are those of ITU-R BT.2100."""
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    elif transfer == HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene * (scene @ np.array([0.2627, 0.678, 0.0593]))[..., None] ** 0.2
    else:
        return signal**_GAMMA
    return np.asarray(nits / _WHITE_NITS)
