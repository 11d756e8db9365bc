"""Veo 3.1 on Google Cloud. The Gemini Developer API no longer serves it."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

import google.auth
from google import genai
from google.auth.exceptions import GoogleAuthError
from google.genai import types

from neuse.errors import NotConfigured
from neuse_common.http import access
from neuse_generator.generators import providers
from neuse_generator.generators.google_client import http_options
from neuse_generator.generators.model_table import TableGenerator
from neuse_generator.plugin import Failed, Finished, Running, Shot, State

CANCELLED = 1  # google.rpc.Code
TRANSIENT_CODES = (4, 8, 13, 14)  # deadline, quota, internal, unavailable
SIGN_IN = "run `gcloud auth application-default login`"


class Veo(TableGenerator):
    section = "veo"

    def __init__(self) -> None:
        options = http_options(access.base_url("GOOGLE_VERTEX_BASE_URL"))
        self._client = genai.Client(enterprise=True, http_options=options, **_account())
        self.reload_models()

    async def create(self, shot: Shot) -> str:
        images = [_image(png) for png in shot.pngs]
        asset = types.VideoGenerationReferenceType.ASSET
        references = [
            types.VideoGenerationReferenceImage(image=_image(png), reference_type=asset) for png in shot.references
        ]
        config = types.GenerateVideosConfig(
            number_of_videos=1,
            duration_seconds=round(shot.seconds),
            aspect_ratio=shot.size.aspect_ratio,
            resolution=shot.size.resolution,
            seed=shot.seed,
            last_frame=images[1] if shot.last_frame else None,
            reference_images=references or None,
            negative_prompt=shot.negative_prompt or None,
            generate_audio=shot.sound,
        )
        source = types.GenerateVideosSource(prompt=shot.prompt, image=images[0] if images else None)
        try:
            operation = await self._client.aio.models.generate_videos(model=shot.model, source=source, config=config)
        except GoogleAuthError as error:  # from renewing the token, which comes before the order
            raise NotConfigured(f"Cannot sign in to Google Cloud ({providers.describe(error)}); {SIGN_IN}.") from None
        return operation.name or ""

    async def poll(self, reference: str) -> State:
        named = types.GenerateVideosOperation.model_validate({"name": reference})
        operation = await self._client.aio.operations.get(named)
        if not operation.done:
            return Running()
        # Google bills only the videos that it delivers.
        if error := operation.error:
            code = error.get("code")
            return Failed(str(error.get("message")), code in TRANSIENT_CODES, cancelled=code == CANCELLED, dollars=0)
        response = operation.response or types.GenerateVideosResponse()
        for generated in response.generated_videos or ():
            if generated.video and generated.video.video_bytes:
                return Finished(providers.inline(generated.video.video_bytes))
        if response.rai_media_filtered_count:
            return Failed(" ".join(response.rai_media_filtered_reasons or ["a safety filter held it back"]), dollars=0)
        return Failed("its reply holds none")


def _image(png: bytes) -> types.Image:
    return types.Image(image_bytes=png, mime_type="image/png")


def _account() -> dict[str, Any]:
    """Default credentials come before a key, which may have been set for the gemini generator."""
    if not (project := os.environ.get("GOOGLE_CLOUD_PROJECT")):
        raise NotConfigured(
            f"The veo generator needs a project; set GOOGLE_CLOUD_PROJECT, and {SIGN_IN} or set GOOGLE_API_KEY."
        )
    place = {"project": project, "location": os.environ.get("GOOGLE_CLOUD_LOCATION") or "us-central1"}
    with suppress(GoogleAuthError):
        credentials, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
        return {**place, "credentials": credentials}
    if key := access.optional_key("GOOGLE_API_KEY"):
        return {**place, "api_key": key}
    raise NotConfigured(f"The veo generator needs an account; {SIGN_IN}, or set GOOGLE_API_KEY.")
