"""The places at which scored footage is worth cutting."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator

from neuse.v1.media_pb2 import Scores

SETTLED_SECONDS = 2.0  # how long a viewer needs to take in a shot, or the run-up to an event
SHORTEST_PART_SECONDS = 1.0  # a viewer sees anything shorter as a flash
SLIVER_SECONDS = 0.5  # a cut must leave at least this much of an event, or none
ONSET_SECONDS = 0.25  # a change is under way for about this long before the scorer sees it
GRID_SECONDS = 0.5
MAX_GRID_POINTS = 16
MAX_CHANGES = 6


class CutPoints:
    """Offers a bounded number of places: both ends, a grid, and the largest changes.

    No place leaves only a few frames of an event: a viewer would see them flash, but the checker would ignore them.
    """

    def __init__(self, scores: Scores) -> None:
        self.duration = scores.duration_seconds
        found = list(flips(scores))
        self._flips = [time for time, _ in found]
        self.changes = sorted(time for time, _ in sorted(found, key=lambda flip: -flip[1])[:MAX_CHANGES])
        step = GRID_SECONDS * math.ceil(self.duration / GRID_SECONDS / MAX_GRID_POINTS)
        self._grid = [step * index for index in range(math.ceil(self.duration / step))]
        if step > GRID_SECONDS:
            self._grid += [max(change - SETTLED_SECONDS, 0) for change in self.changes]
        self.before_changes = [max(change - ONSET_SECONDS, 0) for change in self.changes]

    def starts(self) -> list[float]:
        return sorted(filter(self.can_start, {*self._grid, *self.changes}))

    def ends(self) -> list[float]:
        return sorted(filter(self.can_end, {*self._grid, *self.before_changes, self.duration}))

    def can_start(self, time: float) -> bool:
        return time == 0 or not self._flips_between(time, time + SLIVER_SECONDS)

    def can_end(self, time: float) -> bool:
        return time in (0, self.duration) or not self._flips_between(time - SLIVER_SECONDS, time + ONSET_SECONDS)

    def _flips_between(self, start: float, end: float) -> bool:
        following = bisect_right(self._flips, start + 1e-6)
        return following < len(self._flips) and self._flips[following] < end - 1e-6


def flips(scores: Scores, first: int = 0) -> Iterator[tuple[float, float]]:
    """Yield (time, size) wherever a confidence crosses one half, from sample `first` on."""
    for index in range(first + 1, len(scores.times)):
        pairs = ((track.confidences[index - 1], track.confidences[index]) for track in scores.tracks)
        if sizes := [abs(now - before) for before, now in pairs if (before > 0.5) != (now > 0.5)]:
            yield scores.times[index], max(sizes)
