"""Temporary files for writes in progress.

Each has its own folder, which is locked while in use. An unlocked folder was left by a crash, and can be removed.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCKING_SECONDS = 2  # a younger folder is left alone, since its owner may not have locked it yet


class Scratch:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder

    @contextmanager
    def file(self, suffix: str = "") -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder, ignore_cleanup_errors=True) as name, _locked(Path(name)):
            yield Path(name) / f"file{suffix}"

    def remove_leftovers(self, dry_run: bool) -> int:
        """Return the bytes freed."""
        freed = 0
        for folder in self._folder.iterdir():
            with suppress(BlockingIOError, FileNotFoundError, NotADirectoryError):
                if folder.stat().st_mtime < time.time() - _LOCKING_SECONDS:
                    with _locked(folder):
                        freed += sum(path.stat().st_size for path in folder.iterdir())
                        if not dry_run:
                            shutil.rmtree(folder)
        return freed


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
