"""Moving files to and from a server."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from neuse.connection import CHUNK_BYTES
from neuse.errors import BadInput, NeuseError, NotFound
from neuse.v1 import media_pb2, media_pb2_grpc
from neuse_client.connection import Connection
from neuse_client.files import StrPath, atomic_write
from neuse_client.resending import resending
from neuse_client.sources import VideoSource, name_of, opened


@dataclass(frozen=True)
class UploadedVideo:
    digest: str
    name: str
    info: media_pb2.VideoInfo


class MediaClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = media_pb2_grpc.BlobServiceStub(connection.channel)

    def upload(self, source: VideoSource, fps: float | None = None) -> str:
        """Send a file unless the server has it already, and return its digest. `fps` is for frames."""
        with opened(source, fps) as file:
            digest = hashlib.sha256()
            try:
                for chunk in _chunks_of(file):
                    digest.update(chunk)
            except OSError as error:
                raise BadInput(f"Cannot read {name_of(source, 'the file')}: {error.strerror or error}.") from None
            blob = media_pb2.Blob(digest=digest.hexdigest(), size_bytes=file.tell())
            try:
                stored = self._connection.call(self._stub.Stat, media_pb2.StatRequest(digest=blob.digest)).blob
            except NotFound:
                stored = None
            if stored != blob:  # a copy of another size is damaged
                self._connection.call(self._stub.Upload, _parts(file, blob))
        return blob.digest

    def upload_video(self, source: VideoSource, fps: float | None = None, unnamed: str = "video") -> UploadedVideo:
        """Upload a video, and refuse it by name if it is not playable."""
        digest = self.upload(source, fps)
        try:
            info = self.probe(digest)
        except BadInput as error:
            raise BadInput(f"{name_of(source, unnamed)}: {error}") from None
        return UploadedVideo(digest, label_of(source, unnamed), info)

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


def label_of(source: VideoSource, unnamed: str) -> str:
    """Return a source's file name, as valid Unicode so that it can go into a message."""
    return Path(name_of(source, unnamed)).name.encode(errors="replace").decode()


def _chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(CHUNK_BYTES):
        yield chunk


def _parts(file: IO[bytes], blob: media_pb2.Blob) -> Iterator[media_pb2.UploadRequest]:
    yield media_pb2.UploadRequest(header=blob)
    for chunk in _chunks_of(file):
        yield media_pb2.UploadRequest(chunk=chunk)
