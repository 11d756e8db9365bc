"""Sending a paid request at most once, across crashes and replicas."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from neuse.errors import NeuseError, OutcomeUnknown
from neuse_generator.generators import providers
from neuse_generator.tasks.store import TaskStore

log = structlog.get_logger()
FOLLOW_SECONDS = 0.2  # how often to poll a step that another replica has claimed


class Refused(Exception):
    """The provider certainly created nothing. The claim has been released, so the request may be sent again."""

    def __init__(self, error: NeuseError, retry_after: float | None) -> None:
        self.error = error
        self.retry_after = retry_after  # seconds; set only if the request was throttled


@dataclass(frozen=True)
class PaidStep:
    """One paid request of a task. It is claimed in the store, then sent, and then its answer is stored."""

    task_store: TaskStore
    task: str
    name: str
    provider: str

    async def answer(self) -> str | None:
        """Return the provider's stored answer, or None if the request was never sent.

        Waits while another replica is sending it. Raises OutcomeUnknown if it was claimed and no answer was stored.
        """
        await self.task_store.withdraw_unused_claim(self.task, self.name)
        while True:
            # Read the claim before the answer. An owner stores its answer before its claim expires, so an expired claim
            # with no answer after it means that the owner died.
            claimed = await self.task_store.read(self.task, f"{self.name}-claim")
            abandoned = await self.task_store.abandoned(self.task, self.name)
            if record := await self.task_store.read(self.task, self.name):
                if "unknown" in record:
                    raise self._unknown(record["unknown"])
                return str(record["answer"])
            if not claimed:
                return None
            if abandoned:
                raise self._unknown("neuse stopped before the reply came")
            await asyncio.sleep(FOLLOW_SECONDS)

    async def take(self, send: Callable[[], Awaitable[str]]) -> None:
        """Send the request, unless it is already claimed. Once begun it completes, even if the caller is cancelled."""
        attempt = asyncio.create_task(self._attempt(send))
        try:
            await asyncio.shield(attempt)
        except asyncio.CancelledError:
            await asyncio.gather(attempt, return_exceptions=True)
            raise

    async def _attempt(self, send: Callable[[], Awaitable[str]]) -> None:
        if not await self.task_store.claim(self.task, self.name):
            return
        try:
            async with self.task_store.renewing(self.task, self.name):
                if not (answer := await send()):
                    raise ValueError("the reply was empty")
                await self.task_store.keep(self.task, self.name, answer=answer)
        except Exception as error:
            if refusal := providers.refusal(self.provider, error):
                await self.task_store.release(self.task, self.name)
                throttled = providers.status_of(error) == 429
                raise Refused(refusal, providers.retry_after(error) if throttled else None) from None
            providers.log_error("the outcome of an order is unknown", error)
            await self.task_store.keep(self.task, self.name, unknown=providers.describe(error))

    def _unknown(self, reason: str) -> OutcomeUnknown:
        return OutcomeUnknown(f"{self.provider} may or may not have taken the order ({reason}); it was not sent again.")
