"""What happens around every call: the token is checked, errors become statuses, and the call is logged and counted."""

from __future__ import annotations

import asyncio
import errno
import inspect
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from typing import Any

import grpc
import structlog
from prometheus_client import Counter, Gauge, Histogram

from neuse.addresses import is_socket
from neuse.connection import JOB_ID_HEADER
from neuse.errors import NeuseError, Overloaded, Unauthenticated
from neuse.statuses import ANSWERED, REASON_TRAILER
from neuse_common.redaction import redact
from neuse_common.serving.guard import Guard

log = structlog.get_logger()
Handler = Any  # grpc.RpcMethodHandler is not generic at run time
Context = Any  # nor is grpc.aio.ServicerContext

CALLS = Counter("neuse_calls", "Calls that have ended.", ["method", "status"])
CALLS_IN_FLIGHT = Gauge("neuse_calls_in_flight", "Calls under way.", ["method"])
CALL_SECONDS = Histogram(
    "neuse_call_seconds", "How long calls took.", ["method"], buckets=(0.005, 0.025, 0.1, 0.5, 2, 10, 30, 120, 600)
)

_HEALTH = "/grpc.health.v1.Health/"
# These calls can last for hours and are safe to repeat, so a drain ends them at once and their callers reconnect.
_WATCHES = {"/neuse.v1.OrchestratorService/WatchJob", "/neuse.v1.GeneratorService/Wait"}
_MAX_MESSAGE_BYTES = 2400  # escaping can triple it, and clients drop a status of over 8 KiB
_MAX_JOB_ID_CHARACTERS = 128


class _Draining(Exception):
    pass


class CallInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, guard: Guard) -> None:
        self.last_active = time.monotonic()
        self._guard = guard
        self._draining = False
        # The calls under way. Each key is a future that resolves when its call ends.
        self._calls: dict[asyncio.Future[None], tuple[str, asyncio.Timeout]] = {}

    @property
    def in_flight(self) -> int:
        return len(self._calls)

    def begin_drain(self) -> list[asyncio.Future[None]]:
        """End the watch calls, and refuse new calls from the network. Return a future for each call under way."""
        self._draining = True
        for method, interruption in self._calls.values():
            if method in _WATCHES:
                interruption.reschedule(0)
        return list(self._calls)

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Handler]], details: grpc.HandlerCallDetails
    ) -> Handler:
        handler = await continuation(details)
        if details.method.startswith(_HEALTH):
            return handler
        headers = {name: str(value) for name, value in details.invocation_metadata}
        job_id = headers.get(JOB_ID_HEADER, "")[:_MAX_JOB_ID_CHARACTERS]
        if not self._guard.admits(headers.get("authorization", "")):
            # A streaming handler refuses the call before any message is read. The name of an unknown method is dropped,
            # or a caller could create any number of metric labels.
            return grpc.stream_stream_rpc_method_handler(self._wrap(_refuse, details.method if handler else "", job_id))
        if handler is None or not details.method.startswith("/neuse."):
            return handler
        kind = next(kind for kind in ("unary_unary", "unary_stream", "stream_unary") if getattr(handler, kind))
        return handler._replace(**{kind: self._wrap(getattr(handler, kind), details.method, job_id)})

    def _wrap(self, behaviour: Callable[[Any, Context], Any], method: str, job_id: str) -> Any:
        async def handle(request: Any, context: Context) -> Any:
            with structlog.contextvars.bound_contextvars(**({"job_id": job_id} if job_id else {})):
                async with _reported(method, context), self._tracked(method, context):
                    answer = behaviour(request, context)
                    return await (_write_all(answer, context) if inspect.isasyncgen(answer) else answer)

        return handle

    @asynccontextmanager
    async def _tracked(self, method: str, context: Context) -> AsyncIterator[None]:
        # Services in one process call each other over a socket, and must go on until their own calls are done.
        if self._draining and (method in _WATCHES or not is_socket(context.peer())):
            raise _Draining
        end = asyncio.get_running_loop().create_future()
        interruption = asyncio.timeout(None)
        self._calls[end] = method, interruption
        try:
            async with interruption:
                yield
        except TimeoutError:
            if interruption.expired():
                raise _Draining from None
            raise
        finally:
            del self._calls[end]
            end.set_result(None)
            self.last_active = time.monotonic()


@asynccontextmanager
async def _reported(method: str, context: Context) -> AsyncIterator[None]:
    name, peer, began = method.rpartition(".")[2] or "unknown", context.peer(), time.monotonic()
    status, message = "OK", ""
    try:
        with CALLS_IN_FLIGHT.labels(name).track_inprogress():
            yield
    except (asyncio.CancelledError, grpc.aio.InternalError):  # the second is a write to a caller who has gone
        remaining = context.time_remaining()
        # The caller's own timer fires a little before ours.
        status = "DEADLINE_EXCEEDED" if remaining is not None and remaining < 0.1 else "CANCELLED"
        raise asyncio.CancelledError from None
    except grpc.aio.AbortError:
        status = context.code().name
        raise
    except _Draining:
        status, message = "UNAVAILABLE", "it is shutting down"
        # With no ANSWERED trailer the client treats this as a lost connection, and may try again.
        await context.abort(grpc.StatusCode.UNAVAILABLE, message)
    except Exception as error:
        expected = as_expected(error)
        if not isinstance(error, NeuseError):
            log.exception("call failed", method=name)
        status, message = expected.status, _fitted(redact(str(expected)))
        reason = [(REASON_TRAILER, str(expected.reason))] if expected.reason else []
        await context.abort(grpc.StatusCode[status], message, (ANSWERED, *reason))
    finally:
        seconds = time.monotonic() - began
        CALLS.labels(name, status).inc()
        CALL_SECONDS.labels(name).observe(seconds)
        outcome = {"status": status, "error": message} if message else {"status": status}
        log.info("call", method=name, **outcome, seconds=round(seconds, 4), peer=peer)


def as_expected(error: Exception) -> NeuseError:
    """Convert an error to one that a caller may see. An unexpected one's text is left out: it could hold secrets."""
    if isinstance(error, NeuseError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Overloaded("The disk is full; free some space, for example with `neuse gc`.")
    return NeuseError(f"neuse failed unexpectedly with {type(error).__name__}; the server's log has the details.")


async def _write_all(responses: AsyncGenerator[Any, Any], context: Context) -> None:
    # Close the generator ourselves. gRPC would leave it, and the work behind it, running until garbage collection.
    async with aclosing(responses):
        async for response in responses:
            await context.write(response)


def _fitted(message: str) -> str:
    """Shorten a message in the middle, where the quoted input usually is."""
    data, half = message.encode(errors="replace"), _MAX_MESSAGE_BYTES // 2
    if len(data) > _MAX_MESSAGE_BYTES:
        data = data[:half] + b" ... " + data[-half:]
    return data.decode(errors="ignore")


async def _refuse(requests: Any, context: Context) -> None:
    raise Unauthenticated("The token is missing or wrong; send it in the header 'authorization: Bearer TOKEN'.")
