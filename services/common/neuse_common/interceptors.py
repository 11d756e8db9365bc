"""What happens around every call: expected errors become statuses, and activity is counted."""

from __future__ import annotations

import errno
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc
import structlog

from neuse.errors import NeuseError, Overloaded

log = structlog.get_logger()
Handler = Any  # grpc.RpcMethodHandler is not generic at run time


class CallInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self) -> None:
        self.in_flight = 0
        self.last_active = time.monotonic()

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Handler]], details: grpc.HandlerCallDetails
    ) -> Handler:
        handler = await continuation(details)
        if handler is None or not details.method.startswith("/neuse."):
            return handler
        kind = next(kind for kind in ("unary_unary", "unary_stream", "stream_unary") if getattr(handler, kind))
        method = getattr(handler, kind)

        async def answer(request: Any, context: grpc.aio.ServicerContext[Any, Any]) -> Any:
            async with self._call(details.method, context):
                return await method(request, context)

        async def stream(request: Any, context: grpc.aio.ServicerContext[Any, Any]) -> AsyncIterator[Any]:
            async with self._call(details.method, context):
                async for response in method(request, context):
                    yield response

        return handler._replace(**{kind: stream if inspect.isasyncgenfunction(method) else answer})

    @asynccontextmanager
    async def _call(self, method: str, context: grpc.aio.ServicerContext[Any, Any]) -> AsyncIterator[None]:
        self.in_flight += 1
        try:
            yield
        except Exception as error:
            expected = as_expected(error)
            if type(expected) is NeuseError:
                log.exception("call failed", method=method)
            await context.abort(grpc.StatusCode[expected.status], str(expected))
        finally:
            self.in_flight -= 1
            self.last_active = time.monotonic()


def as_expected(error: Exception) -> NeuseError:
    """Return what a caller may be told. An unforeseen error's text could hold secrets, so it stays in the log."""
    if isinstance(error, NeuseError):
        return error
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return Overloaded("The disk is full; free some space, for example with `neuse gc`.")
    return NeuseError(f"neuse failed unexpectedly with {type(error).__name__}; the server's log has the details.")
