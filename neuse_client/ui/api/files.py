"""Routes that move files."""

from __future__ import annotations

import mimetypes
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Annotated, Any

import fastapi
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from neuse.errors import BadInput, Overloaded
from neuse.v1.media_pb2 import VideoInfo
from neuse_client.client import Client
from neuse_client.results import Json
from neuse_client.ui.api import replies
from neuse_client.ui.api.requests import DIGEST
from neuse_client.ui.body_limit import allow_body

BYTES = "application/octet-stream"
_RAW_BODY = {"requestBody": {"required": True, "content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}}

Digest = Annotated[str, fastapi.Path(pattern=DIGEST)]


def router(client: Client, scratch: Path, max_upload_bytes: int) -> APIRouter:
    routes = APIRouter(tags=["files"])

    @routes.post("/videos", response_model=replies.Video, openapi_extra=_RAW_BODY)
    async def upload_video(request: Request, name: str = "video") -> Json:
        """Store the body, if it is a playable video."""
        async with _received(request, scratch, max_upload_bytes) as file:
            video = await run_in_threadpool(client.media.upload_video, file, None, name)
        return _video_json(video.digest, name, video.info)

    @routes.get("/videos/{digest}", response_model=replies.Video)
    def describe_video(digest: Digest, name: str = "video") -> Json:
        """Describe a stored video, such as a job's result, as its upload would."""
        return _video_json(digest, name, client.media.probe(digest))

    @routes.post("/images", response_model=replies.Image, openapi_extra=_RAW_BODY)
    async def upload_image(request: Request, name: str = "image") -> Json:
        """Store the body as an image. A plan or a job that cannot read it is refused."""
        async with _received(request, scratch, max_upload_bytes) as file:
            return {"digest": await run_in_threadpool(client.media.upload, file), "name": name}

    @routes.get("/files/{digest}", **sends(BYTES))
    def download_file(digest: Digest) -> Response:
        """Fetch any stored file: an upload, generated footage, or the frame of a hand-off."""
        return stored_file(client, digest)

    @routes.get("/files/{digest}/frame", **sends("image/jpeg"))
    def download_frame(
        digest: Digest, at: Annotated[float, Query(ge=0)] = 0, height: Annotated[int, Query(ge=1, le=1080)] = 360
    ) -> Response:
        """Fetch the frame that a video shows at a time in seconds."""
        return Response(client.editor.thumbnails(digest, [at], height)[0], media_type="image/jpeg")

    return routes


def sends(media_type: str) -> dict[str, Any]:
    """Return the route options that describe a reply which is not JSON."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


def stored_file(client: Client, digest: str, name: str = "") -> Response:
    chunks = client.media.chunks(digest)
    first = next(chunks, b"")  # an unknown digest must fail before the status is sent
    media_type = mimetypes.guess_type(name)[0] or BYTES
    return StreamingResponse(chain([first], chunks), media_type=media_type, headers=attachment(name or digest))


def attachment(name: str) -> dict[str, str]:
    """`name` must be of neuse's own making."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _video_json(digest: str, name: str, info: VideoInfo) -> Json:
    shape = {"width": info.width, "height": info.height, "fps": info.frames_per_second, "has_audio": info.has_audio}
    return {"digest": digest, "name": name, "duration": info.duration_seconds, **shape}


@asynccontextmanager
async def _received(request: Request, scratch: Path, max_bytes: int) -> AsyncIterator[IO[bytes]]:
    """The body goes to disk as it comes, since the store has to be told its digest before its bytes."""
    if request.headers.get("Content-Type", "").startswith("multipart/"):
        raise BadInput("Send the file itself as the body and not in a form, as with: curl -X POST -T FILE.")
    allow_body(request, max_bytes)
    try:
        with tempfile.TemporaryFile(dir=scratch) as file:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
            yield file
    except OSError as error:
        raise Overloaded(f"Cannot write to {scratch}: {error.strerror}.") from None
