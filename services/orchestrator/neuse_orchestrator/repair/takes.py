"""Finds the part of another take that shows what a video lacks, and the place where it joins best."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from neuse.v1.checker_pb2 import Rating
from neuse.v1.editor_pb2 import Join, MeasureSeamsRequest
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Round
from neuse_common.timeline import excerpt, join_scores, length
from neuse_orchestrator.repair.cut_points import SETTLED_SECONDS, CutPoints, flips
from neuse_orchestrator.repair.state import RepairState, merit

SHORTEST_PART_SECONDS = 1.0  # anything shorter reads as a flash
EQUAL_MERIT = 0.1
EQUAL_APPEAL = 0.15
MAX_SEAMS_MEASURED = 24
TIMING_STEPS, TIMING_STEP_SECONDS = 3, 0.25


@dataclass(frozen=True)
class Splice:
    head: list[Clip]
    part: list[Clip]
    tail: list[Clip]

    @property
    def clips(self) -> list[Clip]:
        return [*self.head, *self.part, *self.tail]


async def fit_all_takes(state: RepairState, done: Round) -> list[Clip]:
    """Improve the best video with the round's take, then with earlier takes that may fit only now."""
    if not state.drafts:
        return excerpt([done.footage], 0, state.max_length)
    clips = list(state.outcome.after.clips)
    cuts = None if state.forced_cut is None or clips != list(state.drafts[0].clips) else [state.forced_cut]
    splice = await fit_take(state, clips, done.footage, cuts)
    _note_in_plan(done, splice, length(clips))
    takes = [earlier.footage for earlier in state.outcome.rounds if earlier.HasField("footage")]
    improved = len(takes) > 1 and await state.improves(splice.clips, clips)
    while improved and (await state.judge.rate([splice.clips]))[0].probability < state.judge.threshold:
        others = [await fit_take(state, splice.clips, take) for take in takes]
        best = others[best_rated(await state.judge.rate([other.clips for other in others]), state.judge.threshold)[0]]
        if improved := await state.improves(best.clips, splice.clips):
            splice = best
    return splice.clips


async def fit_take(state: RepairState, video: list[Clip], take: Clip, cuts: Sequence[float] | None = None) -> Splice:
    """Return the splice that best meets the formula, among equals the most watchable, and then the smoothest."""
    old, new = (CutPoints(join_scores(clips, state.judge.sources)) for clips in (video, [take]))
    if cuts is None:
        earliest = state.forced_cut or 0
        cuts = [cut for cut in old.ends() if cut >= earliest and not 0 < cut < SHORTEST_PART_SECONDS]
        cuts = cuts or [earliest]
    splices = list(_splices(video, old, take, new, cuts, state.max_length))
    if not splices:
        return Splice(video, [], [])
    ratings = await state.judge.rate([splice.clips for splice in splices])
    equals = await _best_timed(state, [splices[index] for index in best_rated(ratings, state.judge.threshold)])
    appealing = sorted(((_appeal(state, splice), splice) for splice in equals), key=lambda pair: -pair[0])
    finalists = [splice for appeal, splice in appealing if appeal >= appealing[0][0] - EQUAL_APPEAL]
    return await _smoothest(state, finalists[:MAX_SEAMS_MEASURED])


def best_rated(ratings: Sequence[Rating], threshold: float) -> list[int]:
    """Return the indices of the ratings that are as good as the best, within the scorer's noise."""
    passing = [index for index, rating in enumerate(ratings) if rating.probability >= threshold]
    pool = passing or range(len(ratings))
    floor = max(merit(ratings[index]) for index in pool) - EQUAL_MERIT
    return [index for index in pool if merit(ratings[index]) >= floor]


def _splices(
    video: list[Clip], old: CutPoints, take: Clip, new: CutPoints, cuts: Sequence[float], max_length: float
) -> Iterator[Splice]:
    resumes = [time for time in _spread(old.changes) if old.duration - time >= SHORTEST_PART_SECONDS]
    stops, starts = _spread(new.before_changes), new.starts()
    for cut in cuts:
        head = excerpt(video, 0, cut)
        for resume in (old.duration, *(time for time in resumes if time >= cut and old.can_start(time))):
            tail = excerpt(video, resume)
            if len(video) > 1 and any(length([clip]) < SHORTEST_PART_SECONDS for clip in head[1:][-1:] + tail[:1]):
                continue  # this would leave a flash of an earlier repair
            room = max_length - cut - length(tail)
            for start in starts:
                # Besides the take's own changes, try the end that keeps the video's length, and so its timing.
                ends = {min(end, start + room, new.duration) for end in (*stops, new.duration, start + resume - cut)}
                for end in sorted(filter(new.can_end, ends)):
                    if end - start >= min(SHORTEST_PART_SECONDS, new.duration):
                        yield Splice(head, excerpt([take], start, end), tail)


async def _best_timed(state: RepairState, splices: list[Splice]) -> list[Splice]:
    """Return the splices that would go on passing longest if everything in them came earlier.

    Time windows give way at their edges. A search through thousands of splices would otherwise find one that uses all
    of that slack, and pass a dog that appears a third of the way in as appearing in the second half.
    """
    for steps in range(1, TIMING_STEPS + 1):
        ratings = await state.judge.rate([_hastened(splice.clips, steps) for splice in splices])
        passing = [
            each for each, rating in zip(splices, ratings, strict=True) if rating.probability >= state.judge.threshold
        ]
        if not passing:
            break
        splices = passing
    return splices


def _hastened(clips: list[Clip], steps: int) -> list[Clip]:
    """Drop the opening and hold the ending, so that the length stays."""
    ending = excerpt(clips, length(clips) - TIMING_STEP_SECONDS)
    return excerpt(clips, steps * TIMING_STEP_SECONDS) + ending * steps


def _appeal(state: RepairState, splice: Splice) -> float:
    """Rate how a splice will look to its owner, the formula aside."""
    first_video = state.drafts[0].clips
    full_length = length(first_video)
    own = length(clip for clip in splice.clips if clip.digest == first_video[0].digest)
    return (
        own / full_length
        - 1.5 * abs(length(splice.clips) - full_length) / full_length
        + min(length(splice.part) / SETTLED_SECONDS, 1)
        + _margins(state, splice) / SETTLED_SECONDS / 2
        - 0.2 * bool(splice.tail)
    )


def _margins(state: RepairState, splice: Splice) -> float:
    """Return the seconds of the part before its first change and after its last, as far as they are of use.

    An event should be seen to happen and to have happened, not be cut to or cut away from.
    """
    scores = join_scores([*splice.head, *splice.part], state.judge.sources)
    start, end = length(splice.head), scores.duration_seconds
    changes = [time for time, _ in flips(scores, max(bisect_right(scores.times, start - 1e-3) - 1, 0))]
    run_up, run_out = (changes[0] - start, end - changes[-1]) if changes else (end - start, end - start)
    return min(run_up, SETTLED_SECONDS) * bool(splice.head) + min(run_out, SETTLED_SECONDS)


async def _smoothest(state: RepairState, splices: list[Splice]) -> Splice:
    if len(splices) == 1:
        return splices[0]
    joins = [[Join(before=before, after=after) for before, after in pairwise(splice.clips)] for splice in splices]
    request = MeasureSeamsRequest(joins=[join for each in joins for join in each])
    seams = iter((await state.ports.measure_seams(request)).seams)
    roughness = [
        sum(seam.colour_jump + seam.motion_jump for _, seam in zip(each, seams, strict=False)) for each in joins
    ]
    return splices[roughness.index(min(roughness))]


def _spread(times: list[float]) -> list[float]:
    """Return the first, the middle and the last."""
    return sorted({times[0], times[len(times) // 2], times[-1]}) if times else []


def _note_in_plan(done: Round, splice: Splice, video_end: float) -> None:
    repair = done.plan.repair
    repair.cut_seconds = length(splice.head)
    repair.segment_seconds = repair.used_seconds = length(splice.part)
    if splice.tail:
        repair.resume_seconds = video_end - length(splice.tail)
    done.plan.head.extend(splice.head)
    done.plan.tail.extend(splice.tail)
