"""Accounting over a job's stored purchases.

These records, and not the repair loop's rounds, determine what a job has spent: the loop may be interrupted between an
order and its result.
"""

from __future__ import annotations

from collections.abc import Iterable

from neuse.errors import BadInput, NotConfigured, OutcomeUnknown, Reason
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1.media_pb2 import Cost
from neuse.v1.orchestrator_pb2 import Job, Purchase
from neuse_orchestrator.repair.budget import passed_cap

OPEN = (messages.PURCHASE_STATE_SENDING, messages.PURCHASE_STATE_ACCEPTED)


def current(job: Job, number: int) -> Purchase | None:
    """Return the purchase for generation `number`, unless there is none or it was abandoned."""
    return next((each for each in job.purchases if each.number == number and not each.abandoned), None)


def charged(purchases: Iterable[Purchase]) -> Cost:
    """Return the most that these can have cost."""
    costs = [each.result.billed if each.HasField("result") else each.price for each in purchases]
    return Cost(seconds=sum(cost.seconds for cost in costs), dollars=sum(cost.dollars for cost in costs))


def charged_for(job: Job, number: int) -> Cost:
    return charged(each for each in job.purchases if each.number == number)


def has_open_order(job: Job) -> bool:
    return any(purchase.state in OPEN for purchase in job.purchases)


def holds_footage(job: Job) -> bool:
    """Whether the job has generated footage, or an order that may yet bring some."""
    standing = (purchase for purchase in job.purchases if not purchase.abandoned)
    return any(not purchase.result.HasField("failure") for purchase in standing)


def cost_money(job: Job) -> bool:
    """Whether a job may have cost money. A job whose record cannot be read has no `work`, and counts as paid."""
    unreadable = not job.HasField("work")
    return charged(job.purchases).dollars > 0 or (job.paid and (unreadable or holds_footage(job)))


def check_confirmed(job: Job) -> None:
    """Refuse the first paid order on a doubtful reading of the prompt, unless the user has accepted that reading."""
    translation = job.outcome.translation
    if job.paid and translation.doubtful and not job.work.goal.confirmed and not job.purchases:
        raise BadInput(
            f"neuse may have misread the prompt, so nothing was bought. {' '.join(translation.warnings)} "
            f"Give the events with --event, or accept the reading with `neuse jobs resume {job.id} --yes`.",
            reason=Reason.UNCONFIRMED,
        )


def check_budget(job: Job, price: Cost) -> None:
    """Refuse a purchase that would exceed the budget. Unlike the loop's own check, this counts abandoned orders."""
    options, spent = job.work.repair, charged(job.purchases)
    unit = passed_cap(options, spent, price)
    if unit == "dollars":
        amounts = f"${price.dollars:.2f} on top of ${spent.dollars:.2f}", f"${options.budget_dollars:.2f}"
    elif unit == "seconds":
        amounts = f"{price.seconds:g} s on top of {spent.seconds:g} s", f"{options.budget_seconds:g} s"
    else:
        return
    raise BadInput(
        f"Buying {amounts[0]} already charged, or possibly charged, would pass the budget of {amounts[1]}; "
        f"`neuse jobs resume {job.id} --budget AMOUNT` raises it.",
        reason=Reason.OVER_BUDGET,
    )


def unknown(job: Job, purchase: Purchase, cause: str = "") -> OutcomeUnknown:
    return OutcomeUnknown(
        f"Generation {purchase.number + 1}: outcome unknown. {cause or 'The provider may have charged for it.'} "
        f"Look at the provider's task list; to go on, at the risk of paying twice, run "
        f"`neuse jobs resume {job.id} --buy-again`."
    )


def reopen(job: Job, buy_again: bool) -> None:
    """Prepare an ended job for another run.

    Its last order is abandoned if it failed, or if its outcome is unknown and `buy_again` is set.
    """
    if job.purchases and not (last := job.purchases[-1]).abandoned:
        if buy_again and last.state in OPEN and job.error.reason == Reason.ORDER_LOST:
            last.state = messages.PURCHASE_STATE_UNKNOWN
        if last.state == messages.PURCHASE_STATE_UNKNOWN and not buy_again:
            raise NotConfigured(str(unknown(job, last)))
        if last.state == messages.PURCHASE_STATE_UNKNOWN or last.result.HasField("failure"):
            check_budget(job, last.price)
            last.abandoned = True
    job.ClearField("error")
    job.outcome.ClearField("video")
    job.outcome.ClearField("stop_reason")
    job.outcome.ClearField("stop_cause")


def account(job: Job) -> None:
    """Update an ending job's rounds and spending to match its purchases."""
    rounds = job.outcome.rounds
    for purchase in job.purchases:
        if purchase.number == len(rounds):
            rounds.add(plan=purchase.plan)
        done = rounds[purchase.number]
        done.billed.CopyFrom(charged_for(job, purchase.number))
        if done.HasField("draft"):
            continue
        if purchase.result.HasField("footage"):
            done.footage.CopyFrom(purchase.result.footage)
            done.ClearField("failure")
        elif purchase.state in OPEN:
            done.failure = f"The footage was ordered but has not arrived; `neuse jobs resume {job.id}` fetches it."
        else:
            done.failure = purchase.result.failure.message or "Its outcome is unknown, so its price counts as spent."
    job.outcome.spent.CopyFrom(charged(job.purchases))
