"""The HTTP API. Each route decodes a request, calls the client, and returns the JSON that a command would print."""

from __future__ import annotations

from pathlib import Path

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from neuse_client.client import Client
from neuse_client.ui.api import checks, files, jobs
from neuse_client.ui.api.replies import Error


def router(client: Client, scratch: Path, max_upload_bytes: int) -> APIRouter:
    api = APIRouter(
        prefix="/v1",
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # for the description; the server checks the token
        responses={"default": {"model": Error, "description": "A refusal or a failure"}},
        generate_unique_id_function=lambda route: route.name,
    )
    for part in (files.router(client, scratch, max_upload_bytes), checks.router(client), jobs.router(client, scratch)):
        api.include_router(part)
    return api
