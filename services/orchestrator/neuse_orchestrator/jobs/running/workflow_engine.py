"""DBOS: the queue, and the store of each run's steps. Every method blocks. A process can hold one engine at a time."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Iterable
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from neuse_orchestrator.jobs.storage.database import Database

# Stored with every run, so none of these may change. By default DBOS would derive the version from the source text.
_NAME, _VERSION, _WORKFLOW, _QUEUE = "neuse", "1", "job", "jobs"
_POLL_SECONDS = 0.2  # a job that this replica queues is started without waiting for the poll

Workflow = Callable[[str, int], Coroutine[Any, Any, None]]


class WorkflowEngine:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._serializer = DBOSPortableJSONSerializer()  # the default is pickle
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=self._serializer,
            application_name=_NAME,
            lazy=True,
            retry_connection_errors=False,
        )

    def launch(self, workflow: Workflow, executor_id: str, concurrency: int) -> None:
        """Call from a thread with no event loop: DBOS then runs workflows on its own loop, and leaves ours alone."""

        async def job(job_id: str, run: int) -> None:
            await workflow(job_id, run)

        # DBOS looks for new queues only once a second, so ours has to exist before the launch.
        DBOS.migrate(self._database.url.render_as_string(hide_password=False))
        self._client.register_queue(_QUEUE, worker_concurrency=concurrency, polling_interval_sec=_POLL_SECONDS)
        DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)(job)
        DBOS(
            config={
                "name": _NAME,
                "application_version": _VERSION,
                "executor_id": executor_id,
                "system_database_engine": self._database.workflow_engine,
                "serializer": self._serializer,
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        DBOS.launch()

    def close(self) -> None:
        """Stop the workflows where they are, for the next process to go on with."""
        DBOS.destroy(destroy_registry=True)

    def enqueue(self, connection: sa.Connection, job_id: str, run: int) -> None:
        self._client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": _WORKFLOW,
                "queue_name": _QUEUE,
                "workflow_id": _workflow_id(job_id, run),
                "app_version": _VERSION,
            },
            job_id,
            run,
        )

    def wake(self) -> None:
        DBOS.wake_queue(_QUEUE)

    def steps(self, job_id: str, runs: int) -> list[tuple[str, Any]]:
        """Return the name and the output of each step of a job's first runs."""
        runs_steps = (self._client.list_workflow_steps(_workflow_id(job_id, run)) for run in range(runs))
        return [(step["function_name"], step["output"]) for steps in runs_steps for step in steps]

    def working_executors(self) -> set[str]:
        running = self._client.list_workflows(status="PENDING", name=_WORKFLOW, load_input=False, load_output=False)
        return {workflow.executor_id for workflow in running if workflow.executor_id}

    def requeue_work_of(self, executor_id: str) -> None:
        DBOS.recover_workflows([executor_id])
        self.wake()

    def remove(self, jobs: Iterable[tuple[str, int]]) -> None:
        """Delete all runs of these (id, number of runs)."""
        self._client.delete_workflows([_workflow_id(job_id, run) for job_id, runs in jobs for run in range(runs)])


def _workflow_id(job_id: str, run: int) -> str:
    return f"{job_id}.{run}"
