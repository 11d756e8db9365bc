"""The checks between planning a generation and buying it. A dry run makes the same ones."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from neuse.errors import BadInput, Reason
from neuse.v1.checker_pb2 import ANSWER_PASS, ListRepairsRequest, ParseRequest
from neuse.v1.generator_pb2 import Capabilities
from neuse.v1.media_pb2 import Cost, Scores, Track
from neuse.v1.orchestrator_pb2 import Plan, Round
from neuse.v1.scorer_pb2 import PrepareRequest, ScoreRequest
from neuse_common.timeline import length
from neuse_common.video.limits import MAX_SECONDS
from neuse_orchestrator.repair import budget
from neuse_orchestrator.repair.state import RepairState, Stop

MakePlan = Callable[[], Awaitable[Plan]]

_LEAST_SAMPLES_PER_SECOND = 2  # see ScoreRequest
_LEAST_TRIES = 2  # of one plan, since any generation can miss by chance


async def checked_plan(state: RepairState, make_plan: MakePlan) -> Plan:
    """Return a priced plan that the budget covers and whose footage can be put to use, or raise Stop."""
    plan = await _within_budget(state, make_plan)
    if state.generator.supplies_takes:
        return plan
    _stop_if_futile(state, plan)
    if not state.outcome.rounds and budget.policy_name(state.work) == "step-by-step":
        await _check_steps(state, plan)
    if not state.outcome.rounds and state.work.repair.max_length_seconds and not state.work.check.paper:
        await _check_reachable(state)
    if state.outcome.rounds and not state.generator.paid:
        return plan
    seconds = min(length([*plan.head, *plan.tail]) + plan.repair.segment_seconds, state.max_length)
    try:
        await check_usable(state, plan.repair.segment_seconds, seconds)
    except BadInput as error:
        if state.outcome.rounds:  # what has been bought so far is a result, and no failure
            raise Stop(str(error)) from None
        raise
    return plan


async def check_usable(state: RepairState, footage_seconds: float, result_seconds: float) -> None:
    """Raise what scoring new footage, and checking and rendering the result, would raise after the purchase."""
    if result_seconds > MAX_SECONDS:
        raise BadInput(
            f"The repaired video would be {result_seconds:,.0f} seconds long, and the limit is {MAX_SECONDS:,}; "
            "use --max-length or --cut."
        )
    check, propositions = state.work.check, state.outcome.translation.propositions
    request = ScoreRequest(
        propositions=propositions, samples_per_second=check.samples_per_second, fixed_grid=check.paper
    )
    await state.ports.prepare_scorer(PrepareRequest(request=request, duration_seconds=footage_seconds))
    # The checker's limits count samples, so it is tried on as many as the result will have at least.
    rate = max(check.samples_per_second or _LEAST_SAMPLES_PER_SECOND, 0 if check.paper else _LEAST_SAMPLES_PER_SECOND)
    times = [index / rate for index in range(max(int(result_seconds * rate), 1))]
    tracks = [Track(proposition=proposition, confidences=[1] * len(times)) for proposition in propositions]
    await state.judge.verify(Scores(times=times, duration_seconds=result_seconds, tracks=tracks), check.paper)


async def _within_budget(state: RepairState, make_plan: MakePlan) -> Plan:
    """Plan with ever shorter clips until the quote fits. Sound, size or a keyframe edit can raise a list price."""
    on_sale, offers = state.generator, budget.usable_offers(state)
    too_dear: Exception | None = None
    try:
        while True:
            state.outcome.ClearField("stop_cause")
            try:
                return await make_plan()
            except (Stop, BadInput) as error:
                if state.outcome.stop_cause == Reason.OVER_BUDGET:
                    too_dear = error
                    offers = offers[:-1]
                elif too_dear:  # no shorter clip would do
                    offers = []
                else:
                    raise
            if not offers:
                state.outcome.stop_cause = Reason.OVER_BUDGET
                raise too_dear
            state.generator = Capabilities()
            state.generator.CopyFrom(on_sale)
            state.generator.ClearField("offers")
            state.generator.offers.extend(offers)
    finally:
        state.generator = on_sale


def _stop_if_futile(state: RepairState, plan: Plan) -> None:
    """Stop if the same plan was bought before and did not help. Baseline policies repeat themselves by design."""
    if not state.generator.paid or budget.policy_name(state.work) != "planned":
        return
    bought = [done for done in state.outcome.rounds if done.HasField("footage") or done.billed.dollars]
    same = [done for done in bought if _kept_and_asked(done.plan) == _kept_and_asked(plan)]
    # A first video is kept even if it shows nothing, and a generator may send the very same file again.
    helped = {done.footage.digest for done in same if done.kept and _shows_a_step(done)}
    tries = len(same) - len(helped)
    # Someone who raises the limit on repairs expects a hard shot, so one plan may use up to half of them.
    if tries >= max(_LEAST_TRIES, state.work.repair.max_repairs // 2):
        state.outcome.stop_cause = Reason.FUTILE
        raise Stop(
            f"The same repair was bought {tries} times and did not help, so it was not bought again; "
            "reword the prompt, or try another model or --cut."
        )


def _shows_a_step(done: Round) -> bool:
    return any(step.answer == ANSWER_PASS for step in done.draft.verdict.steps)


def _kept_and_asked(plan: Plan) -> tuple[object, ...]:
    """Return what a plan keeps and asks for, without its prompt, whose wording may vary."""
    return list(plan.head), list(plan.tail), list(plan.repair.steps)


async def _check_reachable(state: RepairState) -> None:
    """Refuse a formula that no video within --max-length can satisfy. Planning a first clip does not check that."""
    longest = min(state.max_length, MAX_SECONDS)
    request = ListRepairsRequest(spec=state.spec, segment_seconds=[longest], max_length_seconds=longest)
    if not any(repair.probability for repair in (await state.ports.list_repairs(request)).repairs):
        raise BadInput(f"No video of at most {longest:g} s can satisfy the formula; raise --max-length.")


async def _check_steps(state: RepairState, first: Plan) -> None:
    """Refuse `step-by-step` unless the limits cover every step, since the first steps alone are of no use."""
    steps = len((await state.ports.parse(ParseRequest(spec=state.spec, paper=state.work.check.paper))).steps)
    if (missing := steps - budget.generations_left(state)) > 0:
        needed = steps - (not state.work.HasField("video"))
        raise BadInput(
            f"The step-by-step policy needs {steps} generations for this prompt, and {steps - missing} are allowed; "
            f"give --max-repairs {needed}."
        )
    shortest = budget.usable_offers(state)[0].price
    least = Cost(
        seconds=first.price.seconds + (steps - 1) * shortest.seconds,
        dollars=first.price.dollars + (steps - 1) * shortest.dollars,
    )
    if budget.passed_cap(state.work.repair, Cost(), least):
        raise BadInput(
            f"The step-by-step policy needs {steps} generations for this prompt, and the budget does not cover them "
            f"(${least.dollars:.2f}, {least.seconds:g} s).",
            reason=Reason.OVER_BUDGET,
        )
