"""One process's attempt at a job: its state in memory, its writes and its retries. Runs on the server's event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import structlog

from neuse.errors import NeuseError, Overloaded, Reason, Unreachable
from neuse.v1.media_pb2 import Progress
from neuse.v1.orchestrator_pb2 import Job, Work
from neuse_common.serving.interceptors import as_expected
from neuse_common.storage.blobs import BlobStore
from neuse_common.waiting import run_until_set
from neuse_orchestrator.jobs import UNFINISHED
from neuse_orchestrator.jobs.changes import Changes
from neuse_orchestrator.jobs.storage.database import Database
from neuse_orchestrator.jobs.storage.table import JobTable, StoredJob
from neuse_orchestrator.remote.peers import Peers

log = structlog.get_logger()
Result = TypeVar("Result")

MAX_STARTS = 25  # starts with no progress in between; a job that needs more is probably what crashes the process
_WAITING = "Waiting: "
_FIRST_PAUSE_SECONDS = 0.1
_OUTAGE_PAUSE_SECONDS = 1  # the longest pause while a service is down, which is cheap to retry
_OVERLOAD_PAUSE_SECONDS = 15


class Cancelled(Exception):
    """The user cancelled the job."""


class Superseded(Exception):
    """Another execution has the job now."""


class Execution:
    def __init__(self, claimed: StoredJob, database: Database, table: JobTable, peers: Peers, changes: Changes) -> None:
        self.job = claimed.job
        self.owner = claimed.owner
        self.starts = claimed.starts
        self.format = claimed.format
        self.peers = peers
        self.tasks_asked_about: set[str] = set()
        self.progress = Progress(stage="Starting")
        self.cancelled = asyncio.Event()
        self.superseded = asyncio.Event()
        if claimed.cancelling:
            self.cancelled.set()
        self._version = claimed.version
        self._database, self._table, self._changes = database, table, changes

    def report(self, progress: Progress) -> None:
        if progress != self.progress:
            self.progress = progress
            self._changes.tell(self.job.id)

    def announce(self, stage: str) -> None:
        """Report a stage that is about to start, unless an outage is shown. That stays until a call succeeds."""
        if not self.progress.stage.startswith(_WAITING):
            self.report(Progress(stage=stage))

    async def save(self) -> None:
        """Store the job. Raises Superseded if another execution owns it by now."""
        self._version += 1
        change = (self.job.id, self.owner, self._version, self.job.state, self.job.SerializeToString())
        if not await self.retrying(lambda: self._database.run(self._table.save, *change)):
            raise Superseded
        self._changes.tell(self.job.id, ended=self.job.state not in UNFINISHED)

    async def keep(self, digest: str) -> None:
        """Copy a file that the generator made into our store, for as long as the job is kept."""
        await self.peers.store.pin(digest, self.job.id)
        await self.peers.generator.fetch(digest)

    async def retrying(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """As the function `retrying`, with the outage shown as the job's progress while it lasts."""
        before = self.progress
        result = await retrying(work, self.report)
        if self.progress.stage.startswith(_WAITING):
            self.report(Progress(stage="Going on") if before.stage.startswith(_WAITING) else before)
        return result

    async def unless_stopped(self, work: Callable[[], Awaitable[Result]], *, cancellable: bool) -> Result:
        """Run the work. If the job is taken over or cancelled meanwhile, stop it and raise Superseded or Cancelled."""
        stops = {Superseded: self.superseded} | ({Cancelled: self.cancelled} if cancellable else {})
        if not any(event.is_set() for event in stops.values()):
            task = await run_until_set(work(), *stops.values())
            if not task.cancelled():
                return task.result()
        raise next((kind for kind, event in stops.items() if event.is_set()), Superseded)


def input_digests(work: Work) -> set[str]:
    options = work.repair
    videos = {video.digest for video in (work.video, *options.takes)}
    return (videos | {image.digest for image in (options.image, options.last_image, *options.references)}) - {""}


async def pin_inputs(store: BlobStore, job: Job) -> None:
    for digest in input_digests(job.work):
        await store.pin(digest, job.id)


def is_transient(error: NeuseError) -> bool:
    """Whether to retry: a service or the store is unreachable or overloaded.

    A service that answers that its own back end has failed is not retried.
    """
    return isinstance(error, Unreachable | Overloaded) or error.reason == Reason.STORE_DOWN


async def retrying(work: Callable[[], Awaitable[Result]], report: Callable[[Progress], None]) -> Result:
    """Repeat the work for as long as something that it needs is down or overloaded."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            return await work()
        except (NeuseError, OSError) as failure:
            if not is_transient(error := as_expected(failure)):
                raise
        if pause == _FIRST_PAUSE_SECONDS:
            log.warning("waiting", cause=str(error))
        report(Progress(stage=f"{_WAITING}{error}"))
        await asyncio.sleep(pause)
        pause = min(2 * pause, _OVERLOAD_PAUSE_SECONDS if isinstance(error, Overloaded) else _OUTAGE_PAUSE_SECONDS)
