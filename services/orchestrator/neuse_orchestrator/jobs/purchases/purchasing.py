"""Buying footage at most once.

An order is stored before it is sent, under a task id that the generator never buys twice. It is removed only if the
generator says that it does not know the id. Each function starts from the stored state, so it can be interrupted
anywhere and called again.
"""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from neuse.errors import NeuseError, NotFound, OutcomeUnknown
from neuse.v1 import generator_pb2
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1.media_pb2 import Progress
from neuse.v1.orchestrator_pb2 import Plan, Purchase
from neuse_orchestrator.jobs.execution import Execution, is_transient
from neuse_orchestrator.jobs.purchases import ledger
from neuse_orchestrator.remote.service_ports import order_digests, quote


class _NeverOrdered(Exception):
    """The order never reached the generator, so nothing was bought."""


async def buy(execution: Execution, number: int, order: generator_pb2.Order, plan: Plan) -> generator_pb2.TaskResult:
    """Return generation `number`, with a bill that includes any earlier orders for it."""
    job = execution.job
    if (purchase := ledger.current(job, number)) is None:
        execution.announce("Fetching a take" if order.take else "Ordering footage")
        ledger.check_confirmed(job)
        price = await quote(execution.peers, order)
        ledger.check_budget(job, price)
        task_id = f"{job.id}-{number}-{secrets.token_hex(8)}"
        purchase = job.purchases.add(number=number, task_id=task_id, order=order, price=price, plan=plan)
        await _mark(execution, purchase, messages.PURCHASE_STATE_SENDING)
    execution.tasks_asked_about.add(purchase.task_id)
    if purchase.state == messages.PURCHASE_STATE_SENDING:
        await _submit(execution, purchase)
    await _receive(execution, purchase)
    if purchase.state == messages.PURCHASE_STATE_UNKNOWN:
        raise ledger.unknown(job, purchase)
    result = generator_pb2.TaskResult()
    result.CopyFrom(purchase.result)
    result.billed.CopyFrom(ledger.charged_for(job, number))
    return result


async def fetch_open_order(execution: Execution) -> None:
    """Fetch an order that an earlier run placed, and that this run's loop has ended without asking for."""
    job = execution.job
    if ledger.has_open_order(job) and job.purchases[-1].task_id not in execution.tasks_asked_about:
        with suppress(_NeverOrdered):
            await _receive(execution, job.purchases[-1])


async def cancel_order(execution: Execution) -> None:
    """Stop the order under way. If the provider delivers all the same, wait for the footage and keep it."""
    if not execution.job.purchases:
        return
    purchase, peers = execution.job.purchases[-1], execution.peers
    with suppress(_NeverOrdered):
        if purchase.state in ledger.OPEN:
            request = generator_pb2.CancelRequest(task_id=purchase.task_id)
            async with _asking_about(execution, purchase):
                reply = await peers.generator.call(peers.generating.Cancel, request)
            if reply.HasField("result"):
                await _end(execution, purchase, reply.result)
        await _receive(execution, purchase, "Too late to cancel; waiting for the paid footage")


async def _submit(execution: Execution, purchase: Purchase) -> None:
    peers, request = execution.peers, generator_pb2.SubmitRequest(task_id=purchase.task_id, order=purchase.order)
    try:
        await peers.generator.call(peers.generating.Submit, request, order_digests(purchase.order))
    except OutcomeUnknown as error:
        raise await _mark_unknown(execution, purchase, str(error)) from None
    except NeuseError as refusal:
        if is_transient(refusal):
            raise
        try:  # an earlier call, whose answer was lost, may have gone through
            await _receive(execution, purchase)
        except _NeverOrdered:
            raise refusal from None
    else:
        await _mark(execution, purchase, messages.PURCHASE_STATE_ACCEPTED)


async def _receive(execution: Execution, purchase: Purchase, stage: str = "") -> None:
    def report(progress: Progress) -> None:
        execution.report(Progress(stage=stage or progress.stage, done=progress.done, total=progress.total))

    if purchase.state in ledger.OPEN:
        peers, request = execution.peers, generator_pb2.WaitRequest(task_id=purchase.task_id)
        execution.announce(stage or ("Fetching a take" if purchase.order.take else "Generating footage"))
        async with _asking_about(execution, purchase):
            reply = await peers.generator.last(peers.generating.Wait, request, report)
        await _end(execution, purchase, reply.result)
    if purchase.result.HasField("footage"):
        await execution.keep(purchase.result.footage.digest)


@asynccontextmanager
async def _asking_about(execution: Execution, purchase: Purchase) -> AsyncIterator[None]:
    """Wrap a call about a task, and update the purchase if the generator reports it unknown or not found."""
    try:
        yield
    except OutcomeUnknown as error:
        raise await _mark_unknown(execution, purchase, str(error)) from None
    except NotFound:
        if purchase.state == messages.PURCHASE_STATE_ACCEPTED:
            raise await _mark_unknown(execution, purchase, "The generator has lost its record of the order.") from None
        execution.job.purchases.remove(purchase)
        await execution.save()
        raise _NeverOrdered from None


async def _mark_unknown(execution: Execution, purchase: Purchase, cause: str) -> OutcomeUnknown:
    await _mark(execution, purchase, messages.PURCHASE_STATE_UNKNOWN)
    return ledger.unknown(execution.job, purchase, cause)


async def _end(execution: Execution, purchase: Purchase, result: generator_pb2.TaskResult) -> None:
    purchase.result.CopyFrom(result)
    await _mark(execution, purchase, messages.PURCHASE_STATE_ENDED)


async def _mark(execution: Execution, purchase: Purchase, state: messages.PurchaseState.ValueType) -> None:
    purchase.state = state
    await execution.save()
