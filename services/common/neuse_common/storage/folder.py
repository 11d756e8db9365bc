"""Objects as local files. Each is written to a scratch file, flushed to the disk, and then renamed into place."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from neuse_common.storage import StoredObject
from neuse_common.storage.scratch import Scratch


class Folder:
    def __init__(self, root: Path, scratch: Scratch) -> None:
        self._root = root
        self._scratch = scratch

    async def move_in(self, key: str, path: Path) -> None:
        await asyncio.to_thread(self._publish, path, key, os.replace)

    async def local_path(self, key: str) -> Path:
        (self._root / key).stat()
        return self._root / key

    async def touch(self, key: str) -> int:
        _mark_used(self._root / key)
        return (self._root / key).stat().st_size

    async def last_used(self, key: str) -> float:
        return (self._root / key).stat().st_mtime

    async def read(self, key: str) -> bytes:
        return await asyncio.to_thread((self._root / key).read_bytes)

    async def write(self, key: str, content: bytes) -> None:
        await asyncio.to_thread(self._write, key, content, os.replace)

    async def create(self, key: str, content: bytes) -> bool:
        try:
            await asyncio.to_thread(self._write, key, content, os.link)
        except FileExistsError:
            return False
        return True

    async def delete(self, keys: Sequence[str]) -> None:
        def unlink() -> None:
            for key in keys:
                (self._root / key).unlink(missing_ok=True)

        await asyncio.to_thread(unlink)

    async def entries(self, prefix: str) -> list[StoredObject]:
        def walk() -> list[StoredObject]:
            found = []
            for folder, _, names in os.walk(self._root / prefix):
                for path in (Path(folder, name) for name in names):
                    with suppress(FileNotFoundError):
                        status = path.stat()
                        found.append(
                            StoredObject(path.relative_to(self._root).as_posix(), status.st_size, status.st_mtime)
                        )
            return found

        return await asyncio.to_thread(walk)

    def _write(self, key: str, content: bytes, name: Callable[[Path, Path], None]) -> None:
        with self._scratch.file() as path:
            path.write_bytes(content)
            self._publish(path, key, name)

    def _publish(self, path: Path, key: str, name: Callable[[Path, Path], None]) -> None:
        target = self._root / key
        _make_folder(target.parent)
        _mark_used(path)
        _flush(path)
        name(path, target)
        _flush(target.parent)


def _mark_used(path: Path) -> None:
    # The kernel's timestamps are coarse, and could date a use before an event that came earlier.
    now = time.time()
    os.utime(path, (now, now))


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _flush(folder.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
