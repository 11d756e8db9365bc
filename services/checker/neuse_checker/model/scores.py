"""Checks Scores messages and edit lists, and turns them into arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import Edit
from neuse.v1.media_pb2 import Scores
from neuse_checker.limits import MAX_RATED_SAMPLES, MAX_SAMPLES, MAX_SAMPLES_A_SECOND, MAX_SECONDS
from neuse_checker.model.confidences import Confidences, Indices, Pieces, assemble
from neuse_common.timeline import INSTANT_SECONDS


def read_scores(scores: Scores, propositions: Sequence[str]) -> Confidences:
    """Return one video, with the tracks of the given propositions in their order. Other tracks are not read."""
    count, length = len(scores.times), scores.duration_seconds
    if not count:
        raise BadInput("The scores hold no samples.")
    if count > MAX_SAMPLES:
        raise BadInput(f"The scores hold {count:,} samples, and the limit is {MAX_SAMPLES:,}.")
    times = np.array(scores.times[:])
    if not abs(times[0]) <= INSTANT_SECONDS:
        raise BadInput(f"The times of the scores must start at 0, not at {times[0]:g}.")
    times[0] = 0
    if not (rises := times[1:] > times[:-1]).all():
        place = rises.argmin()
        raise BadInput(f"The times of the scores must rise, but {times[place + 1]:g} follows {times[place]:g}.")
    if not length > times[-1]:
        raise BadInput(f"The video's length, {length:g} s, must lie after its last sample, at {times[-1]:g} s.")
    if length > MAX_SECONDS:
        raise BadInput(f"The video lasts {length:g} s, and the limit is {MAX_SECONDS:,} s.")
    if (times[MAX_SAMPLES_A_SECOND:] - times[:-MAX_SAMPLES_A_SECOND] < 1 - INSTANT_SECONDS).any():
        raise BadInput(f"The scores hold more than {MAX_SAMPLES_A_SECOND} samples in one second, which is the limit.")

    tracks: dict[str, list[float]] = {}
    for track in scores.tracks:
        if (name := track.proposition) in propositions:
            values = track.confidences[:]
            if len(values) != count:
                raise BadInput(f'The track "{name}" has {len(values):,} confidences for {count:,} times.')
            if name in tracks and not np.array_equal(tracks[name], values):
                raise BadInput(f'The scores hold two different tracks for "{name}".')
            tracks[name] = values
    if missing := [name for name in propositions if name not in tracks]:
        raise BadInput(f'The scores have no track for "{missing[0]}".')
    table = np.array([tracks[name] for name in propositions])
    if not (valid := (table >= 0) & (table <= 1)).all():
        row, sample = np.argwhere(~valid)[0]
        raise BadInput(
            f'Confidences must lie between 0 and 1, but "{propositions[row]}" has {table[row, sample]:g} '
            f"at {times[sample]:g} s."
        )
    return Confidences(times[None], np.array([length]), table[:, None])


def read_edits(
    edits: Sequence[Edit], sources: Mapping[str, Scores], propositions: Sequence[str], windows: int
) -> Iterator[tuple[Indices, Confidences]]:
    """Yield in batches what `neuse_common.timeline.join_scores` gives for each edit."""
    numbers: dict[str, int] = {}
    rows, lengths = [], []
    for video, edit in enumerate(edits):
        offset = 0.0
        for clip in edit.clips:
            start, end = clip.start_seconds, clip.end_seconds
            if not 0 <= start < end <= MAX_SECONDS:
                raise BadInput(f"A clip cannot run from {start:g} s to {end:g} s.")
            rows.append((video, numbers.setdefault(clip.digest, len(numbers)), start, end, offset))
            offset += end - start
        if not offset:
            raise BadInput("An edit must hold at least one clip.")
        lengths.append(offset)
    if not rows:
        return
    if unknown := [digest for digest in numbers if digest not in sources]:
        raise BadInput(f"An edit uses the source {unknown[0]!r}, whose scores were not given.")

    videos, source_numbers, starts, ends, offsets = np.array(rows).T
    read = [read_scores(sources[digest], propositions) for digest in numbers]
    first, last = np.zeros((2, len(rows)), dtype=np.intp)
    base = 0
    for number, source in enumerate(read):
        own, times = source_numbers == number, source.starts[0]
        first[own] = base + np.searchsorted(times, starts[own] + INSTANT_SECONDS, side="right") - 1
        last[own] = base + np.searchsorted(times, ends[own] - INSTANT_SECONDS)
        base += len(times)
    pieces = Pieces(videos.astype(np.intp), first, np.maximum(last, first + 1), starts, offsets)
    sizes = np.bincount(pieces.video, pieces.last - pieces.first)
    if sizes.max() > MAX_SAMPLES or sizes.sum() > MAX_RATED_SAMPLES:
        raise BadInput(f"An edit may hold {MAX_SAMPLES:,} samples, and the edits of one call {MAX_RATED_SAMPLES:,}.")
    table = np.concatenate([source.confidences[:, 0] for source in read], axis=1)
    yield from assemble(
        np.concatenate([source.starts[0] for source in read]), table, pieces, np.array(lengths), windows
    )
