"""Blocking work on a bounded number of threads, stopped when its caller goes away."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")
Checkpoint = Callable[[], None]


class _Stopped(Exception):
    pass


class Workers:
    def __init__(self, count: int, name: str) -> None:
        self._threads = ThreadPoolExecutor(count, name)

    async def run(self, work: Callable[[Checkpoint], Result]) -> Result:
        """Run `work` when a thread is free. It should call its checkpoint often, which raises once it is cancelled."""
        cancelled = threading.Event()

        def checkpoint() -> None:
            if cancelled.is_set():
                raise _Stopped

        running = self._threads.submit(work, checkpoint)
        try:
            return await asyncio.wrap_future(running)
        except asyncio.CancelledError:
            cancelled.set()
            if not running.cancel():  # the caller is about to remove the files that it writes
                await asyncio.gather(asyncio.wrap_future(running), return_exceptions=True)
            raise
