"""Content-addressed files, and small named records, in a folder or an S3 bucket.

digest = await store.put_file(path)
path = await store.path(digest)
"""

from __future__ import annotations

import asyncio
import hashlib
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import obstore
from obstore.exceptions import AlreadyExistsError
from obstore.store import LocalStore

from neuse.errors import BadInput, NotFound
from neuse_common.settings import Settings

FORMAT_PREFIX = "v1"


class BlobStore:
    def __init__(self, settings: Settings) -> None:
        self.max_upload_bytes = settings.max_upload_bytes
        self._folder = settings.home_folder / "store"
        self._scratch = settings.home_folder / "scratch"
        self._scratch.mkdir(exist_ok=True)
        self._objects = LocalStore(self._folder, mkdir=True)

    @contextmanager
    def scratch_file(self, suffix: str = "") -> Iterator[Path]:
        """Yield a path to write to before `put_file`. Whatever is left there is removed."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder) / f"file{suffix}"

    async def put_file(self, path: Path, expected_digest: str = "") -> str:
        """Move a scratch file into the store and return its digest."""
        digest = await asyncio.to_thread(_file_digest, path)
        if expected_digest and digest != expected_digest:
            raise BadInput("The uploaded bytes do not match their digest.")
        target = self._folder / _key(digest)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
        return digest

    async def put_bytes(self, content: bytes) -> str:
        with self.scratch_file() as path:
            path.write_bytes(content)
            return await self.put_file(path)

    async def path(self, digest: str) -> Path:
        """Return a local file with the blob's content. It has no extension."""
        path = self._folder / _key(digest)
        if not path.exists():
            raise NotFound(f"This server holds no file with the digest {digest}; upload it first.")
        return path

    async def size(self, digest: str) -> int:
        return (await self.path(digest)).stat().st_size

    async def read_record(self, name: str) -> bytes | None:
        try:
            return bytes(await (await obstore.get_async(self._objects, _record_key(name))).bytes_async())
        except FileNotFoundError:
            return None

    async def write_record(self, name: str, content: bytes) -> None:
        await obstore.put_async(self._objects, _record_key(name), content)

    async def create_record(self, name: str, content: bytes) -> bool:
        """Write a record unless it exists. Of all who share the store, only one gets True."""
        try:
            await obstore.put_async(self._objects, _record_key(name), content, mode="create")
        except AlreadyExistsError:
            return False
        return True

    async def delete_record(self, name: str) -> None:
        await obstore.delete_async(self._objects, _record_key(name))


def _key(digest: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise BadInput("A digest is a SHA-256 sum as 64 lower-case hex digits.")
    return f"{FORMAT_PREFIX}/blobs/{digest}"


def _record_key(name: str) -> str:
    return f"{FORMAT_PREFIX}/records/{name}"


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
