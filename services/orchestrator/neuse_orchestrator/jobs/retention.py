"""Removing old jobs, and the media that no kept job needs."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from neuse.errors import BadInput
from neuse.v1.orchestrator_pb2 import CollectGarbageResponse
from neuse_common.storage.blobs import FRESH_SECONDS, BlobStore
from neuse_orchestrator.jobs.running.runner import Runner
from neuse_orchestrator.jobs.storage.database import Database

_BATCH = 50
_RESERVE_BYTES = 4 << 20


class Retention:
    def __init__(self, database: Database, runner: Runner, store: BlobStore, reserve: Path) -> None:
        self._database, self._runner, self._store, self._reserve = database, runner, store, reserve

    @asynccontextmanager
    async def using_reserve(self) -> AsyncIterator[None]:
        """Opening SQLite and removing a job both start with writes, for which even a full disk must have room."""
        self._reserve.unlink(missing_ok=True)
        try:
            yield
        finally:
            if not self._database.shared:
                with suppress(OSError):
                    await asyncio.to_thread(self._reserve.write_bytes, bytes(_RESERVE_BYTES))

    async def collect(self, older_than_seconds: float | None, dry_run: bool) -> CollectGarbageResponse:
        age = self._store.retention_seconds if older_than_seconds is None else older_than_seconds
        if not age >= 0:
            raise BadInput("The age of what to remove must be zero or more.")
        run, table, cutoff = self._database.run, self._runner.table, time.time() - age
        async with self.using_reserve():
            expired = await run(table.expire, cutoff, dry_run)
            # An unfinished job may have files that it has not pinned yet: its upload, or footage that is on its way.
            if (oldest := await run(table.oldest_unfinished)) is not None:
                cutoff = min(cutoff, oldest - FRESH_SECONDS)
            collected = await self._store.collect(cutoff, {job.id: job.ended for job in expired}, dry_run)
            for start in range(0, 0 if dry_run else len(expired), _BATCH):
                batch = expired[start : start + _BATCH]
                await run(self._runner.engine.remove, [(job.id, job.runs) for job in batch])
                await run(table.remove, [job.id for job in batch])
        return CollectGarbageResponse(
            removed_jobs=len(expired), removed_blobs=collected.blobs, freed_bytes=collected.freed_bytes
        )
