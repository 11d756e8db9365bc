"""Choosing among many edit lists by their ratings."""

from __future__ import annotations

from collections.abc import Sequence

from neuse.v1.checker_pb2 import Rating
from neuse.v1.media_pb2 import Clip
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair.judge import Judge

EQUAL_MERIT = 0.1
TIMING_STEPS, TIMING_STEP_SECONDS = 3, 0.25


def merit(rating: Rating) -> float:
    """Return a sort key: the probability, plus the share of steps done, which separates edits that all fail."""
    return rating.probability + rating.completion


def best_rated(ratings: Sequence[Rating], threshold: float) -> list[int]:
    """Return the indices of the ratings that are as good as the best, within the scorer's noise."""
    passing = [index for index, rating in enumerate(ratings) if rating.probability >= threshold]
    pool = passing or range(len(ratings))
    floor = max(merit(ratings[index]) for index in pool) - EQUAL_MERIT
    return [index for index in pool if merit(ratings[index]) >= floor]


async def timing_margins(judge: Judge, edits: Sequence[list[Clip]]) -> list[int]:
    """Return for each edit by how many steps everything in it could come earlier, with the edit still passing.

    Time windows give way at their edges. A search through thousands of edits would otherwise find one that uses all
    of that slack, and pass a dog that appears a third of the way in as appearing in the second half.
    """
    margins = [0] * len(edits)
    for steps in range(1, TIMING_STEPS + 1):
        if not (left := [index for index, margin in enumerate(margins) if margin == steps - 1]):
            break
        ratings = await judge.rate([_hastened(edits[index], steps) for index in left])
        for index, rating in zip(left, ratings, strict=True):
            margins[index] += rating.probability >= judge.threshold
    return margins


def _hastened(clips: list[Clip], steps: int) -> list[Clip]:
    """Make everything happen earlier at the same length, by dropping the opening and repeating the ending."""
    ending = excerpt(clips, length(clips) - TIMING_STEP_SECONDS)
    return excerpt(clips, steps * TIMING_STEP_SECONDS) + ending * steps
