"""Pika 2.5 through Pika's own API, and Pika 2.2, which the paper used, through fal."""

from __future__ import annotations

from urllib.parse import quote

import httpx2

from neuse.errors import NotConfigured, Unavailable
from neuse_common.http import access
from neuse_generator.generators import providers
from neuse_generator.generators.fal import Fal
from neuse_generator.generators.model_table import TableGenerator, load_entries, with_endpoints
from neuse_generator.plugin import Failed, Finished, Running, Shot, State

MODEL_AT_FAL = "pika-2.2"
TRANSIENT_FAILURES = ("provider_error", "provider_timeout", "provider_unavailable", "timed_out", "internal")


class Pika(TableGenerator):
    def __init__(self) -> None:
        self._key = access.optional_key("PIKA_API_KEY")
        self._fal = Fal() if access.optional_key("FAL_KEY") else None
        if not self._key and not self._fal:
            raise NotConfigured(f"The pika generator needs a key; set PIKA_API_KEY, or FAL_KEY for {MODEL_AT_FAL}.")
        self._url = f"{access.base_url('NEUSE_PIKA_URL') or 'https://api.dev.pika.art'}/v1/media"
        self._client: httpx2.AsyncClient = providers.http_client(httpx2, {"X-API-Key": self._key})
        self._storage: httpx2.AsyncClient = providers.http_client(httpx2)  # another host, which gets no key
        self.reload_models()

    def reload_models(self) -> None:
        own, at_fal = with_endpoints(load_entries("pika")), {MODEL_AT_FAL: load_entries("fal")[MODEL_AT_FAL]}
        self._offer((own if self._key else {}) | (at_fal if self._fal else {}))
        if self._fal:
            self._fal.reload_models()
        keys = dict.fromkeys(own, "PIKA_API_KEY") | dict.fromkeys(at_fal, "FAL_KEY")
        locked = {name: f"The model {name} needs a key; set {keys[name]}." for name in keys if name not in self.entries}
        self.unavailable = {**self.unavailable, **locked}

    async def create(self, shot: Shot) -> str:
        if self._fal and shot.model == MODEL_AT_FAL:
            return await self._fal.create(shot)
        frames, references = [[await self._upload(png) for png in pngs] for pngs in (shot.pngs, shot.references)]
        endpoint, body = self.entries[shot.model].request(shot, frames, references)
        reply = await self._client.post(f"{self._url}/{endpoint}", json=body)
        return quote(reply.raise_for_status().json()["id"], safe="")

    async def poll(self, reference: str) -> State:
        if fal := self._fal_of(reference):
            return await fal.poll(reference)
        job = (await self._client.get(f"{self._url}/jobs/{reference}")).raise_for_status().json()
        if job["status"] in ("queued", "running"):
            return Running(queued=job["status"] == "queued")
        if job["status"] == "completed":
            billing = job.get("billing") or {}
            dollars = billing["charge_micro_usd"] / 1e6 if billing.get("state") == "settled" else None
            return Finished(providers.download(job["output"]["video"]["url"]), dollars)
        error = job["error"]
        # Pika bills only what it delivers.
        return Failed(f"{error['message']} ({error['code']})", error["code"] in TRANSIENT_FAILURES, dollars=0)

    async def cancel(self, reference: str, state: Running) -> bool:
        fal = self._fal_of(reference)
        return fal is not None and await fal.cancel(reference, state)  # Pika's own API cannot stop a job

    def _fal_of(self, reference: str) -> Fal | None:
        """fal's references are JSON objects, and Pika's are quoted ids."""
        return (self._fal or Fal()) if reference.startswith("{") else None

    async def _upload(self, png: bytes) -> str:
        try:
            asked = {"content_type": "image/png", "size_bytes": len(png)}
            slot = (await self._client.post(f"{self._url}/uploads", json=asked)).raise_for_status().json()
            (await self._storage.put(slot["upload_url"], content=png, headers=slot["headers"])).raise_for_status()
            return str(slot["url"])
        except (httpx2.HTTPError, ValueError, KeyError) as error:
            if providers.status_of(error) in (401, 403, 429):
                raise
            raise Unavailable(f"An image could not be uploaded to pika ({providers.describe(error)}).") from None
