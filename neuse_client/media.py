"""Moving files to and from a server."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from neuse.connection import CHUNK_BYTES
from neuse.errors import BadInput, NeuseError, NotFound
from neuse.v1 import media_pb2, media_pb2_grpc
from neuse_client.connection import Connection
from neuse_client.files import StrPath, atomic_write
from neuse_client.resending import resending


@dataclass(frozen=True)
class UploadedVideo:
    digest: str
    name: str
    info: media_pb2.VideoInfo


class MediaClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = media_pb2_grpc.BlobServiceStub(connection.channel)

    def upload(self, path: StrPath) -> str:
        """Send a file unless the server has it already, and return its digest."""
        path = Path(path)
        if path.exists() and not path.is_file():
            raise BadInput(f"Cannot read {path}: it is not an ordinary file.")
        try:
            with path.open("rb") as file:
                blob = media_pb2.Blob(digest=hashlib.file_digest(file, "sha256").hexdigest(), size_bytes=file.tell())
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
        try:
            self._connection.call(self._stub.Stat, media_pb2.StatRequest(digest=blob.digest))
        except NotFound:
            self._connection.call(self._stub.Upload, _parts(path, blob))
        return blob.digest

    def upload_video(self, path: StrPath) -> UploadedVideo:
        """Upload a file, and refuse it by name if it is not a playable video."""
        digest = self.upload(path)
        try:
            info = self.probe(digest)
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from None
        # A name that is not valid Unicode cannot go into a message.
        return UploadedVideo(digest, Path(path).name.encode(errors="replace").decode(), info)

    def probe(self, digest: str) -> media_pb2.VideoInfo:
        return self._connection.call(self._stub.Probe, media_pb2.ProbeRequest(digest=digest)).info

    def chunks(self, digest: str) -> Iterator[bytes]:
        """Yield a stored file's bytes, and raise at the end if they do not match the digest."""
        received = hashlib.sha256()
        for response in self._connection.stream(self._stub.Download, media_pb2.DownloadRequest(digest=digest)):
            received.update(response.chunk)
            yield response.chunk
        if received.hexdigest() != digest:
            raise NeuseError(f"The server's copy of {digest} is damaged.")

    def download(self, digest: str, path: StrPath) -> None:
        def attempt() -> None:
            with atomic_write(path) as partial, partial.open("wb") as file:
                file.writelines(self.chunks(digest))

        resending(attempt)


def _parts(path: Path, blob: media_pb2.Blob) -> Iterator[media_pb2.UploadRequest]:
    yield media_pb2.UploadRequest(header=blob)
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield media_pb2.UploadRequest(chunk=chunk)
