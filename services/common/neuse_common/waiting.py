"""Racing work against an event."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import Any


async def unless_set(event: asyncio.Event, work: Coroutine[Any, Any, None]) -> None:
    """Run `work`, but cancel it and return as soon as the event is set."""
    working, waiting = asyncio.create_task(work), asyncio.create_task(event.wait())
    try:
        await asyncio.wait([working, waiting], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            working.result()
    finally:
        working.cancel()
        waiting.cancel()
