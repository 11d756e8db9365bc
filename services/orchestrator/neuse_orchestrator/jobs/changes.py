"""Wakes those who watch a job when this process changes it."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_UPDATE_SECONDS = 0.1  # a watcher gets changes that follow each other faster than this as one, except the end


class Watcher:
    def __init__(self) -> None:
        self.changed, self.ended = asyncio.Event(), asyncio.Event()
        self.changed.set()  # the job may have changed since it was read

    async def next_change(self, at_most_seconds: float | None) -> None:
        await _wait(self.ended, _UPDATE_SECONDS)
        await _wait(self.changed, at_most_seconds)
        self.changed.clear()
        self.ended.clear()


class Changes:
    def __init__(self) -> None:
        self._watchers: defaultdict[str, set[Watcher]] = defaultdict(set)

    def tell(self, job_id: str, ended: bool = False) -> None:
        for watcher in self._watchers.get(job_id, ()):
            watcher.changed.set()
            if ended:
                watcher.ended.set()

    @contextmanager
    def watching(self, job_id: str) -> Iterator[Watcher]:
        watcher = Watcher()
        self._watchers[job_id].add(watcher)
        try:
            yield watcher
        finally:
            self._watchers[job_id].remove(watcher)
            if not self._watchers[job_id]:
                del self._watchers[job_id]


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
