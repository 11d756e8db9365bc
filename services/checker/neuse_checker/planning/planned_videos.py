"""Builds the videos that planned repairs would give, so that the formula can be checked on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from neuse_checker.model.confidences import Confidences, Indices, Pieces, assemble
from neuse_checker.planning.scheduling import Layout, Stretch
from neuse_common.timeline import INSTANT_SECONDS

Plan = tuple[Layout, Sequence[Stretch]]


def build_planned_videos(
    old: Confidences | None, propositions: Sequence[str], windows: int, plans: Sequence[Plan]
) -> Iterator[tuple[Indices, Confidences]]:
    """Yield the repaired videos in batches, each with a lower and an upper bound on every track.

    New footage shows what is demanded of it for certain, and nothing else is assumed about it.
    """
    if not plans:
        return
    old_times = old.starts[0] if old else np.zeros(0)
    count = len(propositions)
    tracks = {name: track for track, name in enumerate(propositions)}
    times: list[float] = []
    rows: list[int] = []
    columns: list[int] = []
    pieces: list[tuple[int, int, int, float, float]] = []
    carried: list[tuple[int, int, int]] = []  # track, column, and the old column to copy
    for video, (layout, cells) in enumerate(plans):
        if layout.cut:
            kept = max(int(old_times.searchsorted(layout.cut - INSTANT_SECONDS)), 1)
            pieces.append((video, 0, kept, 0, 0))
            carried += [
                (tracks[demand.text], len(old_times) + len(times), kept - 1) for demand in cells[0].carried_over
            ]
        first = len(old_times) + len(times)
        pieces.append((video, first, first + len(cells), 0, 0))
        for cell in cells:
            rows += [tracks[demand.text] + count * demand.absent for demand in cell.demands]
            columns += [len(times)] * len(cell.demands)
            times.append(cell.start)
        if layout.resume is not None:
            first = int(old_times.searchsorted(layout.resume + INSTANT_SECONDS)) - 1
            pieces.append((video, first, len(old_times), layout.resume, layout.cut + layout.used))
    table = np.zeros((2 * count, len(times)))
    table[rows, columns] = 1
    table[count:] = 1 - table[count:]
    if old:
        table = np.concatenate([np.tile(old.confidences[:, 0], (2, 1)), table], axis=1)
    for track, column, source in carried:
        table[track::count, column] = table[track, source]
    lengths = np.array([layout.length for layout, _ in plans])
    arrays = Pieces._make(np.array(column) for column in zip(*pieces, strict=True))
    yield from assemble(np.concatenate([old_times, times]), table, arrays, lengths, windows)
