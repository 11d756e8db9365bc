"""The geometry of the charts. The templates draw it."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import pstdev

from neuse_client.evaluation.statistics import Interval, mean_of

MAX_POINTS = 200
OUTLINE_STEPS = 40
HISTOGRAM_BINS = 10


@dataclass(frozen=True)
class Violin:
    """The shapes of a violin plot, as (x, y). x runs from -1 to 1 at the widest point, and y is the value."""

    outline: list[tuple[float, float]]
    points: list[tuple[float, float]]
    mean: Interval


def violin(changes: Sequence[float]) -> Violin:
    """Estimate the density with a Gaussian kernel of Silverman's width, between the least and the greatest value."""
    if not changes:
        return Violin([], [], Interval(0))
    bandwidth = max(1.06 * pstdev(changes) * len(changes) ** -0.2, 0.02)
    counts = Counter(round(value, 2) for value in changes)

    def density(at: float) -> float:
        return sum(count * math.exp(-(((at - value) / bandwidth) ** 2) / 2) for value, count in counts.items())

    low, high = min(changes), max(changes)
    heights = [low + (high - low) * step / OUTLINE_STEPS for step in range(OUTLINE_STEPS + 1)]
    widest = max(map(density, heights))
    right = [(density(height) / widest, height) for height in heights]
    scatter = random.Random(0)
    shown = scatter.sample(list(changes), min(len(changes), MAX_POINTS))
    points = [(scatter.uniform(-0.7, 0.7) * min(density(value) / widest, 1), value) for value in shown]
    return Violin([*right, *((-x, y) for x, y in reversed(right))], points, mean_of(changes, -1, 1))


def histogram(scores: Sequence[float | None]) -> list[int]:
    counts = Counter(min(int(score * HISTOGRAM_BINS), HISTOGRAM_BINS - 1) for score in scores if score is not None)
    return [counts[index] for index in range(HISTOGRAM_BINS)]
