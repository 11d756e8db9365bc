"""The paper's loop: check, diagnose, cut, generate, check again. Every policy runs through it."""

from __future__ import annotations

from neuse.errors import Unavailable
from neuse.v1.orchestrator_pb2 import CheckResult, Outcome, Plan, Round, Work
from neuse_orchestrator.repair import budget, orders
from neuse_orchestrator.repair.policies import policy_for
from neuse_orchestrator.repair.ports import Ports
from neuse_orchestrator.repair.state import RepairState, Stop
from neuse_orchestrator.repair.validation import validate


async def repair(work: Work, ports: Ports) -> Outcome:
    """Repair until the video is satisfied or a limit is reached. The outcome holds the best video seen."""
    state = await RepairState.open(work, ports)
    await ports.record(state.outcome)
    try:
        while True:
            await run_round(state, await next_plan(state))
    except Stop as stop:
        state.outcome.stop_reason = str(stop)
    rounds = state.outcome.rounds
    if rounds and all(done.failure for done in rounds):
        raise Unavailable(rounds[-1].failure)
    return state.outcome


async def preview(work: Work, ports: Ports, by_hand: bool = False) -> CheckResult:
    """Diagnose, and with repair options or `by_hand` plan the first generation. Buys nothing."""
    await validate(Work(video=work.video, goal=work.goal, check=work.check) if by_hand else work, ports)
    state = await RepairState.open(work, ports, by_hand)
    result = CheckResult(translation=state.outcome.translation, draft=state.drafts[0] if state.drafts else None)
    if by_hand or work.HasField("repair"):
        try:
            result.plan.CopyFrom(await next_plan(state))
        except Stop as stop:
            result.stop_reason = str(stop)
    return result


async def next_plan(state: RepairState) -> Plan:
    if state.outcome.after.verdict.satisfied:
        raise Stop("The video is satisfied." if state.outcome.rounds else "The video needs no repair.")
    budget.stop_at_limit(state)
    plan = await policy_for(state.work).plan(state)
    if not state.by_hand:
        return await orders.complete(state, plan)
    plan.prompt = plan.prompt or await state.ports.continuation(state.work.goal, plan.repair)
    return plan


async def run_round(state: RepairState, plan: Plan) -> None:
    result = await state.ports.generate(len(state.outcome.rounds), await orders.order_for(state, plan), plan)
    done = state.add_round(Round(plan=plan, billed=result.billed, failure=result.failure.message))
    if result.HasField("footage"):
        done.footage.CopyFrom(result.footage)
    await state.ports.record(state.outcome)  # paid footage is on record before anything else can fail

    if result.HasField("footage"):
        await state.judge.score(done.footage.digest)
        edit = await policy_for(state.work).assemble(state, done)
        done.draft.CopyFrom(await state.add_draft(edit))
        await state.ports.record(state.outcome)
    elif not result.failure.worth_retrying:
        raise Unavailable(result.failure.message)
