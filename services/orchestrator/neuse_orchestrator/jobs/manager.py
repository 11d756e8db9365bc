"""The operations on jobs: submit, list, watch, cancel and resume. Any replica can serve them for any job."""

from __future__ import annotations

import asyncio
import math
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import structlog

from neuse.budgets import budget_of, set_budget, with_standing_budget
from neuse.errors import BadInput, NeuseError, Overloaded
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1.orchestrator_pb2 import Job, Work
from neuse_orchestrator.jobs import UNFINISHED, repeats
from neuse_orchestrator.jobs.changes import Changes
from neuse_orchestrator.jobs.execution import input_digests, is_transient, pin_inputs
from neuse_orchestrator.jobs.purchases import ledger
from neuse_orchestrator.jobs.retention import Retention
from neuse_orchestrator.jobs.running.runner import JobRunner
from neuse_orchestrator.jobs.storage.database import Database
from neuse_orchestrator.remote.peers import Peers
from neuse_orchestrator.remote.service_ports import ServicePorts
from neuse_orchestrator.repair.validation import admit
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
        self._runner = JobRunner(self._database, settings, peers, self._changes)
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

    async def submit(self, request: messages.SubmitJobRequest) -> messages.SubmitJobResponse:
        request_id, work = request.request_id, with_standing_budget(request.work)
        if len(request_id) > _MAX_REQUEST_ID or not request_id.isprintable():
            raise BadInput(f"A request id is at most {_MAX_REQUEST_ID} printable characters.")
        repeat_id = repeats.request_id(request)
        stored = await self._run(self._table.requested, repeat_id or request_id)
        if stored and repeat_id and not repeats.worth_joining(stored.job):
            await self._run(self._table.release, stored.job.id, repeats.PREFIX)
            stored = None
        job = Job(work=work, retention_seconds=self._peers.store.retention_seconds)
        if stored is None:
            job.paid = await self._admit(work)
            stored = await self._run(self._table.add, job, repeat_id or request_id)
            self._runner.engine.wake()
            log.info("job submitted", job_id=stored.job.id)
            # The job is already stored, and pins its inputs again when it starts.
            with suppress(NeuseError, OSError):
                await pin_inputs(self._peers.store, stored.job)
        if repeats.without_approval(stored.job.work) != repeats.without_approval(work):
            raise BadInput(f"The request id {request_id!r} was used for other work, in job {stored.job.id}.")
        return messages.SubmitJobResponse(
            job=self._live(stored.job), joined=bool(repeat_id) and stored.job.id != job.id
        )

    async def acknowledge(self, prefix: str) -> None:
        """Record that the user has a finished job's result, so that the same command starts a new job next time."""
        if (job := await self.get(prefix)).state == messages.JOB_STATE_DONE:
            await self._run(self._table.release, job.id, repeats.PREFIX)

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
        stored = await self._run(self._table.find, prefix)
        job = stored.job
        if job.state in UNFINISHED:
            await self._run(self._table.cancel, job.id)
        elif job.state == messages.JOB_STATE_PAUSED or ledger.has_open_order(job):
            await self._run(self._table.cancel_idle, stored)
            self._runner.engine.wake()
        if execution := self._runner.executions.get(job.id):
            execution.cancelled.set()
        self._changes.tell(job.id, ended=True)
        with suppress(TimeoutError):
            async with asyncio.timeout(_CANCEL_SECONDS):
                async for update in self.watch(job.id):
                    job = update
        return job

    async def resume(self, request: messages.ResumeJobRequest) -> Job:
        if not all(0 <= amount < math.inf for amount in budget_of(request).values()):
            raise BadInput("A budget must be a finite number, and not negative.")
        stored = await self._run(self._table.find, request.id)
        job = stored.job
        if job.state in UNFINISHED:
            await self._run(self._table.withdraw_cancel, job.id, stored.run)
        elif job.state != messages.JOB_STATE_DONE:
            if budget := budget_of(request):
                set_budget(job.work.repair, budget)
            job.work.goal.confirmed |= request.confirmed
            ledger.reopen(job, request.buy_again)
            await self._run(self._table.resume, stored)
        self._runner.engine.wake()
        return await self.get(job.id)

    async def pause(self) -> list[str]:
        """Pause this process's jobs, and return their ids. Other replicas' jobs are left running."""
        executions = self._runner.executions
        paused = await self._run(self._table.pause, list(executions) if self._database.shared else None)
        for job_id in paused:
            if job_id in executions:
                executions[job_id].superseded.set()
            self._changes.tell(job_id, ended=True)
        return paused

    async def _admit(self, work: Work) -> bool:
        """Refuse work that cannot run. Return whether it is known to cost money."""
        if work.ByteSize() > _MAX_WORK_BYTES:
            raise BadInput(f"A job's prompt, formula and options may take at most {_MAX_WORK_BYTES:,} bytes.")
        queued = (await self._run(self._table.count_unfinished))[messages.JOB_STATE_QUEUED]
        if queued >= self._settings.max_queued_jobs:
            raise Overloaded(f"The queue is full, with {queued:,} jobs; try later.")
        for digest in input_digests(work):
            await self._peers.store.size(digest)
        try:
            return await admit(work, ServicePorts(self._peers))
        except NeuseError as error:
            if not is_transient(error):
                raise
        return False  # a service is down, so the job repeats these checks when it starts

    def _live(self, job: Job) -> Job:
        """Add what the stored row lacks: the spending so far, and the progress of a job that runs here."""
        job.outcome.spent.CopyFrom(ledger.charged(job.purchases))  # an order under way counts already
        if job.state == messages.JOB_STATE_RUNNING and (execution := self._runner.executions.get(job.id)):
            job.progress.CopyFrom(execution.progress)
        return job
