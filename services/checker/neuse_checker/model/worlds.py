"""The default model's worlds. Each draws one number per proposition, which is true wherever its confidence is higher.

The draws are a rank-1 lattice: every proposition gets each of the 1,024 evenly spaced numbers once, and every
few propositions together cover their cube evenly.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuse_checker.model.confidences import Floats

Bits = NDArray[Any]  # the last axis holds one bit per world, in 64-bit words; or one bool, for a single reading

WORLDS = 1024
# Chosen one by one, each to minimise the lattice's worst-case error (Korobov space, smoothness 2, weights 0.05).
_STRIDES = (
    *(1, 275, 421, 231, 71, 453, 135, 83, 407, 383, 495, 447, 215, 29, 121, 161),
    *(169, 263, 209, 503, 399, 305, 371, 423, 295, 93, 15, 283, 137, 493, 81, 25),
)
_SHIFT = 633  # near WORLDS divided by the golden ratio; without it, world 0 would hold every proposition's lowest draw


def draws(track: int) -> Floats:
    """Return the number that each world draws for a formula's `track`-th proposition."""
    return ((np.arange(WORLDS) * _STRIDES[track] + track * _SHIFT) % WORLDS + 0.5) / WORLDS


@cache
def _masks(track: int) -> Bits:
    """Row n marks the worlds with the n lowest draws."""
    below = draws(track) < np.arange(WORLDS + 1)[:, None] / WORLDS
    return np.packbits(below, axis=1, bitorder="little").view(np.uint64)


def worlds_where_true(track: int, confidences: Floats) -> Bits:
    return _masks(track).take(np.ceil(confidences * WORLDS - 0.5).astype(np.intp), axis=0)


def share(bits: Bits) -> Floats:
    """Return the share of the worlds whose bit is set."""
    result: Floats = np.bitwise_count(bits).sum(axis=-1) / WORLDS
    return result
