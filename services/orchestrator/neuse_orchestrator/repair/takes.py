"""Finds the part of another take that shows what a video lacks, and the place where it joins best."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from neuse.v1.checker_pb2 import Rating
from neuse.v1.editor_pb2 import Join, MeasureSeamsRequest
from neuse.v1.media_pb2 import Clip, Scores
from neuse.v1.orchestrator_pb2 import Round
from neuse_common.timeline import excerpt, join_scores, length
from neuse_orchestrator.repair.workbench import MEANINGFUL_GAIN, Workbench, merit

Item = TypeVar("Item")

SHORTEST_PART_SECONDS = 1.0  # anything shorter reads as a flash
SETTLED_SECONDS = 2.0  # how long a viewer needs to take in a shot, or the run-up to an event
GRID_SECONDS = 0.5
MAX_GRID_POINTS = 16
MAX_CHANGES = 6
EQUAL_MERIT = 0.1
EQUAL_APPEAL = 0.15
MAX_SEAMS_MEASURED = 24


@dataclass(frozen=True)
class Splice:
    head: list[Clip]
    part: list[Clip]
    tail: list[Clip]

    @property
    def clips(self) -> list[Clip]:
        return [*self.head, *self.part, *self.tail]


async def fit_all_takes(bench: Workbench, done: Round) -> list[Clip]:
    """Improve the best video with the round's take, then with earlier takes that may fit only now."""
    if not bench.drafts:
        return excerpt([done.footage], 0, bench.max_length)
    clips = list(bench.outcome.after.clips)
    cuts = None if bench.forced_cut is None or clips != list(bench.drafts[0].clips) else [bench.forced_cut]
    splice = await fit_take(bench, clips, done.footage, cuts)
    _note_in_plan(done, splice, length(clips))
    (rating,) = await bench.rate([splice.clips])
    takes = [earlier.footage for earlier in bench.outcome.rounds if earlier.HasField("footage")]
    improved = len(takes) > 1 and merit(rating) > merit((await bench.rate([clips]))[0]) + MEANINGFUL_GAIN
    while improved and rating.probability < bench.threshold:
        others = [await fit_take(bench, splice.clips, take) for take in takes]
        ratings = await bench.rate([other.clips for other in others])
        best = best_rated(ratings, bench.threshold)[0]
        if improved := merit(ratings[best]) > merit(rating) + MEANINGFUL_GAIN:
            splice, rating = others[best], ratings[best]
    return splice.clips


async def fit_take(bench: Workbench, video: list[Clip], take: Clip, cuts: Sequence[float] | None = None) -> Splice:
    """Return the splice that best meets the formula, among equals the most watchable, and then the smoothest."""
    video_scores, take_scores = join_scores(video, bench.sources), join_scores([take], bench.sources)
    if cuts is None:
        earliest = bench.forced_cut or 0
        cuts = [cut for cut in moments(video_scores) if cut >= earliest and not 0 < cut < SHORTEST_PART_SECONDS]
        cuts = cuts or [earliest]
    splices = list(_splices(video, video_scores, take, take_scores, cuts, bench.max_length))
    if not splices:
        return Splice(video, [], [])
    ratings = await bench.rate([splice.clips for splice in splices])
    equals = [splices[index] for index in best_rated(ratings, bench.threshold)]
    appealing = sorted(((_appeal(bench, splice), splice) for splice in equals), key=lambda pair: -pair[0])
    finalists = [splice for appeal, splice in appealing if appeal >= appealing[0][0] - EQUAL_APPEAL]
    return await _smoothest(bench, finalists[:MAX_SEAMS_MEASURED])


def best_rated(ratings: Sequence[Rating], threshold: float) -> list[int]:
    """Return the indices of the ratings that are as good as the best, within the scorer's noise."""
    passing = [index for index, rating in enumerate(ratings) if rating.probability >= threshold]
    pool = passing or range(len(ratings))
    floor = max(merit(ratings[index]) for index in pool) - EQUAL_MERIT
    return [index for index in pool if merit(ratings[index]) >= floor]


def moments(scores: Scores) -> list[float]:
    """Return a bounded number of places worth cutting at: both ends, a grid, and wherever an answer changes."""
    duration = scores.duration_seconds
    step = GRID_SECONDS * math.ceil(duration / GRID_SECONDS / MAX_GRID_POINTS)
    changes = _changes(scores)
    run_ups = [max(change - SETTLED_SECONDS, 0) for change in changes] if step > GRID_SECONDS else []
    return sorted({*(step * index for index in range(math.ceil(duration / step))), *changes, *run_ups, duration})


def _splices(
    video: list[Clip], video_scores: Scores, take: Clip, take_scores: Scores, cuts: Sequence[float], max_length: float
) -> Iterator[Splice]:
    video_end, take_end = video_scores.duration_seconds, take_scores.duration_seconds
    resumes = [time for time in _spread(_changes(video_scores), 3) if video_end - time >= SHORTEST_PART_SECONDS]
    stops = _spread(_changes(take_scores), 3)
    starts = moments(take_scores)
    for cut in cuts:
        head = excerpt(video, 0, cut)
        for resume in (video_end, *(time for time in resumes if time >= cut)):
            tail = excerpt(video, resume)
            room = max_length - cut - length(tail)
            for start in starts:
                # Besides the take's own changes, try the end that keeps the video's length, and so its timing.
                ends = {min(end, start + room, take_end) for end in (*stops, take_end, start + resume - cut)}
                for end in sorted(ends):
                    if end - start >= min(SHORTEST_PART_SECONDS, take_end):
                        yield Splice(head, excerpt([take], start, end), tail)


def _appeal(bench: Workbench, splice: Splice) -> float:
    """Rate how a splice will look to its owner, the formula aside."""
    first_video = bench.drafts[0].clips
    full_length = length(first_video)
    own = length(clip for clip in splice.clips if clip.digest == first_video[0].digest)
    return (
        own / full_length
        - 1.5 * abs(length(splice.clips) - full_length) / full_length
        + min(length(splice.part) / SETTLED_SECONDS, 1)
        + _margins(bench, splice) / SETTLED_SECONDS / 2
        - 0.2 * bool(splice.tail)
    )


def _margins(bench: Workbench, splice: Splice) -> float:
    """Return the seconds of the part before its first change and after its last, as far as they are of use.

    An event should be seen to happen and to have happened, not be cut to or cut away from.
    """
    scores = join_scores([*splice.head, *splice.part], bench.sources)
    start, end = length(splice.head), scores.duration_seconds
    changes = [time for time, _ in _flips(scores, max(bisect_right(scores.times, start - 1e-3) - 1, 0))]
    run_up, run_out = (changes[0] - start, end - changes[-1]) if changes else (end - start, end - start)
    return min(run_up, SETTLED_SECONDS) * bool(splice.head) + min(run_out, SETTLED_SECONDS)


async def _smoothest(bench: Workbench, splices: list[Splice]) -> Splice:
    if len(splices) == 1:
        return splices[0]
    joins = [[Join(before=before, after=after) for before, after in pairwise(splice.clips)] for splice in splices]
    request = MeasureSeamsRequest(joins=[join for each in joins for join in each])
    seams = iter((await bench.ports.measure_seams(request)).seams)
    roughness = [
        sum(seam.colour_jump + seam.motion_jump for _, seam in zip(each, seams, strict=False)) for each in joins
    ]
    return splices[roughness.index(min(roughness))]


def _flips(scores: Scores, first: int = 0) -> Iterator[tuple[float, float]]:
    """Yield (time, size) wherever a confidence crosses one half, from sample `first` on."""
    for index in range(first + 1, len(scores.times)):
        pairs = ((track.confidences[index - 1], track.confidences[index]) for track in scores.tracks)
        sizes = [abs(now - before) for before, now in pairs if (before > 0.5) != (now > 0.5)]
        if sizes:
            yield scores.times[index], max(sizes)


def _changes(scores: Scores) -> list[float]:
    return sorted(time for time, _ in sorted(_flips(scores), key=lambda flip: -flip[1])[:MAX_CHANGES])


def _spread(items: list[Item], count: int) -> list[Item]:
    if len(items) <= count:
        return items
    return [items[round(index * (len(items) - 1) / (count - 1))] for index in range(count)]


def _note_in_plan(done: Round, splice: Splice, video_end: float) -> None:
    repair = done.plan.repair
    repair.cut_seconds = length(splice.head)
    repair.segment_seconds = repair.used_seconds = length(splice.part)
    if splice.tail:
        repair.resume_seconds = video_end - length(splice.tail)
    done.plan.head.extend(splice.head)
    done.plan.tail.extend(splice.tail)
