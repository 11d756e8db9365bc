"""Buying footage at most once.

An order is stored before it is sent, under a task id that the generator never buys twice. Each function here starts
from what is stored, so it can be cut off anywhere and called again.
"""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from neuse.errors import NeuseError, NotFound, OutcomeUnknown
from neuse.v1 import generator_pb2
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1.media_pb2 import Progress
from neuse.v1.orchestrator_pb2 import Purchase
from neuse_orchestrator.jobs import ledger
from neuse_orchestrator.jobs.execution import Execution, passes
from neuse_orchestrator.ports import order_digests, quote


async def buy(execution: Execution, number: int, order: generator_pb2.Order) -> generator_pb2.TaskResult:
    """Return generation `number`, with a bill that includes any earlier orders for it."""
    job = execution.job
    purchase = ledger.current(job, number)
    if purchase is None or purchase.state == messages.PURCHASE_STATE_REFUSED:
        price = await quote(execution.peers, order)
        ledger.check_budget(job, price)
        purchase = purchase or job.purchases.add(number=number, task_id=f"{job.id}-{number}-{secrets.token_hex(8)}")
        purchase.order.CopyFrom(order)
        purchase.price.CopyFrom(price)
        await _mark(execution, purchase, messages.PURCHASE_STATE_SENDING)
    if purchase.state == messages.PURCHASE_STATE_SENDING:
        await _submit(execution, purchase)
    await _receive(execution, purchase)
    if purchase.state == messages.PURCHASE_STATE_UNKNOWN:
        raise ledger.unknown(job, purchase)
    result = generator_pb2.TaskResult()
    result.CopyFrom(purchase.result)
    result.billed.CopyFrom(ledger.charged_for(job, number))
    return result


async def call_off(execution: Execution) -> None:
    """Stop the order under way. If the provider delivers all the same, wait for the footage and keep it."""
    if not execution.job.purchases:
        return
    purchase, peers = execution.job.purchases[-1], execution.peers
    if purchase.state in ledger.OPEN:
        async with _noting_unknown(execution, purchase):
            try:
                request = generator_pb2.CancelRequest(task_id=purchase.task_id)
                reply = await peers.generator.call(peers.generating.Cancel, request)
            except NotFound:
                if purchase.state == messages.PURCHASE_STATE_ACCEPTED:
                    raise
                await _mark(execution, purchase, messages.PURCHASE_STATE_REFUSED)
            else:
                if reply.HasField("result"):
                    await _end(execution, purchase, reply.result)
    await _receive(execution, purchase, "Too late to cancel; waiting for the paid footage")


async def _submit(execution: Execution, purchase: Purchase) -> None:
    peers, request = execution.peers, generator_pb2.SubmitRequest(task_id=purchase.task_id, order=purchase.order)
    async with _noting_unknown(execution, purchase):
        try:
            await peers.generator.call(peers.generating.Submit, request, order_digests(purchase.order))
        except NeuseError as error:
            if not passes(error) and not isinstance(error, OutcomeUnknown):
                await _mark(execution, purchase, messages.PURCHASE_STATE_REFUSED)
            raise
    await _mark(execution, purchase, messages.PURCHASE_STATE_ACCEPTED)


async def _receive(execution: Execution, purchase: Purchase, stage: str = "") -> None:
    def report(progress: Progress) -> None:
        execution.report(Progress(stage=stage or progress.stage, done=progress.done, total=progress.total))

    if purchase.state in ledger.OPEN:
        peers, request = execution.peers, generator_pb2.WaitRequest(task_id=purchase.task_id)
        execution.report(Progress(stage=stage or "Generating footage"))
        async with _noting_unknown(execution, purchase):
            reply = await peers.generator.last(peers.generating.Wait, request, report)
        await _end(execution, purchase, reply.result)
    if purchase.result.HasField("footage"):
        await execution.keep(purchase.result.footage.digest)


async def _end(execution: Execution, purchase: Purchase, result: generator_pb2.TaskResult) -> None:
    purchase.result.CopyFrom(result)
    await _mark(execution, purchase, messages.PURCHASE_STATE_ENDED)


async def _mark(execution: Execution, purchase: Purchase, state: messages.PurchaseState.ValueType) -> None:
    purchase.state = state
    await execution.save()


@asynccontextmanager
async def _noting_unknown(execution: Execution, purchase: Purchase) -> AsyncIterator[None]:
    try:
        yield
    except (OutcomeUnknown, NotFound) as error:
        if purchase.state == messages.PURCHASE_STATE_REFUSED:
            raise
        await _mark(execution, purchase, messages.PURCHASE_STATE_UNKNOWN)
        cause = "The generator has lost its record of the order." if isinstance(error, NotFound) else str(error)
        raise ledger.unknown(execution.job, purchase, cause) from None
