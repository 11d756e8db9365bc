"""One channel to a server or the local daemon, whose failed calls raise the errors of `neuse.errors`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

import grpc

from neuse.connection import Endpoint
from neuse.errors import NeuseError, Unreachable
from neuse.statuses import error_from
from neuse.v1.media_pb2 import Progress

if TYPE_CHECKING:
    from neuse_client.local_daemon import LocalDaemon

Request = TypeVar("Request")
Response = TypeVar("Response")
OnProgress = Callable[[Progress], None]

_RECHECK_SECONDS = 1  # after a longer pause the daemon may have exited
_RECONNECT_SECONDS = 10
# These requests depend on no setting, so a running daemon serves them even if its environment differs from ours. A
# terminal that lacks a provider's key can thus follow, fetch and cancel a job that another terminal started.
_FOR_ANY_DAEMON = {
    *("GetJobRequest", "ListJobsRequest", "WatchJobRequest", "CancelJobRequest", "AcknowledgeJobRequest"),
    *("DownloadRequest", "ProbeRequest", "RenderRequest", "RenderComparisonRequest", "ExtractThumbnailsRequest"),
}


class Connection:
    """With no server, uses `NEUSE_SERVER`, or else the local daemon, which it starts whenever that is not running.

    `timeout` is each call's deadline in seconds. When it passes, the server stops the work and TimedOut is raised.
    """

    def __init__(self, server: str | Endpoint | None = None, *, timeout: float | None = None) -> None:
        server = server or os.environ.get("NEUSE_SERVER")
        self._daemon: LocalDaemon | None = None
        if not server:
            from neuse_client import local_daemon

            self._daemon = local_daemon.LocalDaemon()
            server = self._daemon.endpoint
        self.endpoint = Endpoint.from_environment(server) if isinstance(server, str) else server
        self.timeout = timeout
        self.channel = self.endpoint.channel()
        self._daemon_checked_at = dict.fromkeys([False, True], float("-inf"))  # keyed by `any_settings`
        self._lost = self._closed = False

    def call(self, method: Callable[..., Response], request: Any, timeout: float | None = None) -> Response:
        with self._translated_errors(request):
            return method(request, metadata=self.endpoint.metadata, timeout=timeout or self.timeout)

    def stream(
        self, method: grpc.UnaryStreamMultiCallable[Request, Response], request: Request
    ) -> Generator[Response, None, None]:
        """Yield a call's messages. Closing the iterator cancels the call."""
        with self._translated_errors(request):
            responses = method(request, metadata=self.endpoint.metadata, timeout=self.timeout)
            try:
                yield from responses
            finally:
                responses.cancel()

    def last(
        self,
        method: grpc.UnaryStreamMultiCallable[Request, Response],
        request: Request,
        on_progress: OnProgress | None = None,
    ) -> Response:
        """Return the last message of a call that sends progress first. An error in `on_progress` cancels it."""
        with closing(self.stream(method, request)) as responses:
            for response in responses:
                update: Any = response
                if not update.HasField("progress"):
                    last = response
                elif on_progress:
                    on_progress(update.progress)
        return last

    def close(self) -> None:
        """Calls under way in other threads end in a NeuseError, and never reconnect."""
        self._closed = True
        self.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _translated_errors(self, request: object) -> Iterator[None]:
        self._check_open()
        if self._daemon:
            self._ensure_running(self._daemon, any_settings=type(request).__name__ in _FOR_ANY_DAEMON)
        try:
            yield
        except grpc.RpcError as failure:
            self._check_open()
            where = "the local daemon" if self._daemon else f"the server at {self.endpoint.address}"
            error = error_from(failure, where)
            self._lost |= isinstance(error, Unreachable)
            raise error from None

    def _check_open(self) -> None:
        if self._closed:
            raise NeuseError("The connection has been closed.") from None

    def _ensure_running(self, daemon: LocalDaemon, any_settings: bool) -> None:
        if self._lost or time.monotonic() - self._daemon_checked_at[any_settings] > _RECHECK_SECONDS:
            daemon.start(any_settings)
            self._daemon_checked_at[any_settings] = time.monotonic()
        if self._lost:  # the channel fails calls at once until its back-off has passed
            with suppress(grpc.FutureTimeoutError):
                grpc.channel_ready_future(self.channel).result(timeout=_RECONNECT_SECONDS)
            self._lost = False
