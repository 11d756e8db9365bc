"""Runs this replica's jobs, and on PostgreSQL takes over those of replicas that have died."""

from __future__ import annotations

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NoReturn

import sqlalchemy as sa
import structlog

from neuse.errors import NeuseError, NotConfigured, Unreachable
from neuse.v1.orchestrator_pb2 import JOB_STATE_QUEUED, JOB_STATE_RUNNING
from neuse_orchestrator import metrics
from neuse_orchestrator.jobs.changes import Changes
from neuse_orchestrator.jobs.execution import Execution, retrying
from neuse_orchestrator.jobs.running.workflow import check_run_is_ours, on_loop, run_job
from neuse_orchestrator.jobs.running.workflow_engine import WorkflowEngine
from neuse_orchestrator.jobs.storage.database import Database
from neuse_orchestrator.jobs.storage.live_replicas import LiveReplicas, lock_key
from neuse_orchestrator.jobs.storage.table import JOBS, JobTable
from neuse_orchestrator.remote.peers import Peers
from neuse_orchestrator.settings import OrchestratorSettings

log = structlog.get_logger()

_EXCHANGE_SECONDS = 0.1  # how soon a cancel or progress crosses between replicas
_SCAN_SECONDS = 1.0
_RESTART_SECONDS = 0.5  # keeps a recurring failure from becoming a busy loop


class JobRunner:
    def __init__(self, database: Database, settings: OrchestratorSettings, peers: Peers, changes: Changes) -> None:
        self.engine = WorkflowEngine(database)
        self.table = JobTable(database.engine, self.engine.enqueue)
        self.executions: dict[str, Execution] = {}
        self._database, self._settings, self._peers, self._changes = database, settings, peers, changes
        self._loop = asyncio.get_running_loop()
        # On SQLite, the file lock proves that the previous process is gone. Reusing its executor id makes DBOS recover
        # its workflows.
        own_name = settings.executor_id or f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._executor_id = own_name if database.shared else "local"
        self._live_replicas = LiveReplicas(database.url, self._executor_id, settings.takeover_seconds)
        self._published: dict[str, bytes] = {}
        self._periodic_tasks: list[asyncio.Task[NoReturn]] = []

    async def start(self) -> None:
        await self._database.run(self._create_table)
        periodic = {self._update_metrics: _SCAN_SECONDS}
        if self._database.shared:
            await self._lock_executor_id()
            self._periodic_tasks.append(_every(self._live_replicas.beat_seconds, self._heartbeat))
            periodic |= {
                self._exchange: _EXCHANGE_SECONDS,
                self._fence: _EXCHANGE_SECONDS,
                self._take_over_lost_jobs: _SCAN_SECONDS,
            }
        await self._database.run(self.engine.launch, self._workflow, self._executor_id, self._settings.max_running_jobs)
        self._periodic_tasks += [_every(seconds, task) for task, seconds in periodic.items()]

    async def stop(self) -> None:
        for task in self._periodic_tasks:
            task.cancel()
        await asyncio.to_thread(self.engine.close)
        self._live_replicas.leave()

    async def _workflow(self, job_id: str, run: int) -> None:
        """Runs on DBOS's event loop."""
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(job_id=job_id)
        if not (execution := await on_loop(self._loop, self._begin(job_id, run))):
            return
        try:
            await run_job(execution, self._loop, await self._query(self.engine.steps, job_id, run))
        except Exception as error:
            # This run cannot go on, for example because a new release makes other calls than the stored steps.
            await asyncio.sleep(_RESTART_SECONDS)
            await check_run_is_ours()
            log.warning("starting a new run", cause=repr(error))
            await self._query(self.table.restart, job_id, run)
        finally:
            self._loop.call_soon_threadsafe(self._forget, execution)

    async def _begin(self, job_id: str, run: int) -> Execution | None:
        if not (claimed := await self._query(self.table.claim, job_id, run)):
            return None
        if previous := self.executions.get(job_id):
            previous.superseded.set()
        execution = Execution(claimed, self._database, self.table, self._peers, self._changes)
        self.executions[job_id] = execution
        self._changes.tell(job_id)
        log.info("job started", run=run, executor=self._executor_id)
        return execution

    def _forget(self, execution: Execution) -> None:
        if self.executions.get(execution.job.id) is execution:
            del self.executions[execution.job.id]

    async def _query(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Run database work, and retry it for as long as the database is down."""
        return await retrying(lambda: self._database.run(work, *arguments), lambda progress: None)

    def _create_table(self) -> None:
        with self._database.engine.begin() as connection:
            if self._database.shared:  # replicas start together
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_key("/table"))))
            JOBS.metadata.create_all(connection)

    async def _lock_executor_id(self) -> None:
        # If an earlier process with this id was cut off, PostgreSQL frees its lock only after the takeover time.
        with suppress(TimeoutError):
            async with asyncio.timeout(self._settings.takeover_seconds + 2):
                while not await self._database.run(self._live_replicas.heartbeat):
                    await asyncio.sleep(0.2)
                return
        raise NotConfigured(f"Another orchestrator runs as {self._executor_id}; give each its own NEUSE_EXECUTOR_ID.")

    async def _heartbeat(self) -> None:
        try:
            await self._database.run(self._live_replicas.heartbeat)
        except Unreachable:  # if only the old connection was dead, its lock is free and must be taken again at once
            await self._database.run(self._live_replicas.heartbeat)

    async def _fence(self) -> None:
        """Stop all executions once this replica has lost the database, before another replica takes them over."""
        if self._live_replicas.expiring:
            for execution in self.executions.values():
                if not execution.superseded.is_set():
                    log.warning("letting go of a job", job_id=execution.job.id)
                    execution.superseded.set()

    async def _exchange(self) -> None:
        """Publish the progress of this replica's jobs, and read the cancels and takeovers made by other replicas."""
        if not (executions := dict(self.executions)):
            return
        states = [(job_id, each.owner, each.progress.SerializeToString()) for job_id, each in executions.items()]
        news = [state for state in states if self._published.get(state[1]) != state[2]]
        for job_id, owner, cancelling in await self._database.run(self.table.exchange, list(executions), news):
            if owner != executions[job_id].owner:
                executions[job_id].superseded.set()
            elif cancelling:
                executions[job_id].cancelled.set()
        self._published = {owner: progress for _, owner, progress in states}

    async def _take_over_lost_jobs(self) -> None:
        def take_over(executor_id: str) -> None:
            log.warning("taking over the jobs of a lost orchestrator", executor=executor_id)
            self.engine.requeue_work_of(executor_id)

        await self._database.run(lambda: self._live_replicas.for_each_lost(self.engine.working_executors(), take_over))

    async def _update_metrics(self) -> None:
        counts = await self._database.run(self.table.count_unfinished)
        metrics.JOBS.labels("queued").set(counts[JOB_STATE_QUEUED])
        metrics.JOBS.labels("running").set(counts[JOB_STATE_RUNNING])


def _every(seconds: float, task: Callable[[], Awaitable[None]]) -> asyncio.Task[NoReturn]:
    async def repeat() -> NoReturn:
        while True:
            try:
                await task()
            except NeuseError:
                pass  # the database is down, which jobs and calls report
            except Exception:
                log.exception("a periodic task failed", name=task.__name__)
            await asyncio.sleep(seconds)

    return asyncio.create_task(repeat())
