"""The models on fal's queue, in plain HTTP: fal's own client resends orders, and has no switch to stop that."""

from __future__ import annotations

import json
import os
from collections import Counter
from urllib.parse import urlsplit

import httpx2

from neuse.errors import NotConfigured
from neuse_common.http import access
from neuse_generator import keyframes
from neuse_generator.generators import providers
from neuse_generator.generators.model_table import TableGenerator, load_entries, successor_advice, with_endpoints
from neuse_generator.plugin import Failed, Finished, Running, Shot, State

LINKS = ("status_url", "response_url", "cancel_url")
MAX_SERVER_ERRORS = 3  # a result that answers 500 this many times is taken for a failed generation


class Fal(TableGenerator):
    def __init__(self) -> None:
        key = access.required_key("The fal generator", "FAL_KEY")
        host = os.environ.get("FAL_QUEUE_RUN_HOST") or f"queue.{os.environ.get('FAL_RUN_HOST') or 'fal.run'}"
        self._url = httpx2.URL(access.base_url("NEUSE_FAL_URL") or f"https://{host}")
        self._client: httpx2.AsyncClient = providers.http_client(httpx2, {"Authorization": f"Key {key}"})
        self._server_errors: Counter[str] = Counter()
        self.reload_models()

    def reload_models(self) -> None:
        self._offer(with_endpoints(load_entries("fal")))

    async def create(self, shot: Shot) -> str:
        images = await keyframes.data_uris(shot.pngs), await keyframes.data_uris(shot.references)
        endpoint, body = self.entries[shot.model].request(shot, *images)
        reply = await self._client.post(f"{self._url}/{endpoint}", json=body)
        if reply.status_code in (404, 410):
            raise NotConfigured(f"{self._not_served(shot.model, reply)}.")
        links = reply.raise_for_status().json()
        # Only the paths are kept, so that the key goes to our own host whatever the reply names.
        return json.dumps({"model": shot.model} | {link: urlsplit(links[link]).path for link in LINKS})

    async def poll(self, reference: str) -> State:
        status = (await self._send("GET", reference, "status_url")).raise_for_status().json()
        if status["status"] != "COMPLETED":
            return Running(queued=status["status"] == "IN_QUEUE")
        if error := status.get("error"):
            kind = status.get("error_type") or ""
            transient = kind.startswith(("runner_", "internal_")) or "timeout" in kind
            return Failed(f"{error} ({kind})", transient, cancelled="cancel" in kind, dollars=0 if transient else None)
        result = await self._send("GET", reference, "response_url")
        self._server_errors[reference] += result.status_code == 500
        if self._server_errors[reference] >= MAX_SERVER_ERRORS:
            del self._server_errors[reference]
            return Failed(providers.describe_reply(result), worth_retrying=True, dollars=0)
        # The queue routes by an endpoint's first two path segments, so it accepts orders for a version that no longer
        # exists.
        if result.status_code == 404 and "Path " in result.text:
            return Failed(self._not_served(json.loads(reference).get("model", "the model"), result), dollars=0)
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

    def _not_served(self, model: str, reply: httpx2.Response) -> str:
        advice = successor_advice(self.entries.get(model))
        return f"fal does not serve {model} ({providers.describe_reply(reply)}), and may have retired it; {advice}"
