"""Content-addressed files, and small named records, in a folder or an S3 bucket.

digest = await store.put_file(path)
path = await store.path(digest)

A pin is an empty object that names a blob and its holder, which is a job or a generator task. A blob is kept while it
has a pin, and otherwise until it has gone unused for the retention time. Pins are in the store itself, so any process
that shares the store can collect garbage safely.
"""

from __future__ import annotations

import asyncio
import hashlib
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import structlog
from pydantic import Field

from neuse.errors import BadInput, NotConfigured, NotFound
from neuse_common.settings import EnvironmentSettings, Settings
from neuse_common.storage import Objects, StoredObject
from neuse_common.storage.folder import Folder
from neuse_common.storage.scratch import Scratch

log = structlog.get_logger()

FORMAT_PREFIX = "v1"
DAY_SECONDS = 86400
FRESH_SECONDS = 3600  # a new upload is kept at least this long, whatever the retention time
# The generator pins paid footage as TASK_HOLDER + the task's id. That also keeps the records `tasks/<id>.<kind>`.
TASK_HOLDER = "tasks-"
_BLOBS, _PINS, _RECORDS = (f"{FORMAT_PREFIX}/{kind}/" for kind in ("blobs", "pins", "records"))
_RECORD_SECONDS = 30 * DAY_SECONDS  # records are small, and the generator's are what prevents a second purchase
_FIRST_COLLECTION_SECONDS = 60  # keeps collecting out of the way of a cold start
_COLLECTION_SECONDS = 3600


class StoreSettings(EnvironmentSettings):
    retention_days: float = Field(30, gt=0)  # inf keeps everything
    store_cache_bytes: int = Field(10 << 30, ge=0)


@dataclass(frozen=True)
class Collected:
    blobs: int
    freed_bytes: int


class BlobStore:
    def __init__(self, settings: Settings) -> None:
        own = StoreSettings.load()
        self.max_upload_bytes = settings.max_upload_bytes
        self.retention_seconds = own.retention_days * DAY_SECONDS
        self._scratch = Scratch(settings.home_folder / "scratch")
        self._objects: Objects
        self._exclusive = not settings.store_url  # whether `create` is known to refuse a second writer
        if not settings.store_url:
            self._objects = Folder(settings.home_folder / "store", self._scratch)
        elif settings.store_url.startswith("s3://"):
            from neuse_common.storage.bucket import Bucket

            cache = settings.home_folder / "store-cache"
            self._objects = Bucket(settings.store_url, cache, own.store_cache_bytes, self._scratch)
        else:
            raise NotConfigured("NEUSE_STORE_URL must look like s3://BUCKET/PREFIX, or be unset for a local folder.")

    def scratch_file(self, suffix: str = "") -> AbstractContextManager[Path]:
        """Yield a path to write to before `put_file`. Whatever is left there is removed."""
        return self._scratch.file(suffix)

    async def put_file(self, path: Path, expected_digest: str = "") -> str:
        """Move a scratch file into the store and return its digest."""
        digest = await asyncio.to_thread(_file_digest, path)
        if expected_digest and digest != expected_digest:
            raise BadInput("The uploaded bytes do not match their digest.")
        await self._objects.move_in(_BLOBS + digest, path)
        return digest

    async def put_bytes(self, content: bytes) -> str:
        with self.scratch_file() as path:
            await asyncio.to_thread(path.write_bytes, content)
            return await self.put_file(path)

    async def path(self, digest: str) -> Path:
        """Return a local file with the blob's content. It has no extension."""
        with _blob_key(digest) as key:
            path = await self._objects.local_path(key)
            _check_not_emptied(digest, path.stat().st_size)
            return path

    async def size(self, digest: str) -> int:
        """Return a blob's size in bytes. This counts as a use, and so postpones its removal."""
        with _blob_key(digest) as key:
            size = await self._objects.touch(key)
            _check_not_emptied(digest, size)
            return size

    async def drop_if_damaged(self, digest: str) -> None:
        """Raise NotFound if a blob no longer matches its digest, and remove it, so that a new upload replaces it."""
        if await asyncio.to_thread(_file_digest, await self.path(digest)) != digest:
            await self._objects.delete([_BLOBS + digest])
            raise NotFound("The server's copy of this file was damaged and has been removed; try again.")

    async def pin(self, digest: str, holder: str) -> None:
        """Keep a blob, even one that is not stored yet, until `collect` is told that its holder is released."""
        key = f"{_PINS}{_checked(digest)}.{holder}"
        try:
            await self._objects.last_used(key)
        except FileNotFoundError:
            await self._objects.write(key, b"")

    async def holders(self, prefix: str) -> dict[str, float]:
        """Return the holders whose names start with a prefix, each with the time of one of its pins."""
        pins = {_digest_and_holder(pin)[1]: pin.used for pin in await self._objects.entries(_PINS)}
        return {holder: used for holder, used in pins.items() if holder.startswith(prefix)}

    async def read_record(self, name: str) -> bytes | None:
        try:
            return await self._objects.read(_record_key(name))
        except FileNotFoundError:
            return None

    async def list_records(self, folder: str) -> list[str]:
        """Return the names of the records in a folder, such as "tasks"."""
        entries = await self._objects.entries(_record_key(folder.rstrip("/")) + "/")
        return sorted(entry.key.removeprefix(_RECORDS) for entry in entries)

    async def write_record(self, name: str, content: bytes) -> None:
        await self._objects.write(_record_key(name), content)

    async def create_record(self, name: str, content: bytes) -> bool:
        """Write a record unless it exists. Of all who share the store, only one gets True."""
        await self.check_exclusive_creation()
        return await self._objects.create(_record_key(name), content)

    async def check_exclusive_creation(self) -> None:
        """Refuse an S3 server that ignores If-None-Match, since two replicas could then send the same order."""
        if self._exclusive:
            return
        key = _record_key("probes/exclusive")
        if await self._objects.create(key, b"") and await self._objects.create(key, b""):
            raise NotConfigured(
                "The S3 server in NEUSE_STORE_URL ignores conditional writes (If-None-Match), so an order could be "
                "bought twice; use a server that supports them."
            )
        self._exclusive = True

    async def delete_record(self, name: str) -> None:
        await self._objects.delete([_record_key(name)])

    async def collect(self, unused_since: float, released: Mapping[str, float], dry_run: bool = False) -> Collected:
        """Remove abandoned scratch files, old records, and unpinned blobs that have not been used since a time.

        `released` maps each holder whose pins are to go to the time at which it last needed its blobs. Those blobs are
        removed too, unless they were used later. All times are in seconds since the epoch.
        """
        now = time.time()
        unused_since = min(unused_since, now - FRESH_SECONDS)
        freed = await asyncio.to_thread(self._scratch.remove_leftovers, dry_run)
        blobs = await self._objects.entries(_BLOBS)
        pinned, holders, needed_until, to_delete = set(), set(), dict[str, float](), []
        for pin in await self._objects.entries(_PINS):
            digest, holder = _digest_and_holder(pin)
            if holder in released:
                needed_until[digest] = max(released[holder], needed_until.get(digest, unused_since))
                to_delete.append(pin)
            else:
                pinned.add(digest)
                holders.add(holder)
        removed = 0
        for blob in blobs:
            digest = blob.key.removeprefix(_BLOBS)
            limit = needed_until.get(digest, unused_since)
            with suppress(FileNotFoundError):  # another process collects too
                if digest not in pinned and blob.used <= limit and await self._objects.last_used(blob.key) <= limit:
                    await self._objects.delete([] if dry_run else [blob.key])
                    removed, freed = removed + 1, freed + blob.size_bytes
        limit = min(unused_since, now - _RECORD_SECONDS)
        old_records = (record for record in await self._objects.entries(_RECORDS) if record.used <= limit)
        to_delete += [record for record in old_records if _holder_of_record(record) not in holders]
        await self._objects.delete([] if dry_run else [entry.key for entry in to_delete])
        return Collected(removed, freed + sum(entry.size_bytes for entry in to_delete))

    async def apply_retention(self) -> None:
        await self.collect(time.time() - self.retention_seconds, {})

    async def collect_forever(self) -> NoReturn:
        """Apply the retention time every hour. Where an orchestrator runs, it does that instead."""
        await collect_regularly(self.apply_retention)


async def collect_regularly(collect: Callable[[], Awaitable[object]]) -> NoReturn:
    await asyncio.sleep(_FIRST_COLLECTION_SECONDS)
    while True:
        try:
            await collect()
        except Exception:
            log.exception("collecting garbage failed")
        await asyncio.sleep(_COLLECTION_SECONDS)


def _digest_and_holder(pin: StoredObject) -> tuple[str, str]:
    digest, _, holder = pin.key.removeprefix(_PINS).partition(".")
    return digest, holder


def _holder_of_record(record: StoredObject) -> str:
    return record.key.removeprefix(_RECORDS).rpartition(".")[0].replace("/", "-")


def _checked(digest: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise BadInput("A digest is a SHA-256 sum as 64 lower-case hex digits.")
    return digest


@contextmanager
def _blob_key(digest: str) -> Iterator[str]:
    try:
        yield _BLOBS + _checked(digest)
    except FileNotFoundError:
        raise NotFound(f"This server holds no file with the digest {digest}; upload it first.") from None


def _check_not_emptied(digest: str, size: int) -> None:
    """A crash or a full disk can leave a file empty. It then counts as missing, so that it is uploaded again."""
    if not size and digest != hashlib.sha256().hexdigest():
        raise FileNotFoundError


def _record_key(name: str) -> str:
    if {"", ".", ".."} & set(name.split("/")):
        raise BadInput(f"{name!r} cannot name a record.")
    return _RECORDS + name


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
