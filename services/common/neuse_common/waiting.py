"""Waiting for work or for an event, whichever comes first."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar

Result = TypeVar("Result")


async def wait_for_any(
    events: Iterable[asyncio.Event], tasks: Iterable[asyncio.Future[Any]] = (), seconds: float | None = None
) -> None:
    """Return once an event is set, a task has ended or the time has passed. The tasks run on."""
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait([*tasks, *waits], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()


async def is_set_within(event: asyncio.Event, seconds: float) -> bool:
    if seconds > 0:
        await wait_for_any([event], seconds=seconds)
    return event.is_set()


async def run_until_set(work: Awaitable[Result], *events: asyncio.Event) -> asyncio.Future[Result]:
    """Run the work, and cancel it if an event is set first. Return its task, which has ended either way."""
    task = asyncio.ensure_future(work)
    try:
        await wait_for_any(events, [task])
    finally:
        task.cancel()
        await asyncio.wait([task])
    return task


async def unless_set(event: asyncio.Event, work: Awaitable[None]) -> None:
    """As `run_until_set`, for work with no result. Its error is raised."""
    if not (task := await run_until_set(work, event)).cancelled():
        task.result()
