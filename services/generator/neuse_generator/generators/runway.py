"""Runway's Gen-4 models, and Veo 3.1 as Runway resells it."""

from __future__ import annotations

from typing import Any

import httpx
from runwayml import AsyncRunwayML

from neuse_common.http import access
from neuse_generator import keyframes
from neuse_generator.generators import providers
from neuse_generator.generators.model_table import TableGenerator
from neuse_generator.plugin import Failed, Finished, Running, Shot, State

DOLLARS_PER_CREDIT = 0.01
TRANSIENT_FAILURES = ("INTERNAL", "INPUT_PREPROCESSING.INTERNAL", "THIRD_PARTY.UNAVAILABLE")


class Runway(TableGenerator):
    section = "runway"

    def __init__(self) -> None:
        client = AsyncRunwayML(
            api_key=access.required_key("The runway generator", "RUNWAYML_API_SECRET"),
            base_url=access.base_url("RUNWAYML_BASE_URL") or "https://api.dev.runwayml.com",
            max_retries=0,
            http_client=providers.http_client(httpx),
        )
        # The SDK imports each of these on first use. Do that now: a crash during a slow import, with an order claimed,
        # would leave its outcome unknown.
        self._from_text, self._from_image, self._tasks = client.text_to_video, client.image_to_video, client.tasks
        self.reload_models()

    async def create(self, shot: Shot) -> str:
        fields: dict[str, Any] = {
            "model": shot.model,
            "prompt_text": shot.prompt,
            "duration": round(shot.seconds),
            "ratio": f"{shot.size.width}:{shot.size.height}",
        }
        optional = {"seed": shot.seed, "audio": shot.sound, "negative_prompt": shot.negative_prompt or None}
        fields |= {name: value for name, value in optional.items() if value is not None}
        if shot.first_frame is None:
            return str((await self._from_text.create(**fields)).id or "")
        uris = await keyframes.data_uris(shot.pngs)
        frames = [{"position": position, "uri": uri} for position, uri in zip(("first", "last"), uris, strict=False)]
        fields["prompt_image"] = frames if shot.last_frame else frames[0]["uri"]
        return str((await self._from_image.create(**fields)).id or "")

    async def poll(self, reference: str) -> State:
        task: Any = await self._tasks.retrieve(reference)
        if task.status in ("PENDING", "THROTTLED"):
            return Running(queued=True)
        if task.status == "RUNNING":
            return Running(task.progress)
        dollars = task.cost.credits * DOLLARS_PER_CREDIT if task.cost else None
        if task.status == "SUCCEEDED":
            return Finished(providers.download(task.output[0]), dollars)
        if task.status == "CANCELLED":
            return Failed("", cancelled=True, dollars=dollars)
        code = task.failure_code or "INTERNAL"
        return Failed(f"{task.failure} ({code})", worth_retrying=code.startswith(TRANSIENT_FAILURES), dollars=dollars)

    async def cancel(self, reference: str, state: Running) -> bool:
        if state.nearly_done:
            return False
        await self._tasks.delete(reference)
        return True
