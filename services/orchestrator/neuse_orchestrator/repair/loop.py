"""The paper's loop: check, diagnose, cut, generate, check again. Every policy runs through it."""

from __future__ import annotations

from neuse.errors import Unavailable
from neuse.v1.orchestrator_pb2 import CheckResult, Outcome, Plan, Round, Work
from neuse_orchestrator.repair import orders
from neuse_orchestrator.repair.policies import policy_for
from neuse_orchestrator.repair.ports import Ports
from neuse_orchestrator.repair.validation import validate
from neuse_orchestrator.repair.workbench import Stop, Workbench


async def repair(work: Work, ports: Ports) -> Outcome:
    """Repair until the video is satisfied or a limit is reached. The outcome holds the best video seen."""
    bench = await Workbench.open(work, ports)
    await ports.record(bench.outcome)
    try:
        while True:
            await _run_round(bench, await _next_plan(bench))
    except Stop as stop:
        bench.outcome.stop_reason = str(stop)
    rounds = bench.outcome.rounds
    if rounds and all(done.failure for done in rounds):
        raise Unavailable(rounds[-1].failure)
    return bench.outcome


async def preview(work: Work, ports: Ports) -> CheckResult:
    """Diagnose, and with repair options plan the first generation. Buys nothing."""
    await validate(work, ports)
    bench = await Workbench.open(work, ports)
    result = CheckResult(translation=bench.outcome.translation, draft=bench.drafts[0] if bench.drafts else None)
    if work.HasField("repair"):
        try:
            result.plan.CopyFrom(await _next_plan(bench))
        except Stop as stop:
            result.stop_reason = str(stop)
    return result


async def _next_plan(bench: Workbench) -> Plan:
    if bench.outcome.after.verdict.satisfied:
        raise Stop("The video is satisfied." if bench.outcome.rounds else "The video needs no repair.")
    orders.stop_at_limit(bench)
    return await orders.complete(bench, await policy_for(bench.work).plan(bench))


async def _run_round(bench: Workbench, plan: Plan) -> None:
    result = await bench.ports.generate(len(bench.outcome.rounds), await orders.order_for(bench, plan), plan)
    done = bench.add_round(Round(plan=plan, billed=result.billed, failure=result.failure.message))
    if result.HasField("footage"):
        done.footage.CopyFrom(result.footage)
    await bench.ports.record(bench.outcome)  # paid footage is on record before anything else can fail

    if result.HasField("footage"):
        await bench.score(done.footage.digest)
        edit = await policy_for(bench.work).assemble(bench, done)
        done.draft.CopyFrom(await bench.add_draft(edit))
        await bench.ports.record(bench.outcome)
    elif not result.failure.worth_retrying:
        raise Unavailable(result.failure.message)
