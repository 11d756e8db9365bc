"""Removing old jobs, and the media that no kept job needs. What cost money goes only when the user says so."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from neuse.errors import BadInput
from neuse.v1.orchestrator_pb2 import CollectGarbageRequest, CollectGarbageResponse, Job
from neuse_common.storage.blobs import FRESH_SECONDS, TASK_HOLDER, BlobStore
from neuse_orchestrator.jobs.purchases import ledger
from neuse_orchestrator.jobs.running.runner import JobRunner
from neuse_orchestrator.jobs.storage.database import Database

Holders = dict[str, float]  # when each last needed its blobs, in seconds since the epoch

_BATCH = 50
_RESERVE_BYTES = 4 << 20


class Retention:
    def __init__(self, database: Database, runner: JobRunner, store: BlobStore, reserve: Path) -> None:
        self._database, self._runner, self._store, self._reserve = database, runner, store, reserve

    @asynccontextmanager
    async def using_reserve(self) -> AsyncIterator[None]:
        """Delete the reserve file for the length of the block, and then write it again.

        Opening SQLite and removing a job both need to write. The reserve gives them room when the disk is full.
        """
        self._reserve.unlink(missing_ok=True)
        try:
            yield
        finally:
            if not self._database.shared:
                with suppress(OSError):
                    await asyncio.to_thread(self._reserve.write_bytes, bytes(_RESERVE_BYTES))

    async def collect(self, request: CollectGarbageRequest) -> CollectGarbageResponse:
        by_default, dry_run, now = not request.HasField("older_than_seconds"), request.dry_run, time.time()
        age = self._store.retention_seconds if by_default else request.older_than_seconds
        if not age >= 0:
            raise BadInput("The age of what to remove must be zero or more.")
        run, table, cutoff = self._database.run, self._runner.table, now - age
        done = CollectGarbageResponse()

        def may_go(job: Job) -> bool:
            if by_default and now - job.update_time.ToSeconds() < job.retention_seconds:
                return False
            if not ledger.cost_money(job):
                return True
            cost = ledger.charged(job.purchases)
            done.paid_jobs.append(job.id)
            done.paid.dollars += cost.dollars
            done.paid.seconds += cost.seconds
            return request.include_paid

        async with self.using_reserve():
            expired = await run(table.expire, cutoff, may_go, dry_run)
            released = {job.id: job.ended for job in expired}
            of_expired, jobless = await self._paid_tasks(released, cutoff)
            released |= of_expired | (jobless if request.include_paid else {})
            # An unfinished job may have files that it has not pinned yet: its upload, or footage that is on its way.
            if (oldest := await run(table.oldest_unfinished)) is not None:
                cutoff = min(cutoff, oldest - FRESH_SECONDS)
            collected = await self._store.collect(cutoff, released, dry_run)
            for start in range(0, 0 if dry_run else len(expired), _BATCH):
                batch = expired[start : start + _BATCH]
                await run(self._runner.engine.remove, [(job.id, job.runs) for job in batch])
                await run(table.remove, [job.id for job in batch])
        done.removed_jobs, done.paid_clips = len(expired), len(jobless)
        done.removed_blobs, done.freed_bytes = collected.blobs, collected.freed_bytes
        return done

    async def _paid_tasks(self, expired: Holders, cutoff: float) -> tuple[Holders, Holders]:
        """Return two sets of generator tasks that pin paid footage: those of expired jobs, and old ones with no job."""
        held = await self._store.holders(TASK_HOLDER)
        # A task id starts with its job's id; see `purchasing.buy`.
        jobs = {holder: holder.removeprefix(TASK_HOLDER).partition("-")[0] for holder in held}
        existing = await self._database.run(self._runner.table.existing, set(jobs.values()))
        of_expired = {holder: expired[job] for holder, job in jobs.items() if job in expired}
        others = (holder for holder, job in jobs.items() if job not in expired and job not in existing)
        return of_expired, {holder: cutoff for holder in others if held[holder] <= cutoff}
