"""Results that can be worked out again, kept on disk up to a size. The least recently used go first."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import structlog

from neuse_scorer import metrics

log = structlog.get_logger()

Key = tuple[str | float | None, ...]  # the first part names the kind of entry

# Uses are kept apart from the values, so that noting one does not rewrite a large row.
SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, used REAL NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS uses_by_age ON uses (used);
"""


class Cache:
    """Keeps nothing."""

    keeps = False

    def get(self, keys: Sequence[Key]) -> list[bytes | None]:
        return [None] * len(keys)

    def put(self, entries: Mapping[Key, bytes]) -> None:
        pass

    def close(self) -> None:
        pass


class MemoryCache(Cache):
    """Keeps the latest few entries, so that a call that may not use the disk still encodes each picture once."""

    keeps = True
    MOST_BYTES = 64 << 20

    def __init__(self) -> None:
        self._entries: dict[Key, bytes] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, keys: Sequence[Key]) -> list[bytes | None]:
        return [self._entries.get(key) for key in keys]

    def put(self, entries: Mapping[Key, bytes]) -> None:
        with self._lock:
            self._bytes += sum(len(value) for key, value in entries.items() if key not in self._entries)
            self._entries |= entries
            while self._bytes > self.MOST_BYTES:
                self._bytes -= len(self._entries.pop(next(iter(self._entries))))


class DiskCache(Cache):
    """Safe for threads and processes. A full disk or a damaged file costs time, never a result."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.keeps = True
        self._path = path
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    def get(self, keys: Sequence[Key]) -> list[bytes | None]:
        values = super().get(keys)
        with self._surviving_faults(), self._connection() as database:
            for place, digest in enumerate(map(_digest, keys)):
                if row := database.execute("SELECT value FROM entries WHERE key = ?", (digest,)).fetchone():
                    values[place] = row[0]
                    database.execute("UPDATE uses SET used = ? WHERE key = ?", (time.time(), digest))
        for key, value in zip(keys, values, strict=True):
            metrics.CACHE_LOOKUPS.labels(key[0], "miss" if value is None else "hit").inc()
        return values

    def put(self, entries: Mapping[Key, bytes]) -> None:
        with self._surviving_faults(), self._connection() as database:
            for key, value in entries.items():
                digest = _digest(key)
                database.execute("REPLACE INTO entries VALUES (?, ?)", (digest, value))
                database.execute("REPLACE INTO uses VALUES (?, ?)", (digest, time.time()))
            while _bytes_in_use(database) > self._max_bytes:
                oldest = database.execute("SELECT key FROM uses ORDER BY used LIMIT 1").fetchone()
                if oldest is None:
                    break
                database.execute("DELETE FROM entries WHERE key = ?", oldest)
                database.execute("DELETE FROM uses WHERE key = ?", oldest)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _connection(self) -> sqlite3.Connection:
        if self._database is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, check_same_thread=False)
            self._database.executescript(SCHEMA)
        return self._database

    def _disconnect(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    @contextmanager
    def _surviving_faults(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.DatabaseError, OSError) as error:
                log.warning("score cache unusable", path=str(self._path), reason=str(error))
                self._disconnect()
                if getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    self._path.unlink(missing_ok=True)


def _digest(key: Key) -> bytes:
    return hashlib.sha256(json.dumps(key).encode()).digest()


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, page_bytes = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * page_bytes)
