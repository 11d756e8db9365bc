"""What the page remembers of each shot: a prompt, its takes, the user's marks, and the jobs started from it."""

from __future__ import annotations

import json
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from neuse.errors import NeuseError, NotFound
from neuse_client.files import atomic_write
from neuse_client.results import Json

FORMAT_VERSION = 1


class Shots:
    """One JSON file for each. The page writes `inputs` as it likes; only the server adds to `jobs`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise NeuseError(f"Cannot write to {folder}: {error.strerror}.") from None

    def get(self, shot_id: str) -> Json:
        """Return the shot, which is empty if it was never saved."""
        try:
            shot: Json = json.loads(self._path(shot_id).read_bytes())
        except FileNotFoundError:
            return {"format_version": FORMAT_VERSION, "id": shot_id, "inputs": {}, "jobs": []}
        except (OSError, ValueError):
            raise NotFound(f"The saved shot {self._path(shot_id)} cannot be read.") from None
        return shot

    def newest(self, count: int) -> list[Json]:
        paths = sorted(self._folder.glob("[!.]*.json"), key=lambda path: path.stat().st_mtime, reverse=True)
        shots = []
        for path in paths[:count]:
            with suppress(NotFound):  # one damaged file must not hide the others
                shots.append(self.get(path.stem))
        return shots

    def save(self, shot_id: str, inputs: Json) -> None:
        with self._lock:
            self._write(self.get(shot_id) | {"inputs": inputs})

    def add_job(self, shot_id: str, job_id: str) -> None:
        with self._lock:
            shot = self.get(shot_id)
            self._write(shot | {"jobs": list(dict.fromkeys([*shot["jobs"], job_id]))})

    def remove(self, shot_id: str) -> None:
        self._path(shot_id).unlink(missing_ok=True)

    def _write(self, shot: Json) -> None:
        with atomic_write(self._path(shot["id"])) as partial:
            partial.write_text(json.dumps(shot | {"saved": datetime.now(UTC).isoformat()}))

    def _path(self, shot_id: str) -> Path:
        return self._folder / f"{shot_id}.json"
