"""What callers do with jobs. Any replica can do all of it, whichever one runs the job."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import structlog

from neuse.errors import BadInput, NeuseError, Overloaded
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1.orchestrator_pb2 import Job, Work
from neuse_orchestrator.jobs import UNFINISHED
from neuse_orchestrator.jobs.changes import Changes
from neuse_orchestrator.jobs.execution import passes, pin_inputs
from neuse_orchestrator.jobs.purchases import ledger
from neuse_orchestrator.jobs.retention import Retention
from neuse_orchestrator.jobs.running.runner import Runner
from neuse_orchestrator.jobs.storage.database import Database
from neuse_orchestrator.remote.peers import Peers
from neuse_orchestrator.remote.service_ports import ServicePorts
from neuse_orchestrator.repair.validation import validate
from neuse_orchestrator.settings import OrchestratorSettings

log = structlog.get_logger()

_DEFAULT_PAGE, _MAX_PAGE = 50, 500
_MAX_REQUEST_ID = 200
_MAX_WORK_BYTES = 1 << 20
_CANCEL_SECONDS = 10
_POLL_SECONDS = 0.1  # for changes made by another replica


class Jobs:
    def __init__(self, file: Path, settings: OrchestratorSettings, peers: Peers) -> None:
        self._settings, self._peers = settings, peers
        self._database = Database(settings.database_url.get_secret_value(), file, settings.takeover_seconds)
        self._changes = Changes()
        self._runner = Runner(self._database, settings, peers, self._changes)
        self._retention = Retention(self._database, self._runner, peers.store, file.with_suffix(".reserve"))
        self._run, self._table = self._database.run, self._runner.table
        self.collect = self._retention.collect

    async def open(self) -> None:
        try:
            async with self._retention.using_reserve():
                await self._runner.start()
        except Exception:
            await self.close()
            raise

    async def close(self) -> None:
        await self._runner.stop()
        self._database.close()

    async def busy(self) -> bool:
        with suppress(NeuseError):
            return any((await self._run(self._table.count_unfinished)).values())
        return bool(self._runner.executions)

    async def submit(self, work: Work, request_id: str) -> Job:
        if len(request_id) > _MAX_REQUEST_ID or not request_id.isprintable():
            raise BadInput(f"A request id is at most {_MAX_REQUEST_ID} printable characters.")
        stored = await self._run(self._table.requested, request_id)
        if stored is None:
            await self._admit(work)
            stored = await self._run(self._table.add, work, request_id)
            self._runner.engine.wake()
            log.info("job submitted", job_id=stored.job.id)
            with suppress(NeuseError, OSError):  # the job exists, and tries again when it starts
                await pin_inputs(self._peers.store, stored.job)
        if stored.job.work != work:
            raise BadInput(f"The request id {request_id!r} was used for other work, in job {stored.job.id}.")
        return stored.job

    async def get(self, prefix: str) -> Job:
        return self._live((await self._run(self._table.find, prefix)).job)

    async def page(self, size: int, token: str) -> messages.ListJobsResponse:
        if size < 0 or not re.fullmatch(r"[0-9]{0,18}", token):
            raise BadInput("The page size must not be negative, and the page token must come from an earlier page.")
        size, before = min(size or _DEFAULT_PAGE, _MAX_PAGE), int(token) if token else None
        jobs, following = await self._run(self._table.page, size, before)
        for job in jobs:
            for draft in (job.outcome.before, job.outcome.after, *(done.draft for done in job.outcome.rounds)):
                if draft.HasField("scores"):
                    draft.ClearField("scores")
        return messages.ListJobsResponse(jobs=map(self._live, jobs), next_page_token=str(following or ""))

    async def watch(self, prefix: str) -> AsyncIterator[Job]:
        job = await self.get(prefix)
        with self._changes.watching(job.id) as watcher:
            yield job
            while job.state in UNFINISHED:
                await watcher.next_change(_POLL_SECONDS if self._database.shared else None)
                previous, job = job, await self.get(job.id)
                if job != previous:
                    yield job

    async def cancel(self, prefix: str) -> Job:
        job = await self.get(prefix)
        await self._run(self._table.cancel, job.id)
        if execution := self._runner.executions.get(job.id):
            execution.cancelled.set()
        self._changes.tell(job.id, ended=True)
        with suppress(TimeoutError):
            async with asyncio.timeout(_CANCEL_SECONDS):
                async for update in self.watch(job.id):
                    job = update
        return job

    async def resume(self, prefix: str, buy_again: bool) -> Job:
        stored = await self._run(self._table.find, prefix)
        if stored.job.state in (messages.JOB_STATE_FAILED, messages.JOB_STATE_CANCELLED):
            ledger.reopen(stored.job, buy_again)
            await self._run(self._table.resume, stored)
            self._runner.engine.wake()
        return await self.get(stored.job.id)

    async def _admit(self, work: Work) -> None:
        if work.ByteSize() > _MAX_WORK_BYTES:
            raise BadInput(f"A job's prompt, formula and options may take at most {_MAX_WORK_BYTES:,} bytes.")
        queued = (await self._run(self._table.count_unfinished))[messages.JOB_STATE_QUEUED]
        if queued >= self._settings.max_queued_jobs:
            raise Overloaded(f"The queue is full, with {queued:,} jobs; try later.")
        for video in (*([work.video] if work.HasField("video") else []), *work.repair.takes):
            await self._peers.store.size(video.digest)
        try:
            await validate(work, ServicePorts(self._peers))
        except NeuseError as error:
            if not passes(error):
                raise

    def _live(self, job: Job) -> Job:
        job.outcome.spent.CopyFrom(ledger.charged(job.purchases))  # an order under way counts already
        if job.state == messages.JOB_STATE_RUNNING and (execution := self._runner.executions.get(job.id)):
            job.progress.CopyFrom(execution.progress)
        return job
