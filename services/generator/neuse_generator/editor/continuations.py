"""Recognising footage that was generated from a frame of other footage, and lining the two up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from neuse.v1 import editor_pb2 as pb
from neuse.v1.media_pb2 import Clip
from neuse_common.video import probe
from neuse_generator.editor.matching import Checkpoint, find_copy
from neuse_generator.editor.spans import Span

NEAR_SECONDS = Fraction(1, 4)  # a cut that the user typed may move this far, onto the frame


def find_continuation(
    request: pb.FindContinuationRequest, video: Path, take: Path, checkpoint: Checkpoint
) -> pb.FindContinuationResponse:
    properties = probe(video)
    times, count = (*properties.frame_times, properties.duration), len(properties.frame_times)
    near = properties.index_at(request.near_seconds - 0.5 / properties.rate)
    if not (first := find_copy(video, range(count), take, 0, near, checkpoint)):
        return pb.FindContinuationResponse()
    frame = Clip(
        digest=request.digest, start_seconds=times[first.index + first.follows], end_seconds=times[first.index + 1]
    )
    reply = pb.FindContinuationResponse(starts_on=frame, matches_opening=first.opens)
    last = find_copy(video, range(count), take, len(probe(take).frame_times) - 1, first.index + 1, checkpoint)
    if last and last.index > first.index and not last.follows:
        reply.resume_seconds = times[last.index]
    return reply


def join_continuations(spans: Sequence[Span], checkpoint: Checkpoint) -> tuple[list[Span], list[str]]:
    """Return the spans with each continuation joined on its frame, and a note on each."""
    joined, notes = [spans[0]], []
    for number, span in enumerate(spans[1:], 2):
        before = joined[-1]
        if span.path != before.path and span.end > span.start + 1 / span.video.rate and before.end > before.start:
            if before.continues_previous and _ends_on(before, span):
                joined[-1] = replace(before, end=before.end - 1 / before.video.rate)
                notes.append(f"Clip {number - 1} ends on the first frame of clip {number}, so its repeat is dropped.")
            elif not span.start and not span.continues_previous and (end := _continued_at(before, span, checkpoint)):
                joined[-1] = replace(before, end=end)
                span = replace(span, start=1 / span.video.rate, continues_previous=True, repeats_keyframe=True)
                notes.append(
                    f"Clip {number} starts on a frame of clip {number - 1}, so it is joined there, at "
                    f"{float(end):.2f} s of that clip's source, with the repeated frame dropped."
                )
        joined.append(span)
    return joined, notes


def with_stretching(spans: Sequence[Span]) -> list[Span]:
    """Mark the continuations whose generator stretched its keyframe to another shape, where others pad it."""
    marked = [spans[0]]
    for before, span in pairwise(spans):
        stretched = span.continues_previous and _is_stretched(before.path, before.last, span.path)
        marked.append(replace(span, stretched=stretched))
    return marked


@lru_cache(maxsize=256)
def _is_stretched(video: Path, index: int, take: Path) -> bool:
    match = find_copy(video, range(index, index + 1), take, 0, index)
    return bool(match and match.stretched)


def _continued_at(before: Span, span: Span, checkpoint: Checkpoint) -> Fraction | None:
    video = before.video
    first = before.first if before.reaches_end else max(video.index_at(float(before.end - NEAR_SECONDS)), before.first)
    among = range(first, video.index_at(float(before.end + NEAR_SECONDS)) + 1)
    match = find_copy(before.path, among, span.path, 0, before.last, checkpoint)
    if not match or match.follows:
        return None
    end = (round(video.frame_times[match.index] * video.rate) + 1) / video.rate
    if match.index == among[-1] > before.last or match.index == among[0] < before.last:
        return None  # the best match may lie beyond the frames searched, or the two are takes from one first frame
    return end if end - before.start > NEAR_SECONDS or match.index == before.last else None


def _ends_on(before: Span, span: Span) -> bool:
    if not before.reaches_end or before.last <= before.first:
        return False
    among = range(max(span.first - 1, 0), span.first + 1)
    match = find_copy(span.path, among, before.path, before.last, span.first)
    return bool(match and match.index == span.first)
