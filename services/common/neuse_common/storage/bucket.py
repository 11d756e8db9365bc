"""Objects in an S3 bucket, with a bounded local cache of those that are read as files."""

from __future__ import annotations

import asyncio
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from weakref import WeakValueDictionary

import obstore
import structlog
from obstore import exceptions
from obstore.store import S3Store

from neuse.errors import NotConfigured, Reason, Unavailable
from neuse_common.storage import StoredObject
from neuse_common.storage.folder import Folder
from neuse_common.storage.scratch import Scratch

log = structlog.get_logger()

IN_USE_SECONDS = 600  # a file that was requested this recently may still be opened, so it is not evicted
_USED = "used/"  # S3 cannot touch an object, so an empty one under this prefix records the last use


class Bucket:
    def __init__(self, url: str, cache_folder: Path, cache_bytes: int, scratch: Scratch) -> None:
        self._cache = Folder(cache_folder, scratch)
        self._cache_bytes = cache_bytes
        self._scratch = scratch
        self._downloads: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        endpoints = [value for name, value in os.environ.items() if name.startswith("AWS_ENDPOINT")]
        try:
            self._s3 = S3Store.from_url(
                url,
                client_options={
                    "allow_http": any(endpoint.startswith("http://") for endpoint in endpoints),
                    "read_timeout": timedelta(minutes=1),
                    "timeout": timedelta(hours=6),  # this spans a whole download, and is 30 s by default
                },
                retry_config={"max_retries": 3},
            )
        except (exceptions.BaseError, ValueError):
            raise NotConfigured("NEUSE_STORE_URL or an AWS_* setting is not valid; use s3://BUCKET/PREFIX.") from None

    async def move_in(self, key: str, path: Path) -> None:
        with _expected_errors(writing=True):
            await obstore.put_async(self._s3, key, path, max_concurrency=4)
        await self._add_to_cache(key, path)

    async def local_path(self, key: str) -> Path:
        async with self._downloads.setdefault(key, asyncio.Lock()):
            try:
                cached_bytes = await self._cache.touch(key)
            except FileNotFoundError:
                cached_bytes = 0
            if not cached_bytes:
                await self._download(key)
        return await self._cache.local_path(key)

    async def touch(self, key: str) -> int:
        with _expected_errors():
            size = (await obstore.head_async(self._s3, key))["size"]
        await self.write(_USED + key, b"")
        return size

    async def last_used(self, key: str) -> float:
        with _expected_errors():
            used = (await obstore.head_async(self._s3, key))["last_modified"]
            with suppress(FileNotFoundError):
                used = max(used, (await obstore.head_async(self._s3, _USED + key))["last_modified"])
        return used.timestamp()

    async def read(self, key: str) -> bytes:
        with _expected_errors():
            return bytes(await (await obstore.get_async(self._s3, key)).bytes_async())

    async def write(self, key: str, content: bytes) -> None:
        with _expected_errors(writing=True):
            await obstore.put_async(self._s3, key, content)

    async def create(self, key: str, content: bytes) -> bool:
        with _expected_errors(writing=True), suppress(exceptions.AlreadyExistsError):
            await obstore.put_async(self._s3, key, content, mode="create")
            return True
        return False

    async def delete(self, keys: Sequence[str]) -> None:
        if keys:
            with _expected_errors(writing=True):
                await obstore.delete_async(self._s3, [*keys, *(_USED + key for key in keys)])
            await self._cache.delete(keys)

    async def entries(self, prefix: str) -> list[StoredObject]:
        with _expected_errors():
            found = await obstore.list(self._s3, prefix).collect_async()
        return [StoredObject(item["path"], item["size"], item["last_modified"].timestamp()) for item in found]

    async def _download(self, key: str) -> None:
        with self._scratch.file() as path:
            with _expected_errors(), path.open("wb") as file:
                async for chunk in (await obstore.get_async(self._s3, key)).stream():
                    await asyncio.to_thread(file.write, chunk)
            await self._add_to_cache(key, path)

    async def _add_to_cache(self, key: str, path: Path) -> None:
        await self._cache.move_in(key, path)
        cached = sorted(await self._cache.entries(""), key=lambda entry: entry.used)
        excess = sum(entry.size_bytes for entry in cached) - self._cache_bytes
        for entry in cached:
            with suppress(FileNotFoundError):
                if excess <= 0 or await self._cache.last_used(entry.key) > time.time() - IN_USE_SECONDS:
                    break
                await self._cache.delete([entry.key])
            excess -= entry.size_bytes


@contextmanager
def _expected_errors(writing: bool = False) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        if writing:
            raise NotConfigured("The bucket in NEUSE_STORE_URL does not exist; create it.") from None
        raise
    except exceptions.BaseError as error:
        log.warning("the store failed", cause=str(error).partition("\n")[0])
        # obstore gives a refusal a class of its own only for some calls.
        denied = isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError)
        if denied or re.search(r"status code: (30\d|40[0-5])|redirect", str(error)):
            raise NotConfigured(
                "The store refused a request; check NEUSE_STORE_URL, its region and the AWS_* credentials."
            ) from None
        raise Unavailable(
            "Cannot reach the store at NEUSE_STORE_URL, or it is failing; the server's log has the details.",
            reason=Reason.STORE_DOWN,
        ) from None
