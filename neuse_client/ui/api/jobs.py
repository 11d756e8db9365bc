"""Routes of durable jobs. These are the ones that can spend money."""

from __future__ import annotations

import tempfile
from itertools import islice
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from neuse.budgets import budget_of
from neuse.errors import NotFound
from neuse.v1.orchestrator_pb2 import Job
from neuse_client.client import Client
from neuse_client.connection import OnProgress
from neuse_client.exports import Exports
from neuse_client.report.draft_files import extension
from neuse_client.report.story import Story
from neuse_client.results import JobResult, Json
from neuse_client.ui.api import replies, requests
from neuse_client.ui.api.files import Digest, attachment, sends, stored_file
from neuse_client.ui.api.slow_calls import progress_json, reply_to


def router(client: Client, scratch: Path) -> APIRouter:
    routes = APIRouter(prefix="/jobs", tags=["jobs"])

    @routes.post("", response_model=replies.Job)
    def start_job(body: requests.JobRequest) -> Json:
        """Start a repair, or a generation. It outlives the request and this server."""
        return job_json(client.jobs.submit(body.work(), body.request_id))

    @routes.get("", response_model=replies.Jobs)
    def list_jobs(limit: Annotated[int, Query(ge=1, le=10_000)] = 50) -> Json:
        """List jobs, newest first."""
        return {"jobs": [job_json(job) for job in islice(client.jobs.list(limit), limit)]}

    @routes.get("/{job_id}", response_model=replies.Job)
    async def get_job(request: Request, job_id: str, wait: bool = False) -> Response:
        """Fetch a job as it is now or, with `wait`, once it has ended. A caller that goes away leaves it running."""

        def fetch(report: OnProgress) -> Json:
            if wait:
                return job_json(client.wait(job_id, on_update=lambda job: report(job.progress)).job)
            return job_json(client.jobs.get(job_id))

        return await reply_to(request, fetch)

    @routes.post("/{job_id}/cancel", response_model=replies.Job)
    def cancel_job(job_id: str) -> Json:
        """Stop a job. Paid footage is kept."""
        return job_json(client.jobs.cancel(job_id))

    @routes.post("/{job_id}/resume", response_model=replies.Job)
    def resume_job(job_id: str, body: requests.ResumeRequest | None = None) -> Json:
        """Continue a failed, cancelled or paused job."""
        return job_json(client.jobs.resume(job_id, **(body or requests.ResumeRequest()).model_dump()))

    @routes.get("/{job_id}/video", **sends("video/*"))
    def download_video(job_id: str) -> Response:
        """Fetch the job's best video."""
        job = client.jobs.get(job_id)
        if not (digest := job.outcome.video.digest):
            raise NotFound(f"Job {job.id} has no video: it is {JobResult(job).state}.")
        return stored_file(client, digest, f"{job.id}{extension(client, digest)}")

    @routes.get("/{job_id}/footage/{digest}", **sends("video/*"))
    def download_footage(job_id: str, digest: Digest) -> Response:
        """Fetch the footage of one of the job's rounds, whether it was kept or not."""
        job = client.jobs.get(job_id)
        for number, done in enumerate(job.outcome.rounds, 1):
            if done.footage.digest == digest:
                return stored_file(client, digest, f"{job.id}-generation-{number}{extension(client, digest)}")
        raise NotFound(f"Job {job.id} has no such footage.")

    @routes.get("/{job_id}/report", **sends("text/html"))
    def download_report(job_id: str) -> Response:
        """Fetch the job's self-contained page."""
        return exported(job_id, "report", ".html", "text/html")

    @routes.get("/{job_id}/comparison", **sends("video/mp4"))
    def download_comparison(job_id: str) -> Response:
        """Fetch before and after as one captioned video."""
        return exported(job_id, "compare", ".mp4", "video/mp4")

    def exported(job_id: str, kind: str, suffix: str, media_type: str) -> Response:
        result = JobResult(client.jobs.get(job_id))
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            path = Path(folder, f"{result.job.id}-{kind}{suffix}")
            if not Exports(**{kind: path}).write(client, result):
                raise NotFound(f"Job {result.job.id} has no video: it is {result.state}.")
            return Response(path.read_bytes(), media_type=media_type, headers=attachment(path.name))

    return routes


def job_json(job: Job) -> Json:
    result = JobResult(job)
    return result.to_json() | {
        "prompt": Story.of(result).title,
        "budget": budget_of(job.work.repair),
        "created": job.create_time.ToJsonString(),
        "progress": progress_json(job.progress),
        "video": job.outcome.video.digest or None,
    }
