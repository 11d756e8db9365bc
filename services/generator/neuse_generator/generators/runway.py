"""Runway's Gen-4 models, and Veo 3.1 as Runway resells it."""

from __future__ import annotations

import asyncio
from typing import Any

import httpx
from runwayml import AsyncRunwayML

from neuse_common.http import access
from neuse_generator import keyframes
from neuse_generator.generators import providers
from neuse_generator.plugin import FULL_HD, HD, Failed, Finished, HostedGenerator, Model, Running, Shot, Size, State

DOLLARS_PER_CREDIT = 0.01
OTHER_SHAPES = (Size(1104, 832), Size(832, 1104), Size(960, 960), Size(1584, 672))
PASSING_FAILURES = ("INTERNAL", "INPUT_PREPROCESSING.INTERNAL", "THIRD_PARTY.UNAVAILABLE")


def _model(name: str, seconds: tuple[int, ...], sizes: tuple[Size, ...], credits: int, **abilities: Any) -> Model:
    return Model(name, seconds, dict.fromkeys(sizes, credits * DOLLARS_PER_CREDIT), max_prompt_length=1000, **abilities)


class Runway(HostedGenerator):
    models = (
        _model("gen4.5", tuple(range(2, 11)), HD + OTHER_SHAPES, 12, image_only_sizes=OTHER_SHAPES),
        _model("gen4_turbo", tuple(range(2, 11)), HD + OTHER_SHAPES, 5, text_to_video=False),
        _model("veo3.1", (4, 6, 8), HD + FULL_HD, 40, last_frame=True),
        _model("veo3.1_fast", (4, 6, 8), HD + FULL_HD, 15, last_frame=True),
    )

    def __init__(self) -> None:
        client = AsyncRunwayML(
            api_key=access.required_key("The runway generator", "RUNWAYML_API_SECRET"),
            base_url=access.base_url("RUNWAYML_BASE_URL") or "https://api.dev.runwayml.com",
            max_retries=0,
            http_client=providers.http_client(httpx),
        )
        # The SDK imports each of these on first use, which should not be while an order is claimed.
        self._from_text, self._from_image, self._tasks = client.text_to_video, client.image_to_video, client.tasks

    async def create(self, shot: Shot) -> str:
        fields: dict[str, Any] = {
            "model": shot.model,
            "prompt_text": shot.prompt,
            "duration": round(shot.seconds),
            "ratio": f"{shot.size.width}:{shot.size.height}",
        }
        if shot.seed is not None:
            fields["seed"] = shot.seed
        if shot.first_frame is None:
            return str((await self._from_text.create(**fields)).id or "")
        frames = [
            {"position": position, "uri": await asyncio.to_thread(keyframes.data_uri, png)}
            for position, png in zip(("first", "last"), shot.pngs, strict=False)
        ]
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
        return Failed(f"{task.failure} ({code})", worth_retrying=code.startswith(PASSING_FAILURES), dollars=dollars)

    async def cancel(self, reference: str, state: Running) -> bool:
        if state.nearly_done:
            return False
        await self._tasks.delete(reference)
        return True
