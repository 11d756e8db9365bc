"""Veo 3.1 on Google Cloud. The Gemini Developer API no longer serves it."""

from __future__ import annotations

import os
from typing import Any

import google.auth
from google import genai
from google.auth.exceptions import GoogleAuthError
from google.genai import types

from neuse.errors import NotConfigured
from neuse_common.http import access
from neuse_generator.generators import providers
from neuse_generator.generators.google_client import http_options
from neuse_generator.plugin import FULL_HD, HD, Failed, Finished, HostedGenerator, Model, Running, Shot, State

CANCELLED = 1  # google.rpc.Code
PASSING_CODES = (4, 8, 13, 14)  # deadline, quota, internal, unavailable
SIGN_IN = "run `gcloud auth application-default login`"


class Veo(HostedGenerator):
    models = (
        Model("veo-3.1-fast-generate-001", (4, 6, 8), dict.fromkeys(HD + FULL_HD, 0.15), last_frame=True),
        Model("veo-3.1-generate-001", (4, 6, 8), dict.fromkeys(HD + FULL_HD, 0.40), last_frame=True),
        Model("veo-3.1-lite-generate-001", (4, 6, 8), dict.fromkeys(HD, 0.05)),
    )

    def __init__(self) -> None:
        options = http_options(access.base_url("GOOGLE_VERTEX_BASE_URL"))
        self._client = genai.Client(enterprise=True, http_options=options, **_account())

    async def create(self, shot: Shot) -> str:
        images = [types.Image(image_bytes=png, mime_type="image/png") for png in shot.pngs]
        config = types.GenerateVideosConfig(
            number_of_videos=1,
            duration_seconds=round(shot.seconds),
            aspect_ratio=shot.size.aspect_ratio,
            resolution=shot.size.resolution,
            seed=shot.seed,
            last_frame=images[1] if shot.last_frame else None,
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
            return Failed(str(error.get("message")), code in PASSING_CODES, cancelled=code == CANCELLED, dollars=0)
        response = operation.response or types.GenerateVideosResponse()
        for generated in response.generated_videos or ():
            if generated.video and generated.video.video_bytes:
                return Finished(providers.inline(generated.video.video_bytes))
        if response.rai_media_filtered_count:
            return Failed(" ".join(response.rai_media_filtered_reasons or ["a safety filter held it back"]), dollars=0)
        return Failed("its reply holds none")


def _account() -> dict[str, Any]:
    """Default credentials, whose search can reach the network, are looked for only with a project and no key."""
    account: dict[str, Any] = {}
    if project := os.environ.get("GOOGLE_CLOUD_PROJECT"):
        account = {"project": project, "location": os.environ.get("GOOGLE_CLOUD_LOCATION") or "us-central1"}
    if key := access.optional_key("GOOGLE_API_KEY"):
        return {**account, "api_key": key}
    try:
        if project:
            credentials, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
            return {**account, "credentials": credentials}
    except GoogleAuthError:
        pass
    raise NotConfigured(
        f"The veo generator needs an account; set GOOGLE_API_KEY, or set GOOGLE_CLOUD_PROJECT and {SIGN_IN}."
    )
