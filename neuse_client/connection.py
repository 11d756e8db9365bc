"""One channel to a server or the local daemon, whose failed calls raise the errors of `neuse.errors`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import grpc

from neuse.connection import Endpoint
from neuse.errors import NeuseError, NotConfigured, Unavailable, error_for
from neuse.v1.media_pb2 import Progress
from neuse_client.local_daemon import LocalDaemon

Request = TypeVar("Request")
Response = TypeVar("Response")
OnProgress = Callable[[Progress], None]


class Connection:
    """With no server, uses `NEUSE_SERVER`, or else starts the local daemon on the first call."""

    def __init__(self, server: str | Endpoint | None = None) -> None:
        server = server or os.environ.get("NEUSE_SERVER")
        self._daemon: LocalDaemon | None = None
        if not server:
            self._daemon = LocalDaemon()
            server = self._daemon.endpoint
        self.endpoint = Endpoint.from_environment(server) if isinstance(server, str) else server
        self.channel = self.endpoint.channel()
        self._reached = False

    def call(self, method: Callable[..., Response], request: Any, timeout: float | None = None) -> Response:
        with self._translated_errors():
            return method(request, metadata=self.endpoint.metadata, timeout=timeout, wait_for_ready=False)

    def stream(self, method: grpc.UnaryStreamMultiCallable[Request, Response], request: Request) -> Iterator[Response]:
        """Yield a call's messages. Closing the iterator cancels the call."""
        with self._translated_errors():
            responses = method(request, metadata=self.endpoint.metadata)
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
        """Return the last message of a call that sends progress first."""
        for response in self.stream(method, request):
            update: Any = response
            if not update.HasField("progress"):
                last = response
            elif on_progress:
                on_progress(update.progress)
        return last

    def close(self) -> None:
        self.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        if self._daemon and not self._reached:
            self._daemon.start()
            grpc.channel_ready_future(self.channel).result(timeout=30)
            self._reached = True
        try:
            yield
        except grpc.RpcError as error:
            raise self._error(error.code(), error.details() or "") from None

    def _error(self, code: grpc.StatusCode, details: str) -> NeuseError:
        if code == grpc.StatusCode.UNIMPLEMENTED:
            return NotConfigured(f"The server at {self.endpoint.address} does not run the service that this needs.")
        if code == grpc.StatusCode.UNAVAILABLE:
            self._reached = False  # so that the next call starts the daemon again, if it has gone
        # Our services answer in whole sentences; gRPC's own transport messages end otherwise.
        if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED) and not details.endswith("."):
            where = "the local daemon" if self._daemon else f"the server at {self.endpoint.address}"
            return Unavailable(f"Cannot reach {where} ({details}).")
        return error_for(code.name, details)
