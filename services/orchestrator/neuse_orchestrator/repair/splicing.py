"""Finds the part of another take that shows what a video lacks, and a place where it joins unnoticed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from neuse.v1.checker_pb2 import ANSWER_UNSURE, Rating
from neuse.v1.editor_pb2 import FindMatchingFramesRequest
from neuse.v1.media_pb2 import Clip
from neuse_common.timeline import excerpt, join_scores, length
from neuse_orchestrator.repair.cut_points import SETTLED_SECONDS, SHORTEST_PART_SECONDS, CutPoints, flips
from neuse_orchestrator.repair.ranking import best_rated, merit, timing_margins
from neuse_orchestrator.repair.state import LEAST_KEPT_SHARE, MEANINGFUL_GAIN, RepairState

EQUAL_APPEAL = 0.15  # among splices this close in `_appeal`, the smoothest seam wins
JUDGED_AT_ONCE = 24
MAX_JUDGED = 96  # of the splices at matching frames, and as many of the others
MAX_MATCHES_PAIRED = 12  # for splices that enter the take at one match and leave it at another


@dataclass(frozen=True)
class Splice:
    head: list[Clip]
    part: list[Clip]
    tail: list[Clip]
    matched: bool = False  # it joins where the two videos look most alike

    @property
    def clips(self) -> list[Clip]:
        return [*self.head, *self.part, *self.tail]


async def fit_take(state: RepairState, video: list[Clip], take: Clip, cuts: Sequence[float] | None = None) -> Splice:
    """Return the believable splice that best meets the formula. If none is believable, return the best of the rest."""
    old, new = (CutPoints(join_scores(clips, state.judge.sources)) for clips in (video, [take]))
    matches = await _matching_times(state, video, take)
    if cuts is None:
        earliest = state.forced_cut or 0
        cuts = [cut for cut in old.ends() if _may_cut(cut, earliest)] or [earliest]
        entries = [(cut, start) for cut, start in matches if _may_cut(cut, earliest)]
    else:
        entries = [(cut, start) for cut in cuts for near, start in matches if abs(near - cut) < 0.25]
    splices = [
        *_on_grid(video, old, take, new, list(product(cuts, new.starts())), state.max_length),
        *_on_grid(video, old, take, new, entries, state.max_length, matched=True),
        *_between_matches(video, take, entries, matches),
    ]
    shortest = 0 if state.forced_cut is not None else LEAST_KEPT_SHARE * min(length(video), state.max_length)
    splices = [splice for splice in splices if shortest <= length(splice.clips) <= state.max_length + 1e-6]
    present, alone, *ratings = await state.judge.rate([video, [take], *(splice.clips for splice in splices)])

    def is_gain(splice: Splice, rating: Rating) -> bool:
        passes = rating.probability >= state.judge.threshold
        if not splice.head and not splice.tail:
            # Only a trimmed take that passes may replace the video. Trims of a doubtful one would pass by chance.
            return passes and state.judge.answer(alone.probability) != ANSWER_UNSURE
        return passes or merit(rating) > merit(present) + 2 * MEANINGFUL_GAIN

    gains = [index for index, rating in enumerate(ratings) if is_gain(splices[index], rating)]
    if not gains:
        return Splice(video, [], [])
    ranked = await _ranked(state, [splices[index] for index in gains], [ratings[index] for index in gains])
    return await _first_believable(state, ranked) or ranked[0][0]


async def promise_of(state: RepairState, video: list[Clip], takes: Sequence[Clip]) -> list[float]:
    """Return a rough merit for each take, from a few splices, to choose the takes that are worth a full search."""
    old = CutPoints(join_scores(video, state.judge.sources))
    cuts = [cut for cut in {*_spread(old.before_changes), old.duration} if cut >= (state.forced_cut or 0)]
    promises = []
    for take in takes:
        new = CutPoints(join_scores([take], state.judge.sources))
        parts = product({0, *_spread(new.changes)}, {new.duration, *_spread(new.before_changes)})
        edits = [
            [*excerpt(video, 0, cut), *excerpt([take], start, end), *tail]
            for cut, (start, end) in product(sorted(cuts), sorted(parts))
            if start < end
            for tail in ([], excerpt(video, cut))[: 1 + (cut < old.duration)]
        ]
        promises.append(max(map(merit, await state.judge.rate(edits))))
    return promises


def _may_cut(cut: float, earliest: float) -> bool:
    return cut >= earliest and not earliest == 0 < cut < SHORTEST_PART_SECONDS


async def _matching_times(state: RepairState, video: list[Clip], take: Clip) -> list[tuple[float, float]]:
    """Return the moments of the edit list and of the take that look most alike."""
    matches = []
    for number, clip in enumerate(video):
        request = FindMatchingFramesRequest(digest=clip.digest, take=take.digest)
        matches += [
            (length(video[:number]) + pair.video_seconds - clip.start_seconds, pair.take_seconds - take.start_seconds)
            for pair in (await state.ports.find_matching_frames(request)).pairs
            if clip.start_seconds < pair.video_seconds < clip.end_seconds
        ]
    return matches


def _on_grid(
    video: list[Clip],
    old: CutPoints,
    take: Clip,
    new: CutPoints,
    entries: Sequence[tuple[float, float]],
    max_length: float,
    matched: bool = False,
) -> Iterator[Splice]:
    """Yield the splices that go from each cut in the video to its start in the take."""
    resumes = [time for time in _spread(old.changes) if old.duration - time >= SHORTEST_PART_SECONDS]
    stops = _spread(new.before_changes)
    for cut, start in entries:
        if matched and not (old.can_end(cut) and new.can_start(start)):
            continue
        head = excerpt(video, 0, cut)
        for resume in (old.duration, *(time for time in resumes if time >= cut and old.can_start(time))):
            tail = excerpt(video, resume)
            if len(video) > 1 and any(length([clip]) < SHORTEST_PART_SECONDS for clip in head[1:][-1:] + tail[:1]):
                continue  # this would leave a flash of an earlier repair
            room = max_length - cut - length(tail)
            # Besides the take's own changes, try the end that keeps the video's length, and so its timing.
            ends = {min(end, start + room, new.duration) for end in (*stops, new.duration, start + resume - cut)}
            for end in sorted(filter(new.can_end, ends)):
                if end - start >= min(SHORTEST_PART_SECONDS, new.duration):
                    yield Splice(head, excerpt([take], start, end), tail, matched and not tail)


def _between_matches(
    video: list[Clip], take: Clip, entries: Sequence[tuple[float, float]], exits: Sequence[tuple[float, float]]
) -> Iterator[Splice]:
    """Yield the splices that replace a middle, with both joins at matching frames."""
    few = (each[:: len(each) // MAX_MATCHES_PAIRED + 1] for each in (entries, exits))
    for (cut, start), (resume, end) in product(*few):
        if cut <= resume and min(end - start, length(video) - resume) >= SHORTEST_PART_SECONDS:
            yield Splice(excerpt(video, 0, cut), excerpt([take], start, end), excerpt(video, resume), True)


async def _ranked(state: RepairState, splices: list[Splice], ratings: list[Rating]) -> list[list[Splice]]:
    """Return groups that meet the formula less and less well, each with the most watchable first."""
    threshold = state.judge.threshold
    best = best_rated(ratings, threshold)
    margins = dict(zip(best, await timing_margins(state.judge, [splices[index].clips for index in best]), strict=True))
    groups = [[index for index in best if margins[index] == each] for each in sorted(set(margins.values()))[::-1]]
    rest = [index for index in range(len(splices)) if index not in margins]
    groups.append([index for index in rest if ratings[index].probability >= threshold])
    if ratings[best[0]].probability >= threshold and (
        failing := [i for i in rest if ratings[i].probability < threshold]
    ):
        groups.append([failing[index] for index in best_rated([ratings[index] for index in failing], threshold)])
    return [sorted((splices[index] for index in group), key=lambda each: -_appeal(state, each)) for group in groups]


async def _first_believable(state: RepairState, groups: list[list[Splice]]) -> Splice | None:
    """Return the smoothest of the most watchable splices with no flaw, from the first group that has any."""
    left = dict.fromkeys((True, False), MAX_JUDGED)
    for group in groups:
        tried = []
        for splice in group:
            if left[splice.matched] or len(splice.clips) == 1:
                left[splice.matched] -= len(splice.clips) > 1
                tried.append(splice)
        for first in range(0, len(tried), JUDGED_AT_ONCE):
            batch = tried[first : first + JUDGED_AT_ONCE]
            seams = await state.continuity.seams([splice.clips for splice in batch])
            believable = [
                (_appeal(state, splice), sum(seam.colour_jump + seam.motion_jump for seam in own), splice)
                for splice, own in zip(batch, seams, strict=True)
                if not await state.continuity.flaws(splice.clips)
            ]
            if believable:
                finalists = [each for each in believable if each[0] >= believable[0][0] - EQUAL_APPEAL]
                return min(finalists, key=lambda each: each[1])[2]
    return None


def _appeal(state: RepairState, splice: Splice) -> float:
    """Rate a splice apart from the formula: it should keep the user's footage and length, and have no short part."""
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
    """Return the seconds of the take's part before its first change and after its last, each up to SETTLED_SECONDS.

    A viewer needs to see the run-up to an event and its result, so no cut should be right beside it.
    """
    scores = join_scores([*splice.head, *splice.part], state.judge.sources)
    start, end = length(splice.head), scores.duration_seconds
    changes = [time for time, _ in flips(scores, max(bisect_right(scores.times, start - 1e-3) - 1, 0))]
    run_up, run_out = (changes[0] - start, end - changes[-1]) if changes else (end - start, end - start)
    return min(run_up, SETTLED_SECONDS) * bool(splice.head) + min(run_out, SETTLED_SECONDS)


def _spread(times: list[float]) -> list[float]:
    """Return the first, the middle and the last."""
    return sorted({times[0], times[len(times) // 2], times[-1]}) if times else []
