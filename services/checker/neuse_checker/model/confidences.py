"""Confidences over time, as arrays that hold many videos side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuse_checker.language.formula import Window
from neuse_common.timeline import GLITCH_SECONDS, INSTANT_SECONDS

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_SNAP_SECONDS = 2e-3  # a window edge this close to a sample is meant to be on it
_POINT_SECONDS = 1e-4  # the width given to a window such as [2s,2s]
_MEDIAN_CELLS = 1 << 20
_BATCH_CELLS = 4096  # about what keeps a batch's worlds in the processor's cache


@dataclass(frozen=True)
class Confidences:
    """A batch of videos, each divided into cells: stretches of time in which no confidence changes.

    A cell lasts from its start to the next one's. Shorter videos are padded by repeating a cell.
    """

    starts: Floats  # video, cell
    lengths: Floats  # video
    confidences: Floats  # track, video, cell

    @property
    def ends(self) -> Floats:
        return np.concatenate([self.starts[:, 1:], self.lengths[:, None]], axis=1)

    def span(self, window: Window) -> tuple[Floats, Floats]:
        """Return a window's start and end in each video, in seconds. A window outside the video has a length of 0."""
        start, end = (edge.share * self.lengths + edge.seconds for edge in window)
        is_point = (abs(end - start) < INSTANT_SECONDS) & (start >= 0) & (start <= self.lengths + INSTANT_SECONDS)
        start, end = self._snap(start), self._snap(end)
        start = np.where(is_point, np.minimum(start, self.lengths - _POINT_SECONDS), start)
        return start, np.where(is_point, start + _POINT_SECONDS, np.maximum(start, end))

    def _snap(self, times: Floats) -> Floats:
        times = np.minimum(np.maximum(times, 0), self.lengths)
        nearest = self.starts[np.arange(len(times)), abs(self.starts - times[:, None]).argmin(axis=1)]
        return np.where((abs(nearest - times) < _SNAP_SECONDS) & (times < self.lengths), nearest, times)

    def split(self, times: Sequence[Floats]) -> Confidences:
        """Return the same videos with a cell starting at each of the given times."""
        if not times:
            return self
        added = np.stack(times, axis=1)
        added = np.where(added > self.lengths[:, None] - INSTANT_SECONDS, 0, added)
        starts = np.concatenate([self.starts, added], axis=1)
        order = starts.argsort(axis=1, kind="stable")
        cells = np.maximum.accumulate(np.where(order < self.starts.shape[1], order, 0), axis=1)
        videos = np.arange(len(starts))[:, None]
        return Confidences(starts[videos, order], self.lengths, self.confidences[:, videos, cells])


def without_glitches(scores: Confidences) -> Confidences:
    """Replace each run shorter than GLITCH_SECONDS with the time-weighted median of its surroundings.

    The surroundings are twice that long, and shift inwards at the video's ends. A median treats presence and absence
    alike, leaves the edges of real events where they are, and does not depend on the sampling rate.
    """
    cell_seconds = scores.ends - scores.starts
    if not ((cell_seconds > 0) & (cell_seconds < GLITCH_SECONDS)).any():
        return scores
    videos, cells = scores.starts.shape
    rows = scores.confidences.reshape(-1, cells)
    opens_run = np.ones(rows.shape, dtype=bool)
    opens_run[:, 1:] = rows[:, 1:] != rows[:, :-1]
    row, cell = opens_run.nonzero()
    values, lengths = rows[row, cell], scores.lengths[row % videos]
    origins = row * (scores.lengths.max() + 1)  # lays all tracks of all videos along one axis
    starts = origins + scores.starts[row % videos, cell]
    ends = np.minimum(np.append(starts[1:], np.inf), origins + lengths)

    short = np.flatnonzero(ends - starts < GLITCH_SECONDS)
    reach = np.minimum(2 * GLITCH_SECONDS, lengths[short])
    middles = (starts[short] + ends[short]) / 2
    lows = np.clip(middles - GLITCH_SECONDS, origins[short], origins[short] + (lengths[short] - reach))
    highs = lows + reach
    first = np.searchsorted(starts, lows, side="right") - 1
    width = int((np.searchsorted(starts, highs) - first).max(initial=1))
    result = values.copy()
    values, starts, ends = (np.concatenate([array, np.zeros(width)]) for array in (values, starts, ends))
    step = max(_MEDIAN_CELLS // width, 1)
    for part in (slice(offset, offset + step) for offset in range(0, len(short), step)):
        near = first[part, None] + np.arange(width)
        each = np.arange(len(near))
        near = near[each[:, None], values[near].argsort(axis=1)]
        seconds = np.minimum(ends[near], highs[part, None]) - np.maximum(starts[near], lows[part, None])
        beyond_half = np.maximum(seconds, 0).cumsum(axis=1) - reach[part, None] / 2
        lower = values[near[each, (beyond_half > -INSTANT_SECONDS).argmax(axis=1)]]
        upper = values[near[each, (beyond_half > INSTANT_SECONDS).argmax(axis=1)]]
        result[short[part]] = np.clip(values[short[part]], lower, np.maximum(lower, upper))  # a tie changes nothing
    return replace(scores, confidences=result[opens_run.cumsum() - 1].reshape(scores.confidences.shape))


class Pieces(NamedTuple):
    """Videos made of runs of cells from one table. A video's pieces are adjacent, and in playing order."""

    video: Indices
    first: Indices  # the table's cells [first, last)
    last: Indices
    source_start: Floats  # where the piece starts, by the table's times
    start: Floats  # and in its video


def assemble(
    times: Floats, table: Floats, pieces: Pieces, lengths: Floats, windows: int
) -> Iterator[tuple[Indices, Confidences]]:
    """Yield the videos in batches of similar size, each batch with the indices of its videos.

    `windows` is the number of time windows in the formula. A Trace adds up to four cells for each, and the batch size
    allows for them.
    """
    counts = pieces.last - pieces.first
    piece = np.repeat(np.arange(len(counts)), counts)
    cells = np.arange(len(piece)) - (counts.cumsum() - counts - pieces.first)[piece]
    starts = pieces.start[piece] + np.maximum(times[cells] - pieces.source_start[piece], 0)
    sizes = np.bincount(pieces.video[piece], minlength=len(lengths))
    offsets = sizes.cumsum() - sizes
    waiting = np.argsort(-sizes, kind="stable")
    while len(waiting):
        size = int(sizes[waiting[0]])
        count = max(_BATCH_CELLS // (size + 4 * windows), 1)
        videos, waiting = waiting[:count], waiting[count:]
        index = offsets[videos, None] + np.minimum(np.arange(size), sizes[videos, None] - 1)
        yield videos, Confidences(starts[index], lengths[videos], table[:, cells[index]])
