"""The default policy: of all cuts in all drafts so far, take the one with the best chance per billed second."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from neuse.v1.checker_pb2 import ListRepairsRequest, Repair
from neuse.v1.generator_pb2 import Offer
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Draft, Plan, Round
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair.budget import affordable_offers, generations_left
from neuse_orchestrator.repair.extending import extend
from neuse_orchestrator.repair.policies.baselines import USUAL_CLIP_SECONDS
from neuse_orchestrator.repair.state import RepairState, Stop

STEP_CHANCE = 0.6  # that a generator shows the next requested event; published figures lie between 0.4 and 0.7
SECONDS_PER_STEP = 1.25
# Kept footage that passes only narrowly may be wrong, and a false "satisfied" is worse than a failure. So a plan's
# value falls steeply once the confidence in what it keeps is below SURE: to a sixth at the default threshold.
SURE, DOUBT_EXPONENT = 0.7, 12
EQUAL_WITHIN = 0.97  # plans this close in value count as equal


@dataclass(frozen=True)
class _Candidate:
    draft: Draft
    repair: Repair

    @property
    def head(self) -> list[Clip]:
        return excerpt(self.draft.clips, 0, self.repair.cut_seconds)

    @property
    def tail(self) -> list[Clip]:
        return excerpt(self.draft.clips, self.repair.resume_seconds) if self.repair.HasField("resume_seconds") else []

    @property
    def seconds(self) -> float:
        return self.repair.cut_seconds + self.repair.used_seconds + length(self.tail)


class Planned:
    async def plan(self, state: RepairState) -> Plan:
        if state.generator.supplies_takes:  # only in a preview: a job chooses its cut once it has seen the takes
            verdict = state.outcome.after.verdict
            cut = verdict.cut_seconds if state.forced_cut is None else state.forced_cut
            return Plan(problem=verdict.summary, repair=Repair(cut_seconds=cut))

        offers = affordable_offers(state)
        candidates = [found for draft in state.drafts or [Draft()] for found in await _list(state, draft, offers)]
        if not candidates:
            raise Stop("No repair can satisfy the formula within --cut, --max-length and the generator's lengths.")
        candidates = [candidate for candidate in candidates if not state.drops_most(candidate.seconds)]
        if not candidates:
            raise Stop(
                "Every repair that this generator can make would drop most of the video. Use one that can end on a "
                "given frame, or say with --cut how much is to stay."
            )
        values = [_value(state, candidate, offers) for candidate in candidates]
        floor = max(values) * EQUAL_WITHIN
        equals = [candidate for candidate, value in zip(candidates, values, strict=True) if value >= floor]
        chosen = max(equals, key=lambda candidate: _preference(state, candidate))
        plan = Plan(problem=chosen.draft.verdict.summary, repair=chosen.repair, head=chosen.head, tail=chosen.tail)
        if not plan.head:
            plan.prompt = state.work.goal.prompt
        return plan

    async def assemble(self, state: RepairState, done: Round) -> list[Clip]:
        return await extend(state, list(done.plan.head), done.footage, list(done.plan.tail))


async def _list(state: RepairState, draft: Draft, offers: Sequence[Offer]) -> list[_Candidate]:
    """Return the repairs of one draft that the generator can make and that could pass."""
    is_first = draft is next(iter(state.drafts), None)
    request = ListRepairsRequest(
        spec=state.spec,
        scores=draft.scores if draft.clips else None,
        segment_seconds=[offer.seconds for offer in offers],
        max_length_seconds=state.work.repair.max_length_seconds,
        keep_ending=state.generator.last_frame and (state.forced_cut is None or not is_first),
        cut_seconds=state.forced_cut if is_first else None,
    )

    repairs = (await state.ports.list_repairs(request)).repairs
    restarts = [
        repair.steps
        for repair in repairs
        if repair.cut_seconds == 0
        and repair.probability >= state.judge.threshold
        and not state.drops_most(repair.used_seconds)
    ]

    def possible(repair: Repair) -> bool:
        keeps_only_filler = not repair.throughout and any(len(repair.steps) >= len(steps) for steps in restarts)
        if repair.cut_seconds > 0 and keeps_only_filler and state.forced_cut is None:
            return False
        if not draft.clips:  # a first clip is needed even if it cannot reach a late window
            return True
        if repair.probability < state.judge.threshold or repair.cut_seconds < (state.forced_cut or 0) - 0.05:
            return False
        if repair.HasField("resume_seconds"):
            return repair.cut_seconds > 0 and repair.used_seconds == repair.segment_seconds
        return repair.cut_seconds == 0 or state.generator.image_to_video

    return [_Candidate(draft, repair) for repair in repairs if possible(repair)]


def _value(state: RepairState, candidate: _Candidate, offers: Sequence[Offer]) -> float:
    """Return the chance of ending satisfied, per second that is expected to be billed on the way."""
    repair = candidate.repair
    steps = max(len(repair.steps), 1)
    chance, generations = _outlook(steps, generations_left(state))
    # Events need time to play out, and the result should not be much shorter than the video that it replaces.
    full_length = length(state.drafts[0].clips) if state.drafts else USUAL_CLIP_SECONDS
    shortfall = min(full_length, state.max_length) - repair.cut_seconds - length(candidate.tail)
    wanted = min(max(SECONDS_PER_STEP * (steps + 1), shortfall), offers[-1].seconds)
    roominess = min(repair.used_seconds / wanted, 1) ** 2
    trust = min(repair.probability / SURE, 1) ** DOUBT_EXPONENT
    return trust * chance * roominess / (generations * repair.segment_seconds)


@cache
def _outlook(steps: int, generations: int) -> tuple[float, float]:
    """Return the chance of showing `steps` events in time, and the generations used, if all progress is kept."""
    if steps == 0 or generations == 0:
        return float(steps == 0), 0.0
    chance, used = 0.0, 1.0
    for shown in range(steps + 1):
        likelihood = STEP_CHANCE**shown * (1 - STEP_CHANCE if shown < steps else 1)
        later_chance, later_used = _outlook(steps - shown, generations - 1)
        chance += likelihood * later_chance
        used += likelihood * later_used
    return chance, used


def _preference(state: RepairState, candidate: _Candidate) -> tuple[float, int, float]:
    """Among equal plans: more of the user's own video, then fewer seams, then the longer result."""
    kept = [*candidate.head, *candidate.tail]
    own = length(clip for clip in kept if clip.digest == state.work.video.digest)
    return round(own, 3), -len(kept), candidate.repair.cut_seconds + candidate.repair.used_seconds
