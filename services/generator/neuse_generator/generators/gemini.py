"""Gemini Omni, Google's video model for a Gemini API key, as an interaction that runs in the background."""

from __future__ import annotations

import base64
from typing import Any

from google import genai

from neuse_common.http import access
from neuse_generator.generators import providers
from neuse_generator.generators.google_client import http_options
from neuse_generator.plugin import FULL_HD, HD, Failed, Finished, HostedGenerator, Model, Running, Shot, State

REFUSAL_WORDS = ("safety", "block", "prohibited", "policy")


class Gemini(HostedGenerator):
    # It bills by the token. These are the rates for video, with two cents added for the input and the thinking.
    models = (
        Model("gemini-omni-1.2-flash", range(3, 16), dict.fromkeys(HD, 0.09)),
        Model("gemini-omni-1.1-flash", range(3, 11), dict.fromkeys(HD, 0.12) | dict.fromkeys(FULL_HD, 0.17)),
    )

    def __init__(self) -> None:
        self._key = access.required_key("The gemini generator", "GEMINI_API_KEY", "GOOGLE_API_KEY")
        self._url = access.base_url("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"
        self._client = genai.Client(enterprise=False, api_key=self._key, http_options=http_options(self._url))
        self._interactions: Any = self._client.aio.interactions  # its slow import, while off the event loop

    async def create(self, shot: Shot) -> str:
        images = [base64.b64encode(png).decode() for png in shot.pngs]
        parts = [{"type": "image", "mime_type": "image/png", "data": image} for image in images]
        config: dict[str, Any] = {"video_config": {"task": "image_to_video" if images else "text_to_video"}}
        if shot.seed is not None:
            config["seed"] = shot.seed
        interaction = await self._interactions.create(
            model=shot.model,
            input=[*parts, {"type": "text", "text": shot.prompt}],
            generation_config=config,
            response_format={
                "type": "video",
                "aspect_ratio": shot.size.aspect_ratio,
                "resolution": shot.size.resolution,
                "duration": f"{round(shot.seconds)}s",
                "delivery": "uri",
            },
            background=True,
        )
        return str(interaction.id or "")

    async def poll(self, reference: str) -> State:
        interaction = await self._interactions.get(reference)
        if interaction.status in ("queued", "in_progress"):
            return Running(queued=interaction.status == "queued")
        if (video := interaction.output_video) and video.data:
            return Finished(providers.inline(base64.b64decode(video.data)))
        if video and video.uri:
            own = video.uri.startswith(f"{self._url}/")
            return Finished(providers.download(video.uri, {"x-goog-api-key": self._key} if own else None))
        errors = " ".join(f"{error.message} ({error.code})" for error in interaction.errors or ())
        reason = errors or interaction.output_text or f"it ended as {interaction.status}"
        broke = interaction.status == "failed" and not any(word in reason.lower() for word in REFUSAL_WORDS)
        return Failed(reason, worth_retrying=broke, cancelled=interaction.status == "cancelled")

    async def cancel(self, reference: str, state: Running) -> bool:
        await self._interactions.cancel(reference)
        return True
