"""The connection to SQLite or PostgreSQL, which our table and DBOS's share."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import sqlalchemy as sa

from neuse.errors import NeuseError, NotConfigured, Overloaded, Unreachable

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_THREADS = 4
_POSTGRESQL_OPTIONS = {"connect_timeout": "10", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
_SQLITE_PRAGMAS = (
    "busy_timeout=30000",
    "auto_vacuum=FULL",  # the file shrinks when jobs are removed; takes effect only before the first table
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
)


class Database:
    def __init__(self, url: str, file: Path, silent_seconds: float) -> None:
        """`file` is the SQLite database, used if there is no URL. `silent_seconds` limits an idle transaction."""
        self._silent_seconds = silent_seconds
        self.shared = bool(url)
        self.url = _postgresql_url(url) if url else sa.URL.create("sqlite", database=str(file))
        self.engine = self._engine(_THREADS)
        self.workflow_engine = self._engine(8)
        if not self.shared:
            sa.event.listen(self.workflow_engine, "handle_error", _wait_for_space)
        self._threads = ThreadPoolExecutor(_THREADS, "database")  # a stalled database must not stall other work

    async def run(self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Do blocking database work off the event loop."""
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, partial(work, *args, **kwargs))
        except (sa.exc.OperationalError, sa.exc.InterfaceError) as error:
            raise self._expected(error.orig) from None
        except (sa.exc.DatabaseError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            if not getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise
            raise NotConfigured(
                f"The job database {self.url.database} is damaged ({cause}). Run `neuse daemon stop`, and restore it "
                "from a backup, or move it and its -wal and -shm files aside to start with no jobs; "
                "the footage stays in the store."
            ) from None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.engine.dispose()
        self.workflow_engine.dispose()

    def _engine(self, connections: int) -> sa.Engine:
        engine = sa.create_engine(self.url, pool_size=connections, max_overflow=2, pool_pre_ping=self.shared)
        # Otherwise a replica that vanishes within a transaction would keep its job's row locked.
        if self.shared:
            limit_silence(engine, "idle_in_transaction_session_timeout", self._silent_seconds)
        else:
            sa.event.listen(engine, "connect", _prepare_sqlite)
        return engine

    def _expected(self, cause: BaseException | None) -> NeuseError:
        if _is_disk_full(cause):
            return Overloaded("The disk that holds the jobs is full; free some space, for example with `neuse gc`.")
        where = f"at {self.url.host or self.url.query.get('host')}" if self.shared else f"in {self.url.database}"
        reason = str(cause).partition("\n")[0].rpartition(": ")[2].strip(" .")
        return Unreachable(f"Cannot use the job database {where}: {reason}.")


def limit_silence(engine: sa.Engine, setting: str, seconds: float) -> None:
    """Have PostgreSQL end this engine's sessions when they have been silent for too long."""

    def on_connect(connection: Any, record: Any) -> None:
        connection.execute("SELECT set_config(%s, %s, false)", (setting, str(round(seconds * 1000))))
        connection.commit()

    sa.event.listen(engine, "connect", on_connect)


def _postgresql_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise NotConfigured(
            "NEUSE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE, or be unset for SQLite."
        )
    return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_OPTIONS, **url.query})


def _prepare_sqlite(connection: sqlite3.Connection, record: Any) -> None:
    connection.isolation_level = "IMMEDIATE"
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _is_disk_full(error: BaseException | None) -> bool:
    return (
        getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_WRITE")
        or getattr(error, "sqlstate", "") == "53100"
    )


def _wait_for_space(context: sa.engine.ExceptionContext) -> None:
    # On a full disk DBOS retries with PostgreSQL, but drops the workflow with SQLite. It does retry a TimeoutError.
    if _is_disk_full(context.original_exception):
        raise sa.exc.TimeoutError("the disk is full")
