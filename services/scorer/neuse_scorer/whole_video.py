"""Asks whether a video shows a statement at all, with a few of its frames in one question.

A small model tells that far better than it does from its answers for single frames.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from neuse_scorer.backend import Query
from neuse_scorer.sampling import Sampler, Track

FRAMES_SHOWN = 4
LONGEST_PART_SECONDS = 12.0  # of a longer video, only the part in which the statement peaks is shown
MISSED_LOG_ODDS = 1.0  # frames that all fall this far short of the peak have missed the event


def ask_whole_video(sampler: Sampler, grid: Sequence[int], tracks: Mapping[str, Track]) -> dict[str, float]:
    """Return log-odds for each statement. The frames are from the grid, so they are already encoded."""
    asked: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for text, track in tracks.items():
        asked[frames_to_show(grid, sampler.frame_times, track)].append(text)
    wanted = sorted({frame for frames in asked for frame in frames})
    sampler.advance(0, len(asked))
    pictures = {view.frame: view.pictures[0] for view in sampler.read(wanted)}
    answers: dict[str, float] = {}
    for frames, texts in asked.items():
        distinct = {pictures[frame].digest: pictures[frame] for frame in frames}
        [row] = sampler.ask([Query(tuple(distinct.values()), tuple(texts), whole_video=True)])
        answers |= zip(texts, row, strict=True)
        sampler.advance(1, 0)
    return answers


def frames_to_show(grid: Sequence[int], frame_times: Sequence[float], track: Track) -> tuple[int, ...]:
    """Space the frames evenly, so that most statements share them, but do not miss a brief event."""
    peak = max(grid, key=track.__getitem__)
    parts = int(frame_times[-1] // LONGEST_PART_SECONDS) + 1
    length = frame_times[-1] / parts
    start = min(frame_times[peak] // length, parts - 1) * length if length else 0
    times = [start + length * place / (FRAMES_SHOWN - 1) for place in range(FRAMES_SHOWN)]
    frames = [min(grid, key=lambda frame: abs(frame_times[frame] - seconds)) for seconds in times]
    if max(track[frame] for frame in frames) < track[peak] - MISSED_LOG_ODDS:
        frames[min(range(FRAMES_SHOWN), key=lambda place: abs(frames[place] - peak))] = peak
    return tuple(sorted(set(frames)))
