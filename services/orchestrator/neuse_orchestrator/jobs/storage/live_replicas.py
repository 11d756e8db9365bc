"""Tracks which replicas are alive, on PostgreSQL.

Each replica holds an advisory lock named after it, on a connection that the server drops when it is idle too long. If
another replica can take that lock, its owner is lost. This detects a dead process at once, and needs no synchronised
clocks.
"""

from __future__ import annotations

import hashlib
import math
import time
from collections.abc import Callable, Iterable

import sqlalchemy as sa

from neuse_orchestrator.jobs.storage.database import limit_silence


class LiveReplicas:
    def __init__(self, url: sa.URL, executor_id: str, silent_seconds: float) -> None:
        self.beat_seconds = min(silent_seconds / 5, 1)  # how often to call `heartbeat`
        self._engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        limit_silence(self._engine, "idle_session_timeout", silent_seconds)
        self._executor_id = executor_id
        self._silent_seconds = silent_seconds
        self._connection: sa.Connection | None = None
        self._held_since, self._last_heartbeat = math.inf, time.monotonic()

    @property
    def expiring(self) -> bool:
        """Whether the last heartbeat is so old that other replicas may soon take this one's jobs over."""
        return time.monotonic() - self._last_heartbeat > self._silent_seconds - self.beat_seconds

    def heartbeat(self) -> bool:
        """Keep this replica's lock alive, or take it. Return False if another process holds it."""
        now = time.monotonic()
        try:
            if self._connection:
                self._connection.execute(sa.select(1))
            else:
                self._connection, self._held_since = self._engine.connect(), now
                if not _try_lock(self._connection, self._executor_id):
                    self.leave()
                    return False
        except sa.exc.DBAPIError:
            self.leave()
            raise
        self._last_heartbeat = now
        return True

    def for_each_lost(self, executor_ids: Iterable[str], take_over: Callable[[str], None]) -> None:
        # A restart of the database frees every lock, so give live replicas three heartbeats to take theirs again.
        if self._last_heartbeat - self._held_since < 3 * self.beat_seconds:
            return
        for executor_id in set(executor_ids) - {self._executor_id}:
            # Holding the lock keeps a process of that name from starting meanwhile. It goes with the connection.
            with self._engine.connect() as connection:
                if _try_lock(connection, executor_id):
                    take_over(executor_id)

    def leave(self) -> None:
        if self._connection:
            self._connection.invalidate()
        self._connection, self._held_since = None, math.inf


def lock_key(name: str) -> sa.ColumnElement[int]:
    number = int.from_bytes(hashlib.sha256(f"neuse/{name}".encode()).digest()[:8], signed=True)
    return sa.cast(number, sa.BigInteger)


def _try_lock(connection: sa.Connection, name: str) -> bool:
    return bool(connection.scalar(sa.select(sa.func.pg_try_advisory_lock(lock_key(name)))))
