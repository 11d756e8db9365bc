"""Wakes those who watch a job when this process changes it."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from neuse_common.waiting import wait_for_any

_UPDATE_SECONDS = 0.1  # changes within this time are sent as one update, but a job's end is sent at once


class Watcher:
    def __init__(self) -> None:
        self.changed, self.ended = asyncio.Event(), asyncio.Event()
        self.changed.set()  # the job may have changed since it was read

    async def next_change(self, at_most_seconds: float | None) -> None:
        await wait_for_any([self.ended], seconds=_UPDATE_SECONDS)
        await wait_for_any([self.changed], seconds=at_most_seconds)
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
