"""Edit lists and scores as values: cutting an edit list, its scores, and scores that others have overruled."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping

from neuse.v1.media_pb2 import Clip, Mark, Scores, Track

INSTANT_SECONDS = 1e-6  # anything shorter is rounding error, not footage
GLITCH_SECONDS = 0.3  # the checker ignores anything shorter, and the scorer reports a real event as longer
SHORTEST_MARK_SECONDS = GLITCH_SECONDS + 0.001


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
    tracks: dict[str, Track] = {}
    warnings: dict[str, None] = {}
    offset = 0.0
    for clip in clips:
        source, earlier = sources[clip.digest], len(times)
        first = bisect_right(source.times, clip.start_seconds + INSTANT_SECONDS) - 1
        last = bisect_left(source.times, clip.end_seconds - INSTANT_SECONDS)
        times += [offset + max(time - clip.start_seconds, 0) for time in source.times[first:last]]
        for track in source.tracks:
            joined = tracks.setdefault(track.proposition, Track(proposition=track.proposition))
            joined.confidences.extend(track.confidences[first:last])
            if joined.estimated or track.estimated:
                joined.estimated.extend([False] * (earlier - len(joined.estimated)))
                joined.estimated.extend(track.estimated[first:last] or [False] * (len(times) - earlier))
        warnings |= dict.fromkeys(source.warnings)
        offset += clip.end_seconds - clip.start_seconds
    return Scores(times=times, duration_seconds=offset, tracks=tracks.values(), warnings=warnings)


def with_tracks(scores: Scores, replacements: Scores) -> Scores:
    """Return one video's scores with some tracks replaced. The two need not have the same times."""
    result, new = _resampled(scores, replacements.times), _resampled(replacements, scores.times)
    tracks = {track.proposition: track for track in new.tracks}
    for track in result.tracks:
        track.CopyFrom(tracks.get(track.proposition, track))
    result.warnings[:] = list(dict.fromkeys([*scores.warnings, *replacements.warnings]))
    result.usage.extend(replacements.usage)
    return result


def with_marks(scores: Scores, marks: Iterable[Mark]) -> Scores:
    """Return scores that are certain wherever a mark speaks. A later mark overrides an earlier."""
    spans = [(mark, *_marked_span(mark, scores.duration_seconds)) for mark in marks]
    result = _resampled(scores, [edge for _, start, end in spans for edge in (start, end)])
    times = result.times[:]
    for mark, start, end in spans:
        first, last = (bisect_left(times, edge - INSTANT_SECONDS) for edge in (start, end))
        for track in result.tracks:
            if track.proposition == mark.proposition:
                track.confidences[first:last] = [float(mark.holds)] * (last - first)
                if track.estimated:
                    track.estimated[first:last] = [False] * (last - first)
    return result


def _marked_span(mark: Mark, duration: float) -> tuple[float, float]:
    end = min(mark.end_seconds, duration) if mark.HasField("end_seconds") else duration
    start = max(min(mark.start_seconds, duration - SHORTEST_MARK_SECONDS), 0)
    return start, max(end, start + SHORTEST_MARK_SECONDS)


def _resampled(scores: Scores, added_times: Iterable[float]) -> Scores:
    """Return a copy that also has a sample at each added time within the video."""
    own, times = scores.times[:], [0.0]
    for time in sorted({*own, *added_times}):
        if times[-1] + INSTANT_SECONDS < time < scores.duration_seconds - INSTANT_SECONDS:
            times.append(time)
    samples = [bisect_right(own, time + INSTANT_SECONDS) - 1 for time in times]
    result = Scores()
    result.CopyFrom(scores)
    result.times[:] = times
    for track in result.tracks:
        track.confidences[:] = [track.confidences[sample] for sample in samples]
        if track.estimated:
            track.estimated[:] = [track.estimated[sample] for sample in samples]
    return result
