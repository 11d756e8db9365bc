"""The routes that only the page to work in uses: its saved shots, and results as HTML in the report's own parts."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response

from neuse.errors import NotFound
from neuse.v1.editor_pb2 import Rendered, RenderRequest
from neuse_client.client import Client
from neuse_client.connection import OnProgress
from neuse_client.report.story import Story
from neuse_client.report.view import Preview, View
from neuse_client.results import CheckResult, JobResult, Json
from neuse_client.ui.api import requests
from neuse_client.ui.api.jobs import job_json
from neuse_client.ui.api.slow_calls import reply_to
from neuse_client.ui.server import render
from neuse_client.ui.shots import Shots

LISTED_SHOTS = 50
CACHED_PREVIEWS = 64
SHORT_SECONDS, SHORT_HEIGHT, LONG_HEIGHT = 60, 720, 240  # a long video is shown smaller, to be ready sooner

ShotId = Annotated[str, Path(pattern=r"^[0-9a-f]{8,32}$")]


def router(client: Client, shots: Shots) -> APIRouter:
    routes = APIRouter(prefix="/page", include_in_schema=False)

    @lru_cache(CACHED_PREVIEWS)
    def rendered(request: bytes) -> Rendered:
        return client.editor.render(RenderRequest.FromString(request))

    def linked_preview(request: RenderRequest, duration: float) -> Preview:
        request.preview_height = SHORT_HEIGHT if duration <= SHORT_SECONDS else LONG_HEIGHT
        try:
            client.media.probe(rendered(request.SerializeToString()).digest)
        except NotFound:  # `neuse gc` has removed it
            rendered.cache_clear()
        preview = rendered(request.SerializeToString())
        return Preview(f"/v1/files/{preview.digest}", preview.info)

    def html_of(result: CheckResult | JobResult) -> str:
        return render("stage.html", view=View.of(client, Story.of(result), linked_preview))

    @routes.post("/check")
    async def check(request: Request, body: requests.CheckRequest) -> Response:
        def checked(report: OnProgress) -> Json:
            result = client.preview(body.work(), report)
            return result.to_json() | {"html": html_of(result)}

        return await reply_to(request, checked)

    @routes.get("/jobs/{job_id}")
    def job(job_id: str) -> Json:
        result = JobResult(client.jobs.get(job_id))
        return job_json(result.job) | {"html": html_of(result)}

    @routes.get("/shots")
    def list_shots() -> Json:
        return {"shots": shots.newest(LISTED_SHOTS)}

    @routes.get("/shots/{shot_id}")
    def get_shot(shot_id: ShotId) -> Json:
        return shots.get(shot_id)

    @routes.put("/shots/{shot_id}", status_code=204)
    def save_shot(shot_id: ShotId, inputs: dict[str, Any]) -> None:
        shots.save(shot_id, inputs)

    @routes.delete("/shots/{shot_id}", status_code=204)
    def remove_shot(shot_id: ShotId) -> None:
        shots.remove(shot_id)

    @routes.post("/shots/{shot_id}/jobs")
    def start_job(shot_id: ShotId, body: requests.PlanRequest, known_jobs: int) -> Json:
        """Start a job. Repeated work returns the same job until the page has listed it, so a reload buys nothing."""
        work = body.work()
        fingerprint = hashlib.sha256(work.SerializeToString(deterministic=True)).hexdigest()
        job = client.jobs.submit(work, f"page-{shot_id}-{known_jobs}-{fingerprint}")
        shots.add_job(shot_id, job.id)
        return job_json(job)

    return routes
