"""Joins a continuation to the video, and trims off any fault at the continuation's end."""

from __future__ import annotations

from neuse.v1.media_pb2 import Clip
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair.cut_points import SHORTEST_PART_SECONDS, CutPoints
from neuse_orchestrator.repair.state import RepairState


async def extend(state: RepairState, head: list[Clip], footage: Clip, tail: list[Clip]) -> list[Clip]:
    """Return the edit list to check next: the longest that passes, and otherwise the whole."""
    whole = excerpt([*head, footage, *tail], 0, state.max_length)  # only the footage's last frame matches the tail
    flaws = await state.continuity.flaws(whole)
    usable = min([flaw.seconds - length(head) for flaw in flaws] + [length([footage])])
    ends = [end - footage.start_seconds for end in CutPoints(state.judge.sources[footage.digest]).ends()]
    lengths = sorted({end for end in [*ends, usable] if SHORTEST_PART_SECONDS <= end <= usable}, reverse=True)
    shorter = [excerpt([*head, footage], 0, min(length(head) + seconds, state.max_length)) for seconds in lengths]
    edits = [whole] * (not flaws) + [edit for edit in shorter if not state.drops_most(length(edit))]
    if not edits:
        return whole
    for edit, rating in zip(edits, await state.judge.rate(edits), strict=True):
        if rating.probability >= state.judge.threshold:
            return edit
    if flaws:
        await state.add_draft(edits[0])  # the next plan can build on the footage before the flaw
    return whole
