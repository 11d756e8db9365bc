"""Means and shares with 95% confidence intervals: Student's t for means, and Wilson's for shares."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist, fmean, stdev

LEVEL = 0.95
_Z = NormalDist().inv_cdf((1 + LEVEL) / 2)


@dataclass(frozen=True)
class Interval:
    count: int
    mean: float | None = None  # None without values
    low: float | None = None  # None with too few
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def mean_of(values: Iterable[float | None], lowest: float = -math.inf, highest: float = math.inf) -> Interval:
    """Leave out missing values, and keep the interval within the range that the values can have."""
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return Interval(len(known), known[0] if known else None)
    mean, margin = fmean(known), t_quantile(len(known) - 1) * stdev(known) / math.sqrt(len(known))
    return Interval(len(known), mean, max(mean - margin, lowest), min(mean + margin, highest))


def change(before: Iterable[float | None], after: Iterable[float | None], most: float = math.inf) -> Interval:
    """The mean of paired differences, over the pairs that have both values."""
    pairs = zip(before, after, strict=True)
    return mean_of((new - old for old, new in pairs if old is not None and new is not None), -most, most)


def share_of(outcomes: Sequence[bool]) -> Interval:
    if not (count := len(outcomes)):
        return Interval(0)
    hits = sum(outcomes)
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    margin = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4) / (count + _Z**2)
    low, high = centre - margin if hits else 0, centre + margin if hits < count else 1  # exact at both ends
    return Interval(count, hits / count, low, high)


@cache
def t_quantile(freedom: int) -> float:
    """Bisect on the angle atan(t / sqrt(freedom)), in which the distribution is a finite series."""
    low, high = 0.0, math.pi / 2
    for _ in range(40):
        angle = (low + high) / 2
        low, high = (angle, high) if _central_mass(angle, freedom) < LEVEL else (low, angle)
    return math.sqrt(freedom) * math.tan(angle)


def _central_mass(angle: float, freedom: int) -> float:
    odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return 2 / math.pi * (angle + total) if odd else total
