"""The BlobService that every media service offers."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import grpc

from neuse.connection import CHUNK_BYTES
from neuse.errors import BadInput
from neuse.v1 import media_pb2, media_pb2_grpc
from neuse_common import video
from neuse_common.storage.blobs import BlobStore


class BlobServicer(media_pb2_grpc.BlobServiceServicer):
    def __init__(self, store: BlobStore) -> None:
        self._store = store

    def register(self, server: grpc.aio.Server) -> str:
        media_pb2_grpc.add_BlobServiceServicer_to_server(self, server)
        return "neuse.v1.BlobService"

    async def Upload(self, requests: AsyncIterator[media_pb2.UploadRequest], context: Any) -> media_pb2.UploadResponse:
        header = (await anext(requests, media_pb2.UploadRequest())).header
        if not header.digest:
            raise BadInput("An upload must begin with a header that gives the digest and the size.")
        if header.size_bytes > self._store.max_upload_bytes:
            raise BadInput(f"The file is larger than this server's limit of {self._store.max_upload_bytes:,} bytes.")
        await receive(self._store, header, (request.chunk async for request in requests))
        return media_pb2.UploadResponse(blob=header)

    async def Download(
        self, request: media_pb2.DownloadRequest, context: Any
    ) -> AsyncIterator[media_pb2.DownloadResponse]:
        async for chunk in chunks(await self._store.path(request.digest)):
            yield media_pb2.DownloadResponse(chunk=chunk)

    async def Stat(self, request: media_pb2.StatRequest, context: Any) -> media_pb2.StatResponse:
        size = await self._store.size(request.digest)
        return media_pb2.StatResponse(blob=media_pb2.Blob(digest=request.digest, size_bytes=size))

    async def Probe(self, request: media_pb2.ProbeRequest, context: Any) -> media_pb2.ProbeResponse:
        path = await self._store.path(request.digest)
        try:
            properties = await asyncio.to_thread(video.probe, path)
        except BadInput:
            # The stored copy may be what is damaged. Dropping it lets the user upload the file again.
            await self._store.drop_if_damaged(request.digest)
            raise
        return media_pb2.ProbeResponse(info=properties.message())


async def chunks(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
            yield chunk


async def receive(store: BlobStore, blob: media_pb2.Blob, content: AsyncIterator[bytes]) -> None:
    """Store a file that arrives in chunks. Raises BadInput unless its size and digest match `blob`."""
    with store.scratch_file() as path:
        with path.open("wb") as file:
            async for chunk in content:
                if file.tell() + len(chunk) > blob.size_bytes:
                    raise BadInput("The upload is longer than its header says.")
                await asyncio.to_thread(file.write, chunk)
            if file.tell() != blob.size_bytes:
                raise BadInput("The upload is shorter than its header says.")
        await store.put_file(path, blob.digest)
