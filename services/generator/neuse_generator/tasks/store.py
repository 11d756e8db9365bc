"""The records of each task, in the store that all replicas share.

Each kind of information is a record of its own, `tasks/<task id>.<kind>`, so that no writer overwrites another's:

    order                 what was ordered, and at what price
    edit-claim, edit      who is editing the keyframe, and the image that came back
    create-claim, create  who is sending the order, and the provider's name for it
    work-claim            who is generating locally
    cancel                that a caller wants it stopped
    result                how it ended
"""

from __future__ import annotations

import asyncio
import json
import re
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from neuse.errors import BadInput, NotConfigured
from neuse_common.storage.blobs import TASK_HOLDER, BlobStore
from neuse_common.waiting import is_set_within
from neuse_generator.generators.providers import log_error

FORMAT = 1
LEASE_SECONDS = 6  # a claim that has not been renewed for this long has lost its owner
TaskRecord = dict[str, Any]


class TaskStore:
    def __init__(self, store: BlobStore) -> None:
        self._store = store
        self._unsaved: dict[str, bytes] = {}
        # Claims that may be in the store, though no request was sent under them. By (task, step), the claim's token.
        self._unused_claims: dict[tuple[str, str], str] = {}

    async def read(self, task: str, kind: str) -> TaskRecord | None:
        name = _name(task, kind)
        if (content := self._unsaved.get(name) or await self._store.read_record(name)) is None:
            return None
        value: TaskRecord = json.loads(content)
        if value["format"] > FORMAT:
            raise NotConfigured(f"The task {task} was stored by a newer neuse; upgrade this one.")
        return value

    async def create(self, task: str, kind: str, **fields: Any) -> bool:
        """Write a record unless it exists. Of all replicas, only one gets True."""
        return await self._store.create_record(_name(task, kind), _encode(fields))

    async def keep(self, task: str, kind: str, **fields: Any) -> None:
        """Write a record that must not be lost. While the store is full or down, it stays in memory until `flush`."""
        self._unsaved[_name(task, kind)] = _encode(fields)
        await self.flush()

    async def flush(self) -> None:
        for name, content in list(self._unsaved.items()):
            try:
                await self._store.write_record(name, content)
            except Exception as error:
                log_error("a task's record could not be written yet", error)
                return
            self._unsaved.pop(name, None)

    async def forget(self, task: str, kind: str) -> None:
        with suppress(FileNotFoundError):
            await self._store.delete_record(_name(task, kind))

    async def unfinished(self) -> list[str]:
        """Return the tasks whose order was sent, and that have no result."""
        names = {name.removeprefix("tasks/") for name in await self._store.list_records("tasks")}
        sent = (name.removesuffix(".create") for name in names if name.endswith(".create"))
        return [task for task in sent if f"{task}.result" not in names]

    async def claim(self, task: str, step: str) -> bool:
        """Claim a step for this process. Return False if it has been claimed before, even if that claim has expired."""
        token = secrets.token_hex(8)
        await self.withdraw_unused_claim(task, step)
        try:
            # A write can succeed although its reply is lost, and the store client's retry then finds the record in
            # place. The token shows whether that record is ours.
            return await self.create(
                task, f"{step}-claim", until=time.time() + LEASE_SECONDS, token=token
            ) or await self._holds(task, step, token)
        except BaseException:
            self._unused_claims[task, step] = token
            raise

    async def withdraw_unused_claim(self, task: str, step: str) -> None:
        """Remove a claim of ours under which nothing was sent. It would look like an order whose outcome is unknown."""
        if (token := self._unused_claims.get((task, step))) is not None:
            if not token or await self._holds(task, step, token):
                await self.forget(task, f"{step}-claim")
            self._unused_claims.pop((task, step), None)

    async def _holds(self, task: str, step: str, token: str) -> bool:
        return (await self.read(task, f"{step}-claim") or {}).get("token") == token

    async def abandoned(self, task: str, step: str) -> bool:
        """Whether a step is claimed, and the claim has expired."""
        claim = await self.read(task, f"{step}-claim")
        return claim is not None and claim["until"] < time.time()

    async def release(self, task: str, step: str) -> None:
        self._unused_claims[task, step] = ""  # certainly ours, so it needs no token
        await self.withdraw_unused_claim(task, step)

    async def pin(self, task: str, digest: str) -> None:
        """Keep paid footage and its task's records until the user deletes them, even if no job has asked for it."""
        await self._store.pin(digest, TASK_HOLDER + task)

    @asynccontextmanager
    async def renewing(self, task: str, step: str) -> AsyncIterator[None]:
        """Keep renewing a claim, so that other replicas see that its owner is alive."""
        done = asyncio.Event()

        async def renew() -> None:
            while not await is_set_within(done, LEASE_SECONDS / 4):
                with suppress(Exception):  # at worst, another replica takes the owner for dead
                    claim = _encode({"until": time.time() + LEASE_SECONDS})
                    await self._store.write_record(_name(task, f"{step}-claim"), claim)

        renewal = asyncio.create_task(renew())
        try:
            yield
        finally:
            done.set()
            await renewal  # a write in flight could otherwise bring back a released claim


def _name(task: str, kind: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,128}", task):
        raise BadInput("A task id is 1 to 128 letters, digits, dots, dashes and underscores.")
    return f"tasks/{task}.{kind}"


def _encode(fields: TaskRecord) -> bytes:
    return json.dumps({"format": FORMAT, **fields}).encode()
