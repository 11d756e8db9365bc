"""Edit lists as values: cutting them, and the scores of the video that one describes."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping

from neuse.v1.media_pb2 import Clip, Scores, Track

INSTANT_SECONDS = 1e-6  # anything shorter is rounding error, not footage


def length(clips: Iterable[Clip]) -> float:
    return sum(clip.end_seconds - clip.start_seconds for clip in clips)


def excerpt(clips: Iterable[Clip], start: float = 0, end: float = math.inf) -> list[Clip]:
    """Return the part of an edit list that plays during [start, end)."""
    parts: list[Clip] = []
    offset = 0.0
    for clip in clips:
        clip_length = clip.end_seconds - clip.start_seconds
        skipped, dropped = max(start - offset, 0), max(offset + clip_length - end, 0)
        if clip_length - skipped - dropped > INSTANT_SECONDS:
            part = Clip(
                digest=clip.digest,
                start_seconds=clip.start_seconds + (skipped if skipped > INSTANT_SECONDS else 0),
                end_seconds=clip.end_seconds - (dropped if dropped > INSTANT_SECONDS else 0),
                continues_previous=clip.continues_previous and bool(parts),
                first_frame_edited=clip.first_frame_edited,
            )
            parts.append(part)
        offset += clip_length
    return parts


def join_scores(clips: Iterable[Clip], sources: Mapping[str, Scores]) -> Scores:
    """Return an edit list's scores, given those of its whole sources, which have the same tracks in one order."""
    times: list[float] = []
    confidences: dict[str, list[float]] = {}
    warnings: dict[str, None] = {}
    offset = 0.0
    for clip in clips:
        source = sources[clip.digest]
        first = bisect_right(source.times, clip.start_seconds + INSTANT_SECONDS) - 1
        last = bisect_left(source.times, clip.end_seconds - INSTANT_SECONDS)
        times += [offset + max(time - clip.start_seconds, 0) for time in source.times[first:last]]
        for track in source.tracks:
            confidences.setdefault(track.proposition, []).extend(track.confidences[first:last])
        warnings |= dict.fromkeys(source.warnings)
        offset += clip.end_seconds - clip.start_seconds
    tracks = [Track(proposition=proposition, confidences=values) for proposition, values in confidences.items()]
    return Scores(times=times, duration_seconds=offset, tracks=tracks, warnings=warnings)
