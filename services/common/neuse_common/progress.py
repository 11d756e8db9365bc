"""Turns work that reports progress through a callback into a stream of messages."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar

from neuse.v1.media_pb2 import Progress

Result = TypeVar("Result")
Report = Callable[[Progress], None]


async def with_progress(work: Callable[[Report], Coroutine[Any, Any, Result]]) -> AsyncIterator[Progress | Result]:
    """Yield what `work` reports, from any thread, and last its result. Closing the stream cancels the work."""
    loop = asyncio.get_running_loop()
    updates: asyncio.Queue[Progress | None] = asyncio.Queue()

    def report(progress: Progress) -> None:
        loop.call_soon_threadsafe(updates.put_nowait, progress)

    task = asyncio.create_task(work(report))
    task.add_done_callback(lambda _: updates.put_nowait(None))
    try:
        while (progress := await updates.get()) is not None:
            yield progress
        yield task.result()
    finally:
        task.cancel()
