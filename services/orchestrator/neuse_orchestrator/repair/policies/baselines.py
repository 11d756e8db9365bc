"""The policies that the default is measured against: the paper's own, re-rolling, and one event at a time."""

from __future__ import annotations

from collections.abc import Sequence

from neuse.v1.checker_pb2 import Demand, ParseRequest, Repair, Step
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Plan, Round
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair.budget import affordable_offers
from neuse_orchestrator.repair.cut_points import SHORTEST_PART_SECONDS
from neuse_orchestrator.repair.splicing import fit_take
from neuse_orchestrator.repair.state import RepairState, Stop

USUAL_CLIP_SECONDS = 5.0


class _Appending:
    """Puts the new footage after the plan's head, whole."""

    async def assemble(self, state: RepairState, done: Round) -> list[Clip]:
        head = list(done.plan.head)
        if state.generator.supplies_takes and head:
            return (await fit_take(state, head, done.footage, cuts=[length(head)])).clips
        return excerpt([*head, done.footage], 0, state.max_length)


class BestOfN(_Appending):
    """Generate the whole prompt again and again."""

    async def plan(self, state: RepairState) -> Plan:
        return await _restart(state)


class Paper(_Appending):
    """Cut the latest video at the frame of equation 6, and ask for the weakest proposition of equation 5."""

    async def plan(self, state: RepairState) -> Plan:
        if not state.drafts:
            return await _restart(state)
        latest = state.drafts[-1]
        verdict = latest.verdict if state.work.check.paper else await state.judge.verify(latest.scores, paper=True)
        if verdict.satisfied:  # the paper's laxer model sees no fault, so the default one has to name it
            verdict = latest.verdict
        cut = verdict.cut_seconds
        if state.forced_cut is not None:
            cut = state.forced_cut if len(state.drafts) == 1 else max(cut, state.forced_cut)
        head = excerpt(latest.clips, 0, cut) if state.generator.image_to_video or state.generator.supplies_takes else []
        plan = _append(state, head, [Step(demands=[Demand(proposition=verdict.weakest)])])
        plan.problem = verdict.summary
        return plan


class StepByStep(_Appending):
    """Generate one clip for each step, each from the last frame of the one before, with no diagnosis."""

    async def plan(self, state: RepairState) -> Plan:
        steps = await _all_steps(state)
        made = sum(done.HasField("draft") and not done.draft.flaws for done in state.outcome.rounds)
        if made >= len(steps):
            raise Stop("Every step has been generated.")
        return _append(state, list(state.drafts[-1].clips) if made else [], [steps[made]])


async def _all_steps(state: RepairState) -> Sequence[Step]:
    return (await state.ports.parse(ParseRequest(spec=state.spec, paper=state.work.check.paper))).steps


async def _restart(state: RepairState) -> Plan:
    plan = _append(state, [], await _all_steps(state))
    plan.prompt, plan.problem = state.work.goal.prompt, state.outcome.after.verdict.summary
    return plan


def _append(state: RepairState, head: list[Clip], steps: Sequence[Step]) -> Plan:
    cut = length(head)
    if head and state.max_length - cut < SHORTEST_PART_SECONDS:
        raise Stop("--max-length leaves no room for more footage.")
    seconds = 0.0
    if not state.generator.supplies_takes:
        wanted = length(state.drafts[0].clips) if state.drafts else USUAL_CLIP_SECONDS
        seconds = min((offer.seconds for offer in affordable_offers(state)), key=lambda offer: abs(offer - wanted))
    used = min(seconds, state.max_length - cut)
    return Plan(head=head, repair=Repair(cut_seconds=cut, segment_seconds=seconds, used_seconds=used, steps=steps))
