"""How steady a video looks, from its pixels alone.

These compare a video before and after a repair. They are not VBench's scores: nothing here knows what a subject is,
and real motion counts as flicker.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neuse.v1.editor_pb2 import MeasureLooksResponse
from neuse_common.video import frames

_SIDE = 64
_PALETTE_SECONDS = 0.25  # between the frames whose colours are compared
_BINS = 6  # on each of red, green and blue
_STRIDE = 2  # a histogram needs fewer pixels than flicker does
_FALLOFF = np.exp(-(np.linspace(-2, 2, _SIDE // _STRIDE) ** 2) / 2)
_CENTRE_WEIGHTS = (np.outer(_FALLOFF, _FALLOFF).ravel() / _FALLOFF.sum() ** 2).astype(np.float32)


def measure_looks(path: Path, checkpoint: Callable[[], None] = lambda: None) -> MeasureLooksResponse:
    """Flicker is the mean change of a pixel between frames. Consistency is how alike the central colours stay."""
    changes: list[float] = []
    likenesses: list[float] = []
    previous = first_palette = previous_palette = None
    due = 0.0
    for frame in frames(path):
        checkpoint()
        pixels = frame.rgb(_SIDE, _SIDE).astype(np.float32) / 255
        if previous is not None:
            changes.append(float(np.abs(pixels - previous).mean()))
        previous = pixels
        if frame.seconds >= due or frame.index == len(frame.video.frame_times) - 1:
            palette, due = _palette(pixels[::_STRIDE, ::_STRIDE]), frame.seconds + _PALETTE_SECONDS
            if first_palette is None or previous_palette is None:
                first_palette = palette
            else:
                likenesses.append(float(palette @ (first_palette + previous_palette)) / 2)
            previous_palette = palette
    consistency = min(float(np.mean(likenesses or [1])), 1)
    return MeasureLooksResponse(flicker=float(np.mean(changes or [0])), subject_consistency=consistency)


def _palette(pixels: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the root of a colour histogram, so that the product of two is their Bhattacharyya coefficient."""
    # Each value is shared between its two nearest bins, or a shift of one level could look like another colour.
    distances = np.abs(pixels.reshape(-1, 3).T[:, None] * (_BINS - 1) - np.arange(_BINS, dtype=np.float32)[:, None])
    red, green, blue = np.maximum(1 - distances, 0)
    histogram = np.einsum("rgp,bp->rgb", (red * _CENTRE_WEIGHTS)[:, None] * green, blue)  # BLAS would start threads
    return np.asarray(np.sqrt(histogram.ravel()))
