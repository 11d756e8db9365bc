"""The paper's loop: check, diagnose, cut, generate, check again. Every policy runs through it."""

from __future__ import annotations

from neuse.errors import BadInput, Unavailable
from neuse.v1.orchestrator_pb2 import CheckResult, Outcome, Plan, Round, Work
from neuse_orchestrator.repair import budget, orders, preflight
from neuse_orchestrator.repair.policies import policy_for
from neuse_orchestrator.repair.ports import Ports
from neuse_orchestrator.repair.state import RepairState, Stop
from neuse_orchestrator.repair.stories.making import Story
from neuse_orchestrator.repair.takes import repair_from_takes
from neuse_orchestrator.repair.trimming import satisfying_trim
from neuse_orchestrator.repair.validation import validate


async def repair(work: Work, ports: Ports) -> Outcome:
    """Repair until the video is satisfied or a limit is reached. The outcome holds the best video seen."""
    state = await RepairState.open(work, ports)
    await _refuse_without_footage(state)
    await ports.record(state.outcome)
    if story := await Story.plan(state):
        return await story.make()
    try:
        if state.generator.supplies_takes and budget.policy_name(work) == "planned":
            await repair_from_takes(state)
        while True:
            await run_round(state, await next_plan(state))
    except Stop as stop:
        state.outcome.stop_reason = " ".join([str(stop), *state.set_aside])
    rounds = state.outcome.rounds
    if rounds and all(done.failure for done in rounds):
        raise Unavailable(rounds[-1].failure)
    return state.outcome


async def preview(work: Work, ports: Ports, by_hand: bool = False) -> CheckResult:
    """Diagnose, and with repair options or `by_hand` plan the first generation. Buys nothing."""
    await validate(Work(video=work.video, goal=work.goal, check=work.check) if by_hand else work, ports)
    state = await RepairState.open(work, ports, by_hand)
    if story := await Story.plan(state):
        return story.preview()
    result = CheckResult(translation=state.outcome.translation, draft=state.drafts[0] if state.drafts else None)
    if by_hand or work.HasField("repair"):
        await _refuse_without_footage(state)
        try:
            result.plan.CopyFrom(await (_plan_by_hand if by_hand else next_plan)(state))
        except Stop as stop:
            result.stop_reason = str(stop)
        if not by_hand:
            budget.add_estimate(state, result)
    if usage := state.judge.usage:  # a draft's scores are cut together from its sources', and carry none
        result.draft.scores.usage.extend(usage)
    return result


async def next_plan(state: RepairState) -> Plan:
    """Return the next generation, worded and priced, or raise Stop."""
    await _trim_if_enough(state)
    state.stop_if_satisfied()
    verdict = state.outcome.after.verdict
    if verdict.unsure and not state.work.repair.repair_unsure and not state.generator.supplies_takes:
        raise Stop(
            "neuse cannot tell whether the video is right, so it buys nothing more. Look at it and say what you see "
            "with --mark, or give --repair-unsure."
        )
    budget.stop_at_limit(state)

    async def priced_plan() -> Plan:
        return await orders.complete(state, await policy_for(state.work).plan(state))

    return await preflight.checked_plan(state, priced_plan)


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


async def _plan_by_hand(state: RepairState) -> Plan:
    """Plan a hand-off. It buys nothing, so it is planned even if neuse cannot tell, or if a trim would be enough."""
    if state.forced_cut is None:
        state.stop_if_satisfied()
    plan = await policy_for(state.work).plan(state)
    plan.prompt = plan.prompt or await state.ports.continuation(state.work.goal, plan.repair)
    return plan


async def _trim_if_enough(state: RepairState) -> None:
    """Add a trim that satisfies the formula, if there is one. Only `planned` trims; the others are baselines."""
    planned = budget.policy_name(state.work) == "planned"
    if planned and state.may_trim and (clips := await satisfying_trim(state, state.outcome.after)):
        await state.add_draft(clips)


async def _refuse_without_footage(state: RepairState) -> None:
    if state.generator.supplies_takes and not state.work.repair.takes:
        await _trim_if_enough(state)
        if not state.satisfied:
            raise BadInput("There is no footage to repair with: give other takes with --take, or a generator with -g.")
