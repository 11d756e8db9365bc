"""The limits on buying: how many generations are left, and what the budget covers."""

from __future__ import annotations

from typing import Literal

from neuse.defaults import DEFAULT_REPAIRS
from neuse.errors import BadInput
from neuse.v1.generator_pb2 import Offer
from neuse.v1.media_pb2 import Cost
from neuse.v1.orchestrator_pb2 import RepairOptions
from neuse_orchestrator.repair.state import RepairState, Stop

_ROUNDING = 1e-9  # so that three purchases at 0.10 fit a budget of 0.30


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


def affordable_offers(state: RepairState) -> list[Offer]:
    """Return the lengths that may be bought next, shortest first."""
    chosen = state.work.repair.segment_seconds
    offers = [offer for offer in state.generator.offers if not chosen or same_length(offer.seconds, chosen)]
    stop_unless_affordable(state, offers[0].price)
    return [offer for offer in offers if _affordable(state, offer.price)]


def same_length(offered: float, chosen: float) -> bool:
    """Lengths that follow from a frame count, such as 6.125 s, can be chosen as they are printed."""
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
    reason = f"The budget does not cover the next generation (${price.dollars:.2f}, {price.seconds:g} s)."
    raise Stop(reason) if state.drafts or state.outcome.rounds else BadInput(reason)
