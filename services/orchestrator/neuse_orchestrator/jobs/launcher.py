"""Starts DBOS and the job manager on first use. Importing DBOS takes a second, which a check should not wait for."""

from __future__ import annotations

import asyncio
import contextvars
import sqlite3
from contextlib import closing, suppress
from importlib import import_module
from typing import TYPE_CHECKING

import structlog
from filelock import FileLock, Timeout

from neuse.errors import NotConfigured
from neuse.v1.orchestrator_pb2 import CollectGarbageRequest
from neuse_common.serving.service import Host
from neuse_common.storage.blobs import collect_regularly
from neuse_orchestrator.jobs import UNFINISHED
from neuse_orchestrator.remote.peers import Peers
from neuse_orchestrator.settings import OrchestratorSettings

if TYPE_CHECKING:
    from neuse_orchestrator.jobs.manager import Jobs

log = structlog.get_logger()


class Launcher:
    def __init__(self, host: Host, settings: OrchestratorSettings, peers: Peers) -> None:
        self._host, self._settings, self._peers = host, settings, peers
        self._file = host.settings.home_folder / "jobs.sqlite"
        self._shared = bool(settings.database_url.get_secret_value())
        if host.settings.replica and not self._shared:
            raise NotConfigured("Replicas must share a database; set NEUSE_DATABASE_URL for all of them.")
        self._launching: asyncio.Task[Jobs] | None = None
        self._collecting: asyncio.Task[None] | None = None
        self._lock = FileLock(self._file.with_suffix(".lock"), thread_local=False)
        try:
            if not self._shared:
                self._lock.acquire(timeout=0)
        except Timeout:
            raise NotConfigured(
                f"Another neuse process runs the jobs in {self._file.parent}; stop it (`neuse daemon stop` if it is "
                "the local daemon), use another NEUSE_HOME, or share PostgreSQL through NEUSE_DATABASE_URL."
            ) from None
        self.recovered = [] if self._shared else self._left_unfinished()

    async def start(self) -> None:
        self._collecting = asyncio.create_task(collect_regularly(self._collect))
        if not self._host.private:
            await self.jobs()
        elif self._shared or self.recovered:
            self._launch()

    async def jobs(self) -> Jobs:
        return await asyncio.shield(self._launch())

    async def busy(self) -> bool:
        if self._launching and self._launching.done():
            return await self._launching.result().busy()
        return self._launching is not None

    async def pause(self) -> list[str]:
        return await (await self.jobs()).pause() if self._launching or self.recovered else []

    async def stop(self) -> None:
        if self._collecting:
            self._collecting.cancel()
        if self._launching:
            with suppress(Exception):  # logged where it was raised
                await self._launching
        if self._launching:
            await self._launching.result().close()
        self._lock.release()

    def _launch(self) -> asyncio.Task[Jobs]:
        async def launch() -> Jobs:
            try:
                await asyncio.to_thread(import_module, "neuse_orchestrator.jobs.manager")
                from neuse_orchestrator.jobs.manager import Jobs

                jobs = Jobs(self._file, self._settings, self._peers)
                await jobs.open()
            except Exception as error:
                log.warning("jobs cannot run", cause=str(error))
                self._launching = None  # the next call tries again
                raise
            return jobs

        self._launching = self._launching or asyncio.create_task(launch(), context=contextvars.Context())
        return self._launching

    def _left_unfinished(self) -> list[str]:
        """Return the ids of the unfinished jobs in SQLite, without importing DBOS.

        An unreadable database gives an empty list here. The first call that needs it reports the error.
        """
        if self._file.exists():
            with suppress(sqlite3.Error), closing(sqlite3.connect(self._file)) as database:
                return [
                    row[0] for row in database.execute("SELECT id FROM neuse_jobs WHERE state IN (?, ?)", UNFINISHED)
                ]
        return []

    async def _collect(self) -> None:
        if self._shared or self._file.exists():
            await (await self.jobs()).collect(CollectGarbageRequest())
        else:
            await self._host.store.apply_retention()
