"""Undoing a generator's colour drift.

A continuation's frame 0 is the generator's copy of the keyframe, so whatever differs between the two is drift.
The correction is fitted to that pair alone and is the same for every frame: a sunset that follows stays a sunset.
"""

from __future__ import annotations

from dataclasses import dataclass

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neuse_common.video.planes import Plane, picture_of, planes_of
from neuse_generator.editor.pictures import Sample

# All in levels of 255.
_LARGEST_DRIFT = 36  # a larger change of the average colour was meant, by an edited keyframe for one
_SMALLEST_DRIFT = 0.75  # less does not show, and the pixels are better left alone
_NOISE = 2.0

_UNEXPLAINED_SHARE = 0.2  # of the picture's contrast; a copy leaves much less, and another picture much more
_GAINS = (0.6, 1.6)
_ROUNDS = 4
_CURVE_POINTS = 6
_LEVELS = np.arange(256, dtype=np.float32)


@dataclass(frozen=True)
class Correction:
    """An affine map of Y, U and V, which covers level, contrast, tint, saturation and a mistaken colour matrix."""

    matrix: NDArray[np.float32]
    offset: NDArray[np.float32]  # a column
    curve: NDArray[np.float32]  # added to Y, by its level: a change of gamma

    def on_sample(self, sample: Sample) -> Sample:
        corrected = self.matrix @ sample + self.offset
        corrected[0] += self.curve[sample[0].astype(np.intp)]
        return corrected

    def on_picture(self, picture: av.VideoFrame) -> av.VideoFrame:
        luma, *chroma = planes_of(picture)
        image = Image.fromarray(luma)
        small = np.array([np.asarray(image.reduce(2)), *chroma], np.float32)
        # Luma's own part is a table at full size; what chroma adds to it is worked out at chroma's size.
        own = _LEVELS * self.matrix[0, 0] + self.curve
        mixing = self.matrix.copy()
        mixing[0, 0] = 0
        mixed = np.einsum("ij,jhw->ihw", mixing, small) + (self.offset[:, :, None] + 0.5)
        sixteenths = np.rint(own * 16).astype(np.int16).take(luma)
        sixteenths += (mixed[0] * 16).astype(np.int16).repeat(2, axis=1).repeat(2, axis=0)
        return picture_of([_bytes(sixteenths >> 4), _bytes(mixed[1]), _bytes(mixed[2])])


def estimate_drift(keyframe: Sample, copy: Sample, shown: Sample) -> Correction | None:
    """Return what makes `copy` look like `shown`, or None if it needs nothing or is no copy of `keyframe`.

    `shown` is the keyframe as the result shows it, after any correction of its own clip.
    """
    correction = _fit(copy, keyframe)
    left = np.median(np.linalg.norm(correction.on_sample(copy) - keyframe, axis=0))
    contrast = min(float(np.linalg.norm(sample.std(axis=1))) for sample in (keyframe, copy))
    if (
        left > max(_NOISE, _UNEXPLAINED_SHARE * contrast)
        or np.linalg.norm(np.median(keyframe - copy, axis=1)) > _LARGEST_DRIFT
        or not _GAINS[0] < correction.matrix[0, 0] < _GAINS[1]
        or np.abs(correction.matrix - np.eye(3)).max() > 1
    ):
        return None
    if not np.array_equal(shown, keyframe):
        correction = _fit(copy, shown)
    change = np.linalg.norm(correction.on_sample(copy) - copy, axis=0)
    return correction if np.quantile(change, 0.9) > _SMALLEST_DRIFT else None


def _fit(source: Sample, target: Sample) -> Correction:
    """Fit by reweighted least squares, so that a part that moved or was edited is ignored."""
    change = (target - source).astype(np.float64)
    error = change - np.median(change, axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        distance = np.linalg.norm(error, axis=0)
        noise = max(_NOISE, 2 * float(np.median(distance)))
        weights = 1 / (1 + (distance / noise) ** 2) ** 2
        weights /= weights.sum()
        source_mean, change_mean = (source @ weights)[:, None], (change @ weights)[:, None]
        spread, change_spread = source - source_mean, change - change_mean
        # Regressing on the source alone would read any mismatch as lost contrast. The midpoint favours neither.
        midpoint = ((spread + change_spread / 2) * weights).T
        # Along a colour axis on which the frame varies less than the noise, the slope stays as it is.
        slope = change_spread @ midpoint @ np.linalg.pinv(spread @ midpoint + noise**2 * np.eye(3))
        error = change_spread - slope @ spread
    bands = np.array_split(np.argsort(source[0] + target[0]), _CURVE_POINTS)
    levels = np.maximum.accumulate([np.median(source[0, band]) for band in bands])
    bends = [np.average(error[0, band], weights=weights[band] + 0.01 * weights.mean()) for band in bands]
    curve = np.interp(_LEVELS, levels, bends) if np.diff(levels).min() > 2 * _NOISE else np.zeros(256)
    offset = change_mean - slope @ source_mean
    return Correction((np.eye(3) + slope).astype(np.float32), offset.astype(np.float32), curve.astype(np.float32))


def _bytes(values: NDArray[np.generic]) -> Plane:
    return np.asarray(np.clip(values, 0, 255), np.uint8)
