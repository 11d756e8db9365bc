"""Lets work in a thread stop soon after its caller has gone."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import TypeVar

Request = TypeVar("Request")
Response = TypeVar("Response")

_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


async def in_thread(call: Callable[[Request], Response], request: Request) -> Response:
    """Run a call in a worker thread. If the caller is cancelled, `stop_if_cancelled` raises in that thread."""
    cancelled = threading.Event()
    _cancelled.set(cancelled)  # the thread gets a copy of this task's context
    try:
        return await asyncio.to_thread(call, request)
    finally:
        cancelled.set()
        _cancelled.set(None)


def stop_if_cancelled() -> None:
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise CancelledError
