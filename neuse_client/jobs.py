"""The orchestrator's durable jobs. Wherever a job's id is asked for, a unique prefix will do."""

from __future__ import annotations

import hashlib
import logging
import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from neuse.budgets import budget_of, with_standing_budget
from neuse.errors import BadInput, NeuseError, Unavailable
from neuse.v1 import orchestrator_pb2, orchestrator_pb2_grpc
from neuse.v1.orchestrator_pb2 import CollectGarbageResponse, Job, Work
from neuse_client.connection import Connection
from neuse_client.files import StrPath, check_outputs
from neuse_client.media import MediaClient
from neuse_client.resending import PAUSE_SECONDS, resending

log = logging.getLogger("neuse")

UNFINISHED = (orchestrator_pb2.JOB_STATE_QUEUED, orchestrator_pb2.JOB_STATE_RUNNING)
RECONNECT_SECONDS = 600  # how long a watch waits for a server that it has lost


class JobsClient:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = orchestrator_pb2_grpc.OrchestratorServiceStub(connection.channel)

    def submit(self, work: Work, request_id: str = "") -> Job:
        """Start a job. Repeating a request id returns the first job, so give one if you may call again."""
        return self._submit(work, request_id).job

    def start(self, work: Work, output: StrPath | None, request_id: str = "", *, new: bool = False) -> Job:
        """As `submit`, but go on with an earlier job for this work and output whose result was never acknowledged.

        `new`, or a request id, turns that off.
        """
        target = os.fsencode(os.path.realpath(output) if output else "")
        reply = self._submit(work, request_id, "" if new or request_id else hashlib.sha256(target).hexdigest())
        if not reply.joined:
            return reply.job
        job = reply.job
        doing = "Joining" if job.state in UNFINISHED else "Using the footage of"
        log.warning(
            f"{doing} job {job.id}, which the same command started and which has spent "
            f"${job.outcome.spent.dollars:.2f}; --new starts another."
        )
        budget = budget_of(with_standing_budget(work).repair)
        return self.resume(job.id, buy_again=False, confirmed=work.goal.confirmed, **budget)

    def acknowledge(self, job_id: str) -> None:
        """Record that the user has received a job's result. `start` then begins a new job for the same work."""
        with suppress(NeuseError):  # at worst, the next command delivers this result again
            self._connection.call(self._stub.AcknowledgeJob, orchestrator_pb2.AcknowledgeJobRequest(id=job_id))

    def get(self, job_id: str) -> Job:
        return self._resending(self._stub.GetJob, orchestrator_pb2.GetJobRequest(id=job_id))

    def list(self, page_size: int = 0) -> Iterator[Job]:
        """Yield every kept job, newest first and without scores."""
        request = orchestrator_pb2.ListJobsRequest(page_size=page_size)
        while True:
            page = self._connection.call(self._stub.ListJobs, request)
            yield from page.jobs
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def watch(self, job_id: str) -> Iterator[Job]:
        """Yield the job after each change, until it has ended. Outlasts a restart of the server."""
        job, lost = self.get(job_id), None
        request = orchestrator_pb2.WatchJobRequest(id=job.id)
        while True:
            try:
                for response in self._connection.stream(self._stub.WatchJob, request):
                    job, lost = response.job, None
                    yield job
                return
            except Unavailable as error:
                if lost is None:
                    lost, job = time.monotonic(), _waiting(job, error)
                    yield job
                if time.monotonic() - lost > RECONNECT_SECONDS:
                    raise Unavailable(f"{error} The job is not lost; try `neuse jobs watch {job.id}` later.") from None
                time.sleep(PAUSE_SECONDS)

    def cancel(self, job_id: str) -> Job:
        """Stop a job. One that awaits footage which is already paid for may still be running on return."""
        return self._resending(self._stub.CancelJob, orchestrator_pb2.CancelJobRequest(id=job_id))

    def resume(
        self,
        job_id: str,
        *,
        buy_again: bool = False,
        confirmed: bool = False,
        budget_dollars: float | None = None,
        budget_seconds: float | None = None,
    ) -> Job:
        """Continue a failed, cancelled or paused job.

        `buy_again` repeats an order whose outcome is unknown, `confirmed` accepts a doubtful reading of the prompt, and
        a budget replaces the job's own.
        """
        request = orchestrator_pb2.ResumeJobRequest(
            id=job_id,
            buy_again=buy_again,
            confirmed=confirmed,
            budget_dollars=budget_dollars,
            budget_seconds=budget_seconds,
        )
        return self._connection.call(self._stub.ResumeJob, request).job  # sent once: a repeat could buy once more

    def download_segments(self, job: Job, folder: StrPath) -> Sequence[Path]:
        """Write all footage that a job has generated, used or not, as JOB-generation-N.mp4, and return the paths."""
        takes = {take.digest for take in job.work.repair.takes}
        footage = {purchase.number + 1: purchase.result.footage.digest for purchase in job.purchases}
        segments = {
            Path(folder, f"{job.id}-generation-{number}.mp4"): digest
            for number, digest in footage.items()
            if digest and digest not in takes
        }
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot make the folder {folder}: {error.strerror}.") from None
        check_outputs(segments)
        for path, digest in segments.items():
            MediaClient(self._connection).download(digest, path)
        return [*segments]

    def collect_garbage(
        self, older_than_seconds: float | None = None, *, dry_run: bool = False, include_paid: bool = False
    ) -> CollectGarbageResponse:
        """Remove jobs that ended longer ago than this, or than the server's retention, and unneeded media.

        What cost money stays, unless `include_paid` is set.
        """
        request = orchestrator_pb2.CollectGarbageRequest(
            older_than_seconds=older_than_seconds, dry_run=dry_run, include_paid=include_paid
        )
        return self._connection.call(self._stub.CollectGarbage, request)

    def _submit(self, work: Work, request_id: str, repeat_key: str = "") -> orchestrator_pb2.SubmitJobResponse:
        request = orchestrator_pb2.SubmitJobRequest(
            request_id=request_id or uuid.uuid4().hex, work=with_standing_budget(work), repeat_key=repeat_key
        )
        return resending(lambda: self._connection.call(self._stub.SubmitJob, request))

    def _resending(self, method: Any, request: Any) -> Job:
        job: Job = resending(lambda: self._connection.call(method, request).job)
        return job


def naming_job(message: str, job_id: str) -> str:
    """Put the job's id in an error message, since the user needs it to resume the job or fetch its footage."""
    return message if job_id in message else f"Job {job_id}: {message}"


def _waiting(job: Job, error: Unavailable) -> Job:
    shown = Job()
    shown.CopyFrom(job)
    shown.progress.Clear()
    shown.progress.stage = f"Reconnecting: {error}"
    return shown
