"""The default probabilistic model: a video is read under 1,000 equally likely confidence thresholds.

Each reading is called a world, and its threshold the bar. A demand is a proposition that must be true or must be false.
It holds in a world wherever its confidence is above the bar; a demand for an absence has one minus the proposition's
confidence. The bars are evenly spaced, so the share of worlds that satisfy a formula equals the confidence of its
weakest demand, however many demands it has.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuse_checker.model.confidences import Floats, Indices

Bits = NDArray[Any]  # the last axis holds one bit per world, in 64-bit words; or one bool, for a single world

WORLDS = 1000  # world n has the bar (n + 0.5) / WORLDS
_BITS = 1024  # whole words; the bits past the last world mean nothing
# Row n marks the n worlds with the lowest bars.
_LOWEST = np.packbits(np.arange(_BITS) < np.arange(WORLDS + 1)[:, None], axis=1, bitorder="little").view(np.uint64)


def worlds_below(confidences: Floats) -> Indices:
    """Return the number of worlds whose bar each confidence is above."""
    return np.ceil(confidences * WORLDS - 0.5).astype(np.intp)


def worlds_where_true(confidences: Floats) -> Bits:
    """Return, for each confidence, the bit set of the worlds in which it is above the bar."""
    return _LOWEST.take(worlds_below(confidences), axis=0)


def worlds_in(worlds: range) -> Bits:
    bits: Bits = _LOWEST[worlds.stop] ^ _LOWEST[worlds.start]
    return bits


def share(bits: Bits) -> Floats:
    """Return the share of the worlds whose bit is set."""
    result: Floats = np.bitwise_count(bits & _LOWEST[-1]).sum(axis=-1) / WORLDS
    return result


def unpacked(bits: Bits) -> NDArray[np.bool_]:
    """Return one bool per world in the last axis."""
    return np.unpackbits(np.ascontiguousarray(bits).view(np.uint8), axis=-1, count=WORLDS, bitorder="little").view(bool)
