"""Comparing two samples while ignoring a little motion and a change of light."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from neuse_generator.editor.pictures import GRID, Sample

Planes = NDArray[np.float32]  # Y, U and V, each a square of SIDE cells, in levels of 255
Brightness = NDArray[np.uint8] | NDArray[np.float32]  # Y alone

SIDE = GRID // 2
BLANK_CONTRAST = 2.0  # a picture whose brightness varies less, in levels, shows no scene
_NOISE_VARIANCE = 4.0
_KEPT_CORRELATION = 0.6
_REGION, _BLOCK = 4, 8  # in cells: a twelfth and a sixth of the picture's side
SLIGHT_MOTION, BRISK_MOTION = 1, 3  # in cells: 2% and 6% of it


def planes(sample: Sample) -> Planes:
    return _means(sample.reshape(3, GRID, GRID), GRID // SIDE)


def is_blank(picture: Brightness) -> bool:
    return float(picture.std()) < BLANK_CONTRAST


def softened(picture: Planes) -> Planes:
    """Return the picture moved by half a cell each way, which blurs it."""
    return np.asarray(_moved(picture, 1)[:, 1:, 1:].mean(axis=(1, 2)))


def colour_shift(one: Planes, other: Planes) -> NDArray[np.float32]:
    """Return the change of colour that most of the picture shares."""
    return np.asarray(np.median(other - one, axis=(1, 2), keepdims=True))


def unexplained_change(one: Planes, other: Planes, reach: int = SLIGHT_MOTION) -> NDArray[np.float32]:
    """Return each region's change, in levels, less what a shift of colour or motion within reach accounts for."""
    other = other - colour_shift(one, other)
    each_way = [
        _means(np.abs(_moved(target, reach) - source[:, None, None]).sum(axis=0), _REGION).min(axis=(0, 1))
        for source, target in ((one, other), (other, one))
    ]
    return np.asarray(np.max(each_way, axis=0))


def scene_likeness(one: Brightness, other: Brightness) -> float:
    """Return how well the patterns of brightness correlate, block by block, with each block moved to its best place.

    Frames of one shot give about 0.9, and unrelated pictures about 0.4. Blocks count by their contrast.
    """
    correlations, contrasts = _block_correlations(one, other, BRISK_MOTION)
    return float(np.average(correlations, weights=contrasts + 1e-6))


def changed_share(one: Brightness, other: Brightness) -> float:
    """Return the share of the picture whose pattern is not in the same place in both. Plain areas count as kept."""
    correlations, contrasts = _block_correlations(one, other, 0)
    patterned = contrasts > 2 * BLANK_CONTRAST
    return float((patterned & (correlations < _KEPT_CORRELATION)).sum() / max(patterned.sum(), patterned.size / 2))


def _block_correlations(
    one: Brightness, other: Brightness, reach: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return each block's best correlation within reach, and the greater of its two contrasts."""
    fixed, moved = one.astype(np.float32), _moved(other.astype(np.float32), reach)
    fixed_mean, moved_mean = _means(fixed, _BLOCK), _means(moved, _BLOCK)
    fixed_variance = np.maximum(_means(fixed**2, _BLOCK) - fixed_mean**2, 0)
    moved_variance = np.maximum(_means(moved**2, _BLOCK) - moved_mean**2, 0)
    covariance = _means(fixed * moved, _BLOCK) - fixed_mean * moved_mean
    correlation = covariance / np.sqrt((fixed_variance + _NOISE_VARIANCE) * (moved_variance + _NOISE_VARIANCE))
    return correlation.max(axis=(0, 1)), np.sqrt(np.maximum(fixed_variance, moved_variance[reach, reach]))


def _moved(picture: NDArray[np.float32], reach: int) -> NDArray[np.float32]:
    """Return the picture at every offset within reach, as two new axes before its rows and columns."""
    padded = np.pad(picture, [(0, 0)] * (picture.ndim - 2) + [(reach, reach)] * 2, mode="edge")
    return sliding_window_view(padded, (SIDE, SIDE), axis=(-2, -1))


def _means(values: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    """Average squares of the last two axes."""
    pooling = np.eye(values.shape[-1] // size, dtype=np.float32).repeat(size, axis=1) / size
    return np.asarray(pooling @ values @ pooling.T)
