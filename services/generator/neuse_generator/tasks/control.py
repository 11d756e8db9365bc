"""The state that a running task shares with its callers: its progress, and whether it is to be cancelled."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from neuse.errors import Unavailable
from neuse.v1.media_pb2 import Progress
from neuse_common.progress import Report
from neuse_common.waiting import is_set_within
from neuse_generator.tasks.store import TaskStore


class Cancelled(Exception):
    """The task was cancelled at a point where no order is outstanding."""


class TaskControl:
    def __init__(self, task_store: TaskStore, task: str) -> None:
        self._task_store = task_store
        self.task = task
        self.progress: Progress | None = None
        self.listeners: set[Report] = set()
        self.placed = asyncio.Event()  # set once every paid request has been sent, which lets Submit return
        self.cancel = asyncio.Event()
        self.cancel_too_late = asyncio.Event()  # set if the provider could not be stopped, which lets Cancel return

    def report(self, stage: str, done: float = 0, total: float = 0) -> None:
        """Pass progress to the listeners. Safe to call from any thread."""
        progress = Progress(stage=stage, done=done, total=total)
        if progress != self.progress:
            self.progress = progress
            for listener in tuple(self.listeners):
                listener(progress)

    async def cancelled(self, within_seconds: float = 0) -> bool:
        """Return whether a caller, at any replica, has cancelled the task. Waits up to `within_seconds` for that."""
        with suppress(Unavailable):  # a store that is down for a moment is no reason to drop the work
            if not await is_set_within(self.cancel, within_seconds) and await self._task_store.read(
                self.task, "cancel"
            ):
                self.cancel.set()
        return self.cancel.is_set()

    async def stop_if_cancelled(self, within_seconds: float = 0) -> None:
        if await self.cancelled(within_seconds):
            raise Cancelled
