"""Replying to a request whose work takes a while, with its progress if the caller wants that."""

from __future__ import annotations

import asyncio
import json
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from concurrent.futures import CancelledError
from contextlib import aclosing

from fastapi import Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from neuse.errors import NeuseError
from neuse.v1.media_pb2 import Progress
from neuse_client.connection import OnProgress
from neuse_client.results import Json
from neuse_client.ui.errors import error_json

JSON_LINES = "application/x-ndjson"

SlowCall = Callable[[OnProgress], Json]


async def reply_to(request: Request, call: SlowCall) -> Response:
    """Send the result as JSON, or as the last of JSON lines. A caller that goes away ends the work."""
    if JSON_LINES in request.headers.get("Accept", ""):
        return StreamingResponse(_lines(call), media_type=JSON_LINES)
    async with aclosing(_updates(call)) as updates:
        async for update in updates:
            if not isinstance(update, Progress):
                return JSONResponse(update)
            if await request.is_disconnected():
                break
    return Response()


def progress_json(progress: Progress) -> Json:
    return {"stage": progress.stage, "done": progress.done, "total": progress.total}


async def _lines(call: SlowCall) -> AsyncIterator[str]:
    try:
        async with aclosing(_updates(call)) as updates:
            async for update in updates:
                line = {"progress": progress_json(update)} if isinstance(update, Progress) else {"result": update}
                yield f"{json.dumps(line)}\n"
    except NeuseError as error:
        yield f"{json.dumps(error_json(error))}\n"


async def _updates(call: SlowCall) -> AsyncGenerator[Progress | Json]:
    """Run the call on a thread of its own, so that long waits cannot use up the pool that serves other requests."""
    loop, abandoned = asyncio.get_running_loop(), threading.Event()
    updates: asyncio.Queue[Progress | Json | Exception] = asyncio.Queue()

    def send(update: Progress | Json | Exception) -> None:
        if abandoned.is_set():
            raise CancelledError
        loop.call_soon_threadsafe(updates.put_nowait, update)

    def work() -> None:
        try:
            send(call(send))
        except Exception as error:
            if not abandoned.is_set():
                send(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        while isinstance(update := await updates.get(), Progress):
            yield update
        if isinstance(update, Exception):
            raise update
        yield update
    finally:
        abandoned.set()
