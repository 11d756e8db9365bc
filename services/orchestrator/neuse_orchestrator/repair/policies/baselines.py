"""The policies that the default is measured against: the paper's own, re-rolling, and one event at a time."""

from __future__ import annotations

from collections.abc import Sequence

from neuse.v1.checker_pb2 import Demand, ParseRequest, Repair, Step
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Plan, Round
from neuse_common.timeline import excerpt, length
from neuse_orchestrator.repair.orders import affordable_offers
from neuse_orchestrator.repair.takes import SHORTEST_PART_SECONDS, fit_take
from neuse_orchestrator.repair.workbench import Stop, Workbench

USUAL_CLIP_SECONDS = 5.0


class _Appending:
    """Puts the new footage after the plan's head, whole."""

    async def assemble(self, bench: Workbench, done: Round) -> list[Clip]:
        head = list(done.plan.head)
        if bench.generator.supplies_takes and head:
            return (await fit_take(bench, head, done.footage, cuts=[length(head)])).clips
        return excerpt([*head, done.footage], 0, bench.max_length)


class BestOfN(_Appending):
    """Generate the whole prompt again and again."""

    async def plan(self, bench: Workbench) -> Plan:
        return await _restart(bench)


class Paper(_Appending):
    """Cut the latest video at the frame of equation 6, and ask for the weakest proposition of equation 5."""

    async def plan(self, bench: Workbench) -> Plan:
        if not bench.drafts:
            return await _restart(bench)
        latest = bench.drafts[-1]
        verdict = latest.verdict if bench.work.check.paper else await bench.verify(latest.scores, paper=True)
        if verdict.satisfied:  # the paper's laxer model sees no fault, so the default one has to name it
            verdict = latest.verdict
        cut = verdict.cut_seconds
        if bench.forced_cut is not None:
            cut = bench.forced_cut if len(bench.drafts) == 1 else max(cut, bench.forced_cut)
        head = excerpt(latest.clips, 0, cut) if bench.generator.image_to_video or bench.generator.supplies_takes else []
        plan = _append(bench, head, [Step(demands=[Demand(proposition=verdict.weakest)])])
        plan.problem = verdict.summary
        return plan


class StepByStep(_Appending):
    """Generate one clip for each step, each from the last frame of the one before, with no diagnosis."""

    async def plan(self, bench: Workbench) -> Plan:
        steps = await _all_steps(bench)
        made = sum(done.HasField("draft") for done in bench.outcome.rounds)
        if made >= len(steps):
            raise Stop("Every step has been generated.")
        return _append(bench, list(bench.drafts[-1].clips) if made else [], [steps[made]])


async def _all_steps(bench: Workbench) -> Sequence[Step]:
    return (await bench.ports.parse(ParseRequest(spec=bench.spec, paper=bench.work.check.paper))).steps


async def _restart(bench: Workbench) -> Plan:
    plan = _append(bench, [], await _all_steps(bench))
    plan.prompt, plan.problem = bench.work.goal.prompt, bench.outcome.after.verdict.summary
    return plan


def _append(bench: Workbench, head: list[Clip], steps: Sequence[Step]) -> Plan:
    cut = length(head)
    if head and bench.max_length - cut < SHORTEST_PART_SECONDS:
        raise Stop("--max-length leaves no room for more footage.")
    seconds = 0.0
    if not bench.generator.supplies_takes:
        wanted = length(bench.drafts[0].clips) if bench.drafts else USUAL_CLIP_SECONDS
        seconds = min((offer.seconds for offer in affordable_offers(bench)), key=lambda offer: abs(offer - wanted))
    used = min(seconds, bench.max_length - cut)
    return Plan(head=head, repair=Repair(cut_seconds=cut, segment_seconds=seconds, used_seconds=used, steps=steps))
