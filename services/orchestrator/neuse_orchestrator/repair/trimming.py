"""The repair that needs no new footage: leaving out a video's opening, its ending or stretches of its middle."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from neuse.v1.checker_pb2 import PROBLEM_KIND_SHOULD_BE_ABSENT
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Draft
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair.cut_points import ONSET_SECONDS, SHORTEST_PART_SECONDS, CutPoints
from neuse_orchestrator.repair.ranking import timing_margins
from neuse_orchestrator.repair.state import LEAST_KEPT_SHARE, RepairState

MAX_TRIED = 12  # of each kind: with a join and without


async def satisfying_trim(state: RepairState, draft: Draft) -> list[Clip] | None:
    """Return the trim of a draft that is satisfied and leaves out the least, if there is one."""
    shortest = max(LEAST_KEPT_SHARE * min(length(draft.clips), state.max_length), SHORTEST_PART_SECONDS)
    edits = [
        clips
        for kept in dict.fromkeys(_stretches(state, draft))
        if shortest <= length(clips := [clip for each in kept for clip in excerpt(draft.clips, *each)])
        and length(clips) <= state.max_length
    ]
    if not edits:
        return None
    ratings = await state.judge.rate(edits)
    edits = [clips for clips, rating in zip(edits, ratings, strict=True) if rating.probability >= state.judge.threshold]
    margins = await timing_margins(state.judge, edits)
    ranked = sorted(zip(margins, edits, strict=True), key=lambda pair: (-pair[0], -length(pair[1])))
    edits = [clips for margin, clips in ranked if margin]
    joined = [clips for clips in edits if len(clips) > len(draft.clips)][:MAX_TRIED]
    plain = [clips for clips in edits if len(clips) <= len(draft.clips)][:MAX_TRIED]
    for clips in (clips for clips in edits if clips in joined or clips in plain):
        if not await state.continuity.flaws(clips) and (await state.judge.draft(clips)).verdict.satisfied:
            return clips
    return None


def _stretches(state: RepairState, draft: Draft) -> Iterator[tuple[tuple[float, float], ...]]:
    """Yield ways to trim, each as the stretches that stay. All that comes before the user's cut does."""
    points, fixed = CutPoints(draft.scores), state.forced_cut or 0
    ends = [end for end in {*points.ends(), min(state.max_length, points.duration)} if end >= fixed]
    for start, end in product([0] if fixed else points.starts(), sorted(ends)):
        if start < end and (start, end) != (0, points.duration):
            yield ((start, end),)

    faults = [each for each in draft.verdict.problems if each.kind == PROBLEM_KIND_SHOULD_BE_ABSENT]
    all_faults = sorted((each.start_seconds - ONSET_SECONDS, each.end_seconds) for each in faults)
    gaps = [[gap] for gap in product(points.before_changes, points.changes) if gap[0] < gap[1]]
    for left_out in [*gaps, all_faults]:
        edges = [0.0, *(time for gap in left_out for time in gap), points.duration]
        kept = tuple(each for each in zip(edges[::2], edges[1::2], strict=True) if each[0] < each[1])
        if len(kept) > 1 and edges[1] >= fixed and all(end - start >= SHORTEST_PART_SECONDS for start, end in kept):
            yield kept
