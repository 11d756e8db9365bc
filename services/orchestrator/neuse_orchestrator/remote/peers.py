"""Calls to the other services, and the copying of media to and from those that have a store of their own."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import grpc
import structlog

from neuse import addresses
from neuse.connection import JOB_ID_HEADER, Endpoint
from neuse.errors import NotFound
from neuse.statuses import error_from
from neuse.v1 import (
    checker_pb2_grpc,
    editor_pb2_grpc,
    generator_pb2_grpc,
    media_pb2,
    media_pb2_grpc,
    scorer_pb2_grpc,
)
from neuse_common.progress import Report
from neuse_common.serving.blob_servicer import chunks, receive
from neuse_common.serving.service import Host
from neuse_common.settings import DEFAULT_PORTS
from neuse_common.storage.blobs import BlobStore
from neuse_orchestrator.settings import OrchestratorSettings

Response = TypeVar("Response")


class Peer:
    """One service. A failed call raises one of `neuse.errors`, and Unreachable if the service gave no answer."""

    def __init__(self, name: str, address: str, host: Host) -> None:
        address = address or (host.own_address if name in host.services else f"127.0.0.1:{DEFAULT_PORTS[name]}")
        self.label = f"the {name}" if address == host.own_address else f"the {name} at {address}"
        self._endpoint = Endpoint.from_environment(address)
        self._store: BlobStore = host.store
        self.channel = self._endpoint.aio_channel()
        self._blobs = media_pb2_grpc.BlobServiceStub(self.channel)

    @property
    def is_guarded(self) -> bool:
        """Whether this process may reach the service by a right that other local programs lack."""
        return bool(self._endpoint.token or self._endpoint.tls_cert or addresses.is_socket(self._endpoint.address))

    async def call(self, method: Callable[..., Any], request: Any, needs: Iterable[str] = ()) -> Any:
        """Make a unary call. `needs` are the digests in the request, which are uploaded if the service lacks them."""
        return await self._uploading_if_needed(needs, lambda: method(request, metadata=self._metadata()))

    async def last(self, method: Callable[..., Any], request: Any, report: Report, needs: Iterable[str] = ()) -> Any:
        """Return the last message of a call that sends progress first."""

        async def follow() -> Any:
            call = method(request, metadata=self._metadata())
            try:
                async for response in call:
                    if response.HasField("progress"):
                        report(response.progress)
            finally:
                call.cancel()
            return response

        return await self._uploading_if_needed(needs, follow)

    async def fetch(self, digest: str) -> None:
        """Copy a file from this service into the orchestrator's store, unless it is there already."""
        try:
            await self._store.size(digest)
        except NotFound:
            blob = (await self.call(self._blobs.Stat, media_pb2.StatRequest(digest=digest))).blob
            call: Any = self._blobs.Download(media_pb2.DownloadRequest(digest=digest), metadata=self._metadata())
            try:
                with self._expected_errors():
                    await receive(self._store, blob, (response.chunk async for response in call))
            finally:
                call.cancel()

    async def _uploading_if_needed(self, needs: Iterable[str], send: Callable[[], Awaitable[Response]]) -> Response:
        # Most services share the store, so ask first, and upload only what turns out to be missing.
        try:
            with self._expected_errors():
                return await send()
        except NotFound:
            if not (digests := set(needs) - {""}):
                raise
        for digest in digests:
            try:
                await self.call(self._blobs.Stat, media_pb2.StatRequest(digest=digest))
            except NotFound:
                await self.call(self._blobs.Upload, _parts(digest, await self._store.path(digest)))
        with self._expected_errors():
            return await send()

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        job_id = structlog.contextvars.get_contextvars().get("job_id")
        return (*self._endpoint.metadata, *([(JOB_ID_HEADER, job_id)] if job_id else []))

    @contextmanager
    def _expected_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            raise error_from(failure, self.label) from None


class Peers:
    def __init__(self, host: Host, settings: OrchestratorSettings) -> None:
        self.store = host.store
        self.scorer = Peer("scorer", settings.scorer_address, host)
        self.checker = Peer("checker", settings.checker_address, host)
        self.generator = Peer("generator", settings.generator_address, host)
        self.scoring = scorer_pb2_grpc.ScorerServiceStub(self.scorer.channel)
        self.checking = checker_pb2_grpc.CheckerServiceStub(self.checker.channel)
        self.generating = generator_pb2_grpc.GeneratorServiceStub(self.generator.channel)
        self.editing = editor_pb2_grpc.EditorServiceStub(self.generator.channel)

    async def close(self) -> None:
        for peer in (self.scorer, self.checker, self.generator):
            await peer.channel.close(None)


async def _parts(digest: str, path: Path) -> AsyncIterator[media_pb2.UploadRequest]:
    yield media_pb2.UploadRequest(header=media_pb2.Blob(digest=digest, size_bytes=path.stat().st_size))
    async for chunk in chunks(path):
        yield media_pb2.UploadRequest(chunk=chunk)
