"""Where a BlobStore keeps its objects: a folder or an S3 bucket. A write is durable once it returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class StoredObject:
    key: str
    size_bytes: int
    used: float  # when it was last written or touched, in seconds since the epoch


class Objects(Protocol):
    """A key is a relative path. Calls that name a missing object raise FileNotFoundError, except `delete`."""

    async def move_in(self, key: str, path: Path) -> None: ...

    async def local_path(self, key: str) -> Path: ...

    async def touch(self, key: str) -> int:
        """Mark an object as used now, and return its size."""

    async def last_used(self, key: str) -> float: ...

    async def read(self, key: str) -> bytes: ...

    async def write(self, key: str, content: bytes) -> None: ...

    async def create(self, key: str, content: bytes) -> bool:
        """Write an object unless it exists, atomically. Return whether this call wrote it."""

    async def delete(self, keys: Sequence[str]) -> None: ...

    async def entries(self, prefix: str) -> list[StoredObject]: ...
