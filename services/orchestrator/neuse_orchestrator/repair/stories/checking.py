"""Checking the footage of one part of a story against that part's own formulas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from neuse.v1.checker_pb2 import ListRepairsRequest, ParseRequest
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Draft, Plan, Translation
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair.judge import Judge
from neuse_orchestrator.repair.state import RepairState
from neuse_orchestrator.repair.stories.parts import CLOSE_SECONDS, Beat, Part


@dataclass(frozen=True)
class CheckedClip:
    """Footage for one part, cut to its length."""

    clip: Clip
    check: Draft | None  # of its weakest beat; None if it has nothing to check
    flaws: Sequence[str]  # where it continues a shot

    @property
    def passes(self) -> bool:
        return not self.flaws and (self.check is None or self.check.verdict.satisfied)

    @property
    def unsure(self) -> bool:
        return not self.flaws and self.check is not None and self.check.verdict.unsure

    @property
    def problem(self) -> str:
        return " ".join(self.flaws) or (self.check.verdict.summary if self.check else "")

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """A sort key, higher for better clips. Clips that pass are not ordered by probability."""
        return self.passes, not self.flaws, self.check.verdict.probability if self.check and not self.passes else 0


async def best_cut(state: RepairState, part: Part, plan: Plan, footage: Clip, earlier: Sequence[Clip]) -> CheckedClip:
    """Cut footage to its part's length, and check it.

    The opening is kept, or the ending if that checks better and the clip does not have to start on a given frame.
    `earlier` holds the pieces of the same beat that come before it.
    """
    options, spare = state.work.repair, length([footage]) - part.used_seconds
    starts_on_image = plan.part == 1 and options.HasField("image")
    ends_on_image = plan.part == plan.part_count and options.HasField("last_image")
    clips = [footage] if ends_on_image else excerpt([footage], 0, part.used_seconds)
    if spare > CLOSE_SECONDS and not plan.head and not starts_on_image:
        clips += excerpt([footage], spare)
    checked = []
    for clip in clips:
        clip.continues_previous = footage.continues_previous
        flaws = await state.continuity.flaws([*plan.head, clip]) if plan.head else []
        own = [flaw.sentence for flaw in flaws if flaw.seconds > length(plan.head) - CLOSE_SECONDS]
        checked.append(CheckedClip(clip, await _weakest_check(state, part, [*earlier, clip]), own))
    return max(checked, key=lambda each: each.rank)


async def prompt_for_the_rest(state: RepairState, part: Part, earlier: Sequence[Clip]) -> str:
    """Return a prompt for what the earlier pieces of a long beat have not shown."""
    (beat,) = part.beats
    if beat.spec and not (check := await _check(state, beat, earlier)).verdict.satisfied:
        request = ListRepairsRequest(
            spec=beat.spec, scores=check.scores, segment_seconds=[part.seconds], cut_seconds=length(earlier)
        )
        for repair in (await state.ports.list_repairs(request)).repairs:
            if repair.steps:
                return await state.ports.continuation(state.work.goal, repair)
    return part.prompt


async def _weakest_check(state: RepairState, part: Part, clips: Sequence[Clip]) -> Draft | None:
    checks = []
    for beat, start, end in part.spans():
        if beat.spec and part.last_piece:
            own = excerpt(clips, start, end)
            checks.append(await _check(state, beat, own if own and len(part.beats) > 1 else clips))
    return min(checks, key=lambda check: (check.verdict.satisfied, check.verdict.probability), default=None)


async def _check(state: RepairState, beat: Beat, clips: Sequence[Clip]) -> Draft:
    propositions = (await state.ports.parse(ParseRequest(spec=beat.spec))).propositions
    judge = Judge(state.work, state.ports, Translation(spec=beat.spec, propositions=propositions))
    if set(propositions) <= set(state.outcome.translation.propositions):
        judge.sources = state.judge.sources
    for clip in clips:
        await judge.score(clip.digest)
    return await judge.draft(clips)
