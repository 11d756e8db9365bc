"""The limits on buying: how many generations are left, and what the budget covers."""

from __future__ import annotations

import math
from typing import Literal

from neuse.budgets import budget_of
from neuse.defaults import DEFAULT_REPAIRS
from neuse.errors import BadInput, NotConfigured, Reason
from neuse.v1.generator_pb2 import Capabilities, Offer
from neuse.v1.media_pb2 import Cost
from neuse.v1.orchestrator_pb2 import CheckResult, Plan, RepairOptions, Work
from neuse_orchestrator.repair.state import RepairState, Stop

_ROUNDING = 1e-9  # so that three purchases at 0.10 fit a budget of 0.30


def policy_name(work: Work) -> str:
    return work.repair.policy or ("paper" if work.check.paper else "planned")


def lacks_cap(options: RepairOptions, generator: Capabilities) -> bool:
    """Whether money could be spent with no limit. A budget in dollars is no limit if the price is unknown."""
    if not generator.paid or options.HasField("budget_seconds"):
        return False
    priced = generator.keyframe_edit_price.dollars or any(offer.price.dollars for offer in generator.offers)
    return not (priced and budget_of(options))


def require_cap(options: RepairOptions, generator: Capabilities) -> None:
    if not lacks_cap(options, generator):
        return
    if budget_of(options):
        problem = "has no known price, so dollars cannot cap it; give a budget in seconds, such as --budget 20s"
    else:
        problem = (
            "costs money, and nothing is bought without a cap; give one such as --budget 2usd "
            "(budget_dollars in the API), or set NEUSE_BUDGET"
        )
    raise NotConfigured(f"The {options.generator} generator {problem}.", reason=Reason.NEEDS_BUDGET)


def add_estimate(state: RepairState, result: CheckResult) -> None:
    """Complete a preview with what a job for the same work could spend, or why it would stop."""
    result.stop_cause = state.outcome.stop_cause
    if result.HasField("plan"):
        result.most.CopyFrom(most_spent(state, result.plan))
        result.needs_budget = lacks_cap(state.work.repair, state.generator)


def most_spent(state: RepairState, first: Plan) -> Cost:
    """Return the cost of the first plan and then always the longest clip, as far as the budget goes."""
    if state.generator.supplies_takes:
        return Cost()
    options, edit = state.work.repair, state.generator.keyframe_edit_price.dollars
    longest, later = usable_offers(state)[-1], generations_left(state) - 1
    # Offers are priced at the model's default size, and the first quote at the size that this job needs.
    first_footage = first.price.dollars - (edit if first.keyframe_instruction else 0)
    rate = max(first_footage / first.repair.segment_seconds, longest.price.dollars / longest.seconds)
    seconds = first.price.seconds + later * longest.price.seconds
    edits = edit * (later + bool(first.keyframe_instruction))
    if options.HasField("budget_seconds"):
        seconds = min(seconds, options.budget_seconds)
    dollars = math.ceil(round((seconds * rate + edits) * 100, 4)) / 100
    if options.HasField("budget_dollars"):
        dollars = min(dollars, options.budget_dollars)
    return Cost(seconds=seconds, dollars=dollars)


def generations_left(state: RepairState) -> int:
    options = state.work.repair
    if options.HasField("max_repairs"):
        repairs = options.max_repairs
    elif state.work.check.paper:
        repairs = len(state.outcome.translation.propositions)
    else:
        repairs = max(DEFAULT_REPAIRS, len(options.takes))
    first_video = 0 if state.work.HasField("video") else 1
    return repairs + first_video - len(state.outcome.rounds)


def stop_at_limit(state: RepairState) -> None:
    if state.generator.supplies_takes and len(state.outcome.rounds) == len(state.work.repair.takes):
        raise Stop("No take shows all that is missing.")
    if generations_left(state) <= 0:
        raise Stop("The limit on repairs was reached; --max-repairs raises it.")


def usable_offers(state: RepairState) -> list[Offer]:
    """Return the lengths that the options allow, shortest first."""
    chosen = state.work.repair.segment_seconds
    return [offer for offer in state.generator.offers if not chosen or same_length(offer.seconds, chosen)]


def affordable_offers(state: RepairState) -> list[Offer]:
    """Return the lengths that may be bought next, shortest first."""
    offers = usable_offers(state)
    stop_unless_affordable(state, offers[0].price)
    return [offer for offer in offers if _affordable(state, offer.price)]


def same_length(offered: float, chosen: float) -> bool:
    """Compare to one decimal, so that an offer such as 6.125 s can be chosen as it is printed."""
    return abs(offered - chosen) < 0.051


def passed_cap(options: RepairOptions, spent: Cost, price: Cost) -> Literal["dollars", "seconds"] | None:
    """Return the unit of the budget that a purchase would pass, if there is one."""
    if options.HasField("budget_dollars") and spent.dollars + price.dollars > options.budget_dollars + _ROUNDING:
        return "dollars"
    if options.HasField("budget_seconds") and spent.seconds + price.seconds > options.budget_seconds + _ROUNDING:
        return "seconds"
    return None


def _affordable(state: RepairState, price: Cost) -> bool:
    return passed_cap(state.work.repair, state.outcome.spent, price) is None


def stop_unless_affordable(state: RepairState, price: Cost) -> None:
    if _affordable(state, price):
        return
    state.outcome.stop_cause = Reason.OVER_BUDGET
    message = f"The budget does not cover the next generation (${price.dollars:.2f}, {price.seconds:g} s)."
    raise Stop(message) if state.drafts or state.outcome.rounds else BadInput(message, reason=Reason.OVER_BUDGET)
