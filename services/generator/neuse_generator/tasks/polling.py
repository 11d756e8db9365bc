"""Following an order that a provider has taken, until its footage is in the store. Only reads are repeated."""

from __future__ import annotations

import asyncio
import errno
import time
from dataclasses import dataclass, replace

from neuse.errors import BadInput, NeuseError, NotConfigured, Reason, Unavailable
from neuse.v1.generator_pb2 import Order
from neuse.v1.media_pb2 import Clip
from neuse_generator import footage
from neuse_generator.generators import providers
from neuse_generator.plugin import Failed, Finished, HostedGenerator, Running, State
from neuse_generator.tasks.control import TaskControl
from neuse_generator.tasks.resources import Resources

MAX_FAILED_POLLS = 60  # in a row
MAX_FAILED_FETCHES = 4
MAX_DENIALS = 3  # answers in a row that the task or the key is unknown
MAX_WAIT_SECONDS = 6 * 3600
_KEY_REFUSED, _TASK_UNKNOWN = (401, 403), (400, 404, 410, 422)  # HTTP statuses


@dataclass(frozen=True)
class Delivered:
    clip: Clip
    dollars: float | None


class Poller:
    def __init__(self, resources: Resources, control: TaskControl, generator: HostedGenerator, order: Order) -> None:
        self._resources = resources
        self._control = control
        self._generator = generator
        self._order = order
        self._name = order.generator
        self._pause = resources.settings.provider_poll_seconds
        self._cancel_sent = False

    async def follow(self, reference: str) -> Delivered | Failed:
        """Poll until the task ends, and store its footage. After an error, call again with the same reference."""
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        failed_fetches = 0
        while time.monotonic() < deadline:
            await self._resources.task_store.flush()
            state = await self._poll(reference)
            if isinstance(state, Failed):
                return replace(state, cancelled=state.cancelled or self._cancel_sent)
            if isinstance(state, Running):
                await self._wait(reference, state)
                continue
            try:
                return Delivered(await self._fetch(state), state.dollars)
            except Exception as error:
                if isinstance(error, NotConfigured) or getattr(error, "errno", None) == errno.ENOSPC:
                    raise
                providers.log_error("footage could not be fetched", error)
                if (failed_fetches := failed_fetches + 1) == MAX_FAILED_FETCHES:
                    words = providers.describe(error)
                    if isinstance(error, BadInput):
                        raise self._lost(f"sent something that is not a video ({words})") from None
                    raise Unavailable(f"The footage from {self._name} could not be fetched ({words}).") from None
            await asyncio.sleep(self._pause * failed_fetches)  # the next poll renews an expired link
        raise Unavailable(f"{self._name} has not finished after {MAX_WAIT_SECONDS // 3600} hours.")

    async def _poll(self, reference: str) -> State:
        failures = denials = 0
        while True:
            try:
                return await self._generator.poll(reference)
            except NeuseError:
                raise
            except Exception as error:
                failures += 1
                status, words = providers.status_of(error), providers.describe(error)
                denials = denials + 1 if status in (*_KEY_REFUSED, *_TASK_UNKNOWN) else 0
                # Some providers forget a task that is cancelled, and an earlier process may have sent the cancel.
                if status == 404 and self._control.cancel.is_set() and (self._cancel_sent or denials == MAX_DENIALS):
                    return Failed("", cancelled=True)
                if status in _TASK_UNKNOWN and denials == MAX_DENIALS:
                    raise self._lost(f"says that it does not know the task ({words})") from None
                if denials == MAX_DENIALS:
                    raise NotConfigured(
                        f"{self._name} refused the key while the task was under way ({words})."
                    ) from None
                if failures == MAX_FAILED_POLLS:
                    raise Unavailable(f"{self._name} does not say how the task stands ({words}).") from None
            self._control.report(f"Waiting for {self._name} to answer")
            await asyncio.sleep(self._pause)

    def _lost(self, problem: str) -> Unavailable:
        """The error for a lost order. A proxy or a brief fault can cause it, so the task stays open for a resume."""
        return Unavailable(f"{self._name} {problem}.", reason=Reason.ORDER_LOST)

    async def _wait(self, reference: str, state: Running) -> None:
        stage = f"Queued at {self._name}" if state.queued else f"Generating at {self._name}"
        self._control.report(stage, *(() if state.share_done is None else (state.share_done, 1)))
        if not self._control.cancel.is_set():
            # If a cancel arrives during this pause, poll again before sending it: the task may have finished meanwhile.
            await self._control.cancelled(self._pause)
            return
        if not self._cancel_sent:
            try:
                self._cancel_sent = await self._generator.cancel(reference, state)
            except Exception as error:
                providers.log_error("a task could not be cancelled", error)
            if self._cancel_sent:
                return
        self._control.cancel_too_late.set()
        await asyncio.sleep(self._pause)

    async def _fetch(self, state: Finished) -> Clip:
        self._control.report(f"Fetching the footage from {self._name}")
        store = self._resources.store
        with store.scratch_file() as path:
            await footage.fetch(state.content, path, self._resources.settings.max_footage_bytes)
            return await footage.stored_clip(store, await store.put_file(path), self._order)
