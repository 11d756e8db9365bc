"""Which replicas are alive, on PostgreSQL.

Each holds an advisory lock named after it, on a connection that the server drops once it falls silent. A lock that can
be had therefore marks a lost replica, at once if its process died, and with no clocks to agree.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable

import sqlalchemy as sa

from neuse_orchestrator.jobs.database import limit_silence


class Presence:
    def __init__(self, url: sa.URL, executor_id: str, silent_seconds: float) -> None:
        self._engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
        limit_silence(self._engine, "idle_session_timeout", silent_seconds)
        self._executor_id = executor_id
        self._connection: sa.Connection | None = None

    def show(self) -> bool:
        """Tell the server that this replica lives. Returns False if another process holds its name."""
        try:
            if self._connection:
                self._connection.execute(sa.select(1))
                return True
            self._connection = self._engine.connect()
            if self._connection.scalar(sa.select(sa.func.pg_try_advisory_lock(lock_key(self._executor_id)))):
                return True
        except sa.exc.DBAPIError:
            self.leave()
            raise
        self.leave()
        return False

    def for_each_lost(self, executor_ids: Iterable[str], take_over: Callable[[str], None]) -> None:
        for executor_id in set(executor_ids) - {self._executor_id}:
            # Holding the lock keeps a process of that name from starting meanwhile. It goes with the connection.
            with self._engine.connect() as connection:
                if connection.scalar(sa.select(sa.func.pg_try_advisory_lock(lock_key(executor_id)))):
                    take_over(executor_id)

    def leave(self) -> None:
        if self._connection:
            self._connection.invalidate()
        self._connection = None


def lock_key(name: str) -> sa.ColumnElement[int]:
    number = int.from_bytes(hashlib.sha256(f"neuse/{name}".encode()).digest()[:8], signed=True)
    return sa.cast(number, sa.BigInteger)
