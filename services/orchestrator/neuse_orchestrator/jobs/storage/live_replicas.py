"""Which replicas are alive, on PostgreSQL.

Each holds an advisory lock named after it, on a connection that the server drops once it falls silent. A lock that can
be had therefore marks a lost replica, at once if its process died, and with no clocks to agree.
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
        self.beat_seconds = min(silent_seconds / 5, 1)  # how often to call `show`
        self._engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        limit_silence(self._engine, "idle_session_timeout", silent_seconds)
        self._executor_id = executor_id
        self._silent_seconds = silent_seconds
        self._connection: sa.Connection | None = None
        self._held_since, self._shown_at = math.inf, time.monotonic()

    @property
    def lapsing(self) -> bool:
        """Whether the others may be about to take this replica for lost."""
        return time.monotonic() - self._shown_at > self._silent_seconds - self.beat_seconds

    def show(self) -> bool:
        """Tell the server that this replica lives. Returns False if another process holds its name."""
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
        self._shown_at = now
        return True

    def for_each_lost(self, executor_ids: Iterable[str], take_over: Callable[[str], None]) -> None:
        # A restart of the database frees every lock, and the living need a moment to take theirs again.
        if self._shown_at - self._held_since < 3 * self.beat_seconds:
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
