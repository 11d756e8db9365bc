"""Pika 2.2 through fal's queue, in plain HTTP: fal's own client resends orders, and has no switch to stop that."""

from __future__ import annotations

import asyncio
import json
import os
from collections import Counter
from typing import Any
from urllib.parse import urlsplit

import httpx2

from neuse_common.http import access
from neuse_generator import keyframes
from neuse_generator.generators import providers
from neuse_generator.plugin import Failed, Finished, HostedGenerator, Model, Running, Shot, Size, State

SHAPES = ((16, 9), (9, 16), (1, 1), (4, 5), (5, 4), (3, 2), (2, 3))
DOLLARS_PER_SECOND = {720: 0.04, 1080: 0.09}
SIZES = {
    Size(side * across // min(across, down), side * down // min(across, down)): dollars
    for side, dollars in DOLLARS_PER_SECOND.items()
    for across, down in SHAPES
}
LINKS = ("status_url", "response_url", "cancel_url")
READS_OF_A_SERVER_ERROR = 3  # a result of 500 is the model's failure, unless it goes away


class Pika(HostedGenerator):
    models = (Model("pika-2.2", (5, 10), SIZES, last_frame=True),)

    def __init__(self) -> None:
        key = access.required_key("The pika generator", "FAL_KEY")
        host = os.environ.get("FAL_QUEUE_RUN_HOST") or f"queue.{os.environ.get('FAL_RUN_HOST') or 'fal.run'}"
        self._url = httpx2.URL(access.base_url("NEUSE_FAL_URL") or f"https://{host}")
        self._client: httpx2.AsyncClient = providers.http_client(httpx2, {"Authorization": f"Key {key}"})
        self._server_errors: Counter[str] = Counter()

    async def create(self, shot: Shot) -> str:
        fields: dict[str, Any] = {"prompt": shot.prompt, "resolution": shot.size.resolution}
        if shot.seed is not None:
            fields["seed"] = shot.seed
        frames = [await asyncio.to_thread(keyframes.data_uri, png) for png in shot.pngs]
        seconds = round(shot.seconds)
        if shot.last_frame:
            mode, fields = "pikaframes", {**fields, "image_urls": frames, "transitions": [{"duration": seconds}]}
        elif shot.first_frame:
            mode, fields = "image-to-video", {**fields, "image_url": frames[0], "duration": seconds}
        else:
            mode, fields = "text-to-video", {**fields, "aspect_ratio": shot.size.aspect_ratio, "duration": seconds}
        reply = await self._client.post(f"{self._url}/fal-ai/pika/v2.2/{mode}", json=fields)
        links = reply.raise_for_status().json()
        # Only the paths are kept, so that the key goes to our own host whatever the reply names.
        return json.dumps({link: urlsplit(links[link]).path for link in LINKS})

    async def poll(self, reference: str) -> State:
        status = (await self._send("GET", reference, "status_url")).raise_for_status().json()
        if status["status"] != "COMPLETED":
            return Running(queued=status["status"] == "IN_QUEUE")
        if error := status.get("error"):
            kind = status.get("error_type") or ""
            passing = kind.startswith(("runner_", "internal_")) or "timeout" in kind
            return Failed(f"{error} ({kind})", passing, cancelled="cancel" in kind, dollars=0 if passing else None)
        result = await self._send("GET", reference, "response_url")
        self._server_errors[reference] += result.status_code == 500
        if self._server_errors[reference] >= READS_OF_A_SERVER_ERROR:
            del self._server_errors[reference]
            return Failed(providers.describe_reply(result), worth_retrying=True, dollars=0)
        if result.status_code in (400, 422):
            return Failed(providers.describe_reply(result))
        url = result.raise_for_status().json()["video"]["url"]
        del self._server_errors[reference]
        return Finished(providers.download(url))

    async def cancel(self, reference: str, state: Running) -> bool:
        (await self._send("PUT", reference, "cancel_url")).raise_for_status()
        return True

    async def _send(self, method: str, reference: str, link: str) -> httpx2.Response:
        return await self._client.request(method, self._url.copy_with(path=json.loads(reference)[link]))
