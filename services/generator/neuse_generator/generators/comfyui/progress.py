"""How far ComfyUI has got with a task. It says so only on a WebSocket, to the client that placed the task."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress

from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

ENDINGS = ("execution_success", "execution_error", "execution_interrupted")


class ProgressListener:
    """Opens one WebSocket for each task. If that fails, as behind some proxies, the task only shows no progress."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = f"ws{url.removeprefix('http')}/ws?clientId="
        self._headers = headers
        self._listeners: dict[str, asyncio.Task[None]] = {}
        self._shares: dict[str, float] = {}

    def share_done(self, client: str) -> float | None:
        """Return the share of the running node's steps, and go on listening."""
        if client not in self._listeners or self._listeners[client].done():
            self._listeners[client] = asyncio.create_task(self._listen(client))
        return self._shares.get(client)

    def forget(self, client: str) -> None:
        self._shares.pop(client, None)
        if listener := self._listeners.pop(client, None):
            listener.cancel()

    async def _listen(self, client: str) -> None:
        with suppress(OSError, WebSocketException, ValueError, LookupError):
            async with connect(self._url + client, additional_headers=self._headers, max_size=None) as socket:
                async for message in socket:
                    if isinstance(message, bytes):  # a preview image
                        continue
                    event = json.loads(message)
                    if event["type"] == "progress" and event["data"]["max"]:
                        self._shares[client] = event["data"]["value"] / event["data"]["max"]
                    elif event["type"] in ENDINGS:
                        return
