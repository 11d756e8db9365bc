"""The `/v1/videos` protocol that vLLM-Omni and SGLang serve, in plain HTTP: the openai SDK has deprecated it."""

from __future__ import annotations

from typing import Annotated, Any, Literal
from urllib.parse import quote

import httpx2
from pydantic import Field, PositiveInt

from neuse.errors import NotConfigured
from neuse_common.http import access
from neuse_common.settings import EnvironmentSettings
from neuse_generator.generators import providers
from neuse_generator.plugin import HD, Failed, Finished, HostedGenerator, Model, Running, Shot, Size, State
from neuse_generator.settings import COMMA_SEPARATED, Dollars, Sizes

REFUSAL_WORDS = ("moderation", "policy", "safety", "invalid")


class VideosApiSettings(EnvironmentSettings):
    """The protocol has no call that says what a server can do, so its operator does."""

    videos_api_dollars_per_second: Dollars | None = None
    videos_api_model: str = ""
    videos_api_modes: Annotated[tuple[Literal["text", "image"], ...], *COMMA_SEPARATED] = ("text", "image")
    videos_api_seconds: Annotated[tuple[PositiveInt, ...], *COMMA_SEPARATED, Field(min_length=1)] = (2, 3, 4, 5)
    videos_api_sizes: Sizes = (*HD, Size(832, 480), Size(480, 832))
    videos_api_fps: PositiveInt = 16


class VideosApi(HostedGenerator):
    def __init__(self) -> None:
        self._settings = settings = VideosApiSettings.load()
        # OPENAI_API_KEY must not be sent to the server in NEUSE_VIDEOS_API_URL, nor that server's key to OpenAI.
        own_url = access.base_url("NEUSE_VIDEOS_API_URL")
        key = access.optional_key("NEUSE_VIDEOS_API_KEY" if own_url else "OPENAI_API_KEY")
        if not (url := own_url or access.base_url("OPENAI_BASE_URL")):
            raise NotConfigured(
                "The videos-api generator needs a server; set NEUSE_VIDEOS_API_URL, such as http://localhost:8091/v1."
            )
        if settings.videos_api_dollars_per_second is None:
            raise NotConfigured(
                "The videos-api generator cannot know what its server charges; "
                "set NEUSE_VIDEOS_API_DOLLARS_PER_SECOND, to 0 if the server is your own."
            )
        self._url = f"{url}/videos"
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client: httpx2.AsyncClient = providers.http_client(httpx2, self._headers)
        self.models = [
            Model(
                settings.videos_api_model or "the server's model",
                sorted(set(settings.videos_api_seconds)),
                {Size(*size): settings.videos_api_dollars_per_second for size in settings.videos_api_sizes},
                text_to_video="text" in settings.videos_api_modes,
                image_to_video="image" in settings.videos_api_modes,
                negative_prompt=True,
            )
        ]

    @property
    def paid(self) -> bool:
        return bool(self._settings.videos_api_dollars_per_second)

    async def create(self, shot: Shot) -> str:
        seconds, rate = round(shot.seconds), self._settings.videos_api_fps
        fields: dict[str, Any] = {
            "prompt": shot.prompt,
            "seconds": seconds,
            "size": str(shot.size),
            "fps": rate,
            "num_frames": seconds * rate + 1,  # vLLM-Omni's default is a single frame
        }
        if self._settings.videos_api_model:
            fields["model"] = self._settings.videos_api_model
        if shot.seed is not None:
            fields["seed"] = shot.seed
        if shot.negative_prompt:
            fields["negative_prompt"] = shot.negative_prompt
        parts: dict[str, Any] = {name: (None, str(value).encode()) for name, value in fields.items()}
        if shot.first_frame:
            parts["input_reference"] = ("frame.png", shot.pngs[0], "image/png")
        reply = await self._client.post(self._url, files=parts)
        if reply.status_code == 400 and not shot.first_frame and "input_reference" in reply.text:
            reply = await self._client.post(self._url, json=fields)  # SGLang takes a form only with an image
        return quote(reply.raise_for_status().json()["id"], safe="")

    async def poll(self, reference: str) -> State:
        reply = await self._client.get(f"{self._url}/{reference}")
        # vLLM-Omni answers for a failed job with the failure's own HTTP status.
        job = reply.json() if "json" in reply.headers.get("content-type", "") else {}
        if job.get("status") != "failed":
            job = reply.raise_for_status().json()
        if job["status"] in ("queued", "in_progress"):
            return Running((job.get("progress") or 0) / 100 or None, queued=job["status"] == "queued")
        if job["status"] == "completed":
            return Finished(providers.download(f"{self._url}/{reference}/content", self._headers))
        error = job.get("error") or {}
        reason = " ".join(str(error[key]) for key in ("message", "code") if error.get(key)) or job["status"]
        refused = any(word in reason.lower() for word in REFUSAL_WORDS)
        return Failed(reason, job["status"] == "failed" and not refused, cancelled=job["status"] != "failed")

    async def cancel(self, reference: str, state: Running) -> bool:
        if state.nearly_done:
            return False
        (await self._client.delete(f"{self._url}/{reference}")).raise_for_status()
        return True
