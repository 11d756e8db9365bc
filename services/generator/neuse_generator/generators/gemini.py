"""Gemini Omni, Google's video model for a Gemini API key.

The create request stays open until the video is ready, as in Google's own script. Users report that an order placed in
background mode is billed, and that every poll of it then fails with HTTP 400.
"""

from __future__ import annotations

import base64
import json
import re
from typing import Any

import httpx2
from google import genai

from neuse_common.http import access
from neuse_generator.generators import providers
from neuse_generator.generators.google_client import http_options
from neuse_generator.generators.model_table import TableGenerator
from neuse_generator.plugin import Failed, Finished, Running, Shot, State

REFUSAL_WORDS = ("safety", "block", "prohibited", "policy")
TIMEOUTS_FOR_A_VIDEO = 10  # in multiples of the timeout for other requests
ASKS_FOR_CUTS = re.compile(r"\b(cuts? (back |away )?to|(shot|scene) \d|montage|jump cuts?)\b", re.IGNORECASE)
ONE_SHOT = "In a single continuous shot, with no scene cuts."  # by default it makes several


class Gemini(TableGenerator):
    section = "gemini"

    def __init__(self) -> None:
        self._key = access.required_key("The gemini generator", "GEMINI_API_KEY", "GOOGLE_API_KEY")
        self._url = access.base_url("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"
        options = http_options(self._url, TIMEOUTS_FOR_A_VIDEO)
        self._client = genai.Client(enterprise=False, api_key=self._key, http_options=options)
        # This triggers a slow import, here in a worker thread and not later on the event loop.
        self._interactions: Any = self._client.aio.interactions
        self.reload_models()

    async def create(self, shot: Shot) -> str:
        images = [base64.b64encode(png).decode() for png in (*shot.pngs, *shot.references)]
        parts = [{"type": "image", "mime_type": "image/png", "data": image} for image in images]
        config: dict[str, Any] = {} if shot.seed is None else {"seed": shot.seed}
        # The API has no task for frames together with references. Without one, the model follows the prompt's tags.
        if not (shot.pngs and shot.references):
            task = "image" if shot.pngs else "reference" if shot.references else "text"
            config["video_config"] = {"task": f"{task}_to_video"}
        interaction = await self._interactions.create(
            model=shot.model,
            input=[*parts, {"type": "text", "text": _prompt(shot)}],
            generation_config=config,
            response_format={
                "type": "video",
                "aspect_ratio": shot.size.aspect_ratio,
                "resolution": shot.size.resolution,
                "duration": f"{round(shot.seconds)}s",
                "delivery": "uri",
            },
            automatic_continuation=False,  # or the SDK may send further requests, each of them billed
        )
        return _reference(interaction)

    async def poll(self, reference: str) -> State:
        if not reference.startswith("{"):
            reference = _reference(await self._interactions.get(reference))
        if not reference.startswith("{"):
            return Running()
        ended = json.loads(reference)
        if ended["data"]:
            return Finished(providers.inline(base64.b64decode(ended["data"])))
        if ended["uri"].startswith(f"{self._url}/"):
            url = httpx2.URL(ended["uri"]).copy_set_param("alt", "media")
            return Finished(providers.download(str(url), {"x-goog-api-key": self._key}))
        if ended["uri"]:
            return Finished(providers.download(ended["uri"]))
        broke = ended["status"] == "failed" and not any(word in ended["reason"].lower() for word in REFUSAL_WORDS)
        return Failed(ended["reason"], worth_retrying=broke, cancelled=ended["status"] == "cancelled")


def _prompt(shot: Shot) -> str:
    """Tags at the start say which image is a frame and which a reference."""
    frames = ["FIRST_FRAME", "LAST_FRAME"][: len(shot.pngs)]
    references = [f"IMAGE_REF_{number}" for number in range(len(shot.references))]
    tags = [f"<{role}>@Image{number}" for number, role in enumerate([*frames, *references], 1)]
    groups = {"Sources": tags[: len(frames)], "References": tags[len(frames) :]}
    declarations = [f"[# {name} {' '.join(group)}]" for name, group in groups.items() if group]
    return " ".join([*declarations, shot.prompt]) + ("" if ASKS_FOR_CUTS.search(shot.prompt) else f"\n{ONE_SHOT}")


def _reference(interaction: Any) -> str:
    """Return the id of a running interaction. For one that has ended, return its result as JSON, for `poll` to read."""
    if interaction.status in ("queued", "in_progress"):
        return str(interaction.id or "")
    video = interaction.output_video
    errors = " ".join(f"{error.message} ({error.code})" for error in interaction.errors or ())
    reason = providers.quoted(errors or interaction.output_text or f"it ended as {interaction.status}")
    uri, data = (video.uri or "", video.data or "") if video else ("", "")
    return json.dumps({"id": interaction.id, "status": interaction.status, "reason": reason, "uri": uri, "data": data})
