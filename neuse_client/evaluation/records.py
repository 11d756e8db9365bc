"""What an evaluation keeps in its folder: a manifest, and a journal that is only ever appended to."""

from __future__ import annotations

import json
import os
import threading
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from neuse.errors import BadInput, NeuseError
from neuse_client.files import atomic_write

FORMAT_VERSION = 2
ORIGINAL = "original"  # the set of videos before any repair; each arm is another set
OUT_OF_BUDGET = "The suite's budget ran out."


@dataclass(frozen=True)
class Arm:
    """One way of repairing that the evaluation compares with others: a policy, with or without keyframe editing."""

    policy: str
    keyframe_editor: str = ""

    @property
    def name(self) -> str:
        return f"{self.policy}+keyframes" if self.keyframe_editor else self.policy


@dataclass(frozen=True)
class ManifestRow:
    """A suite's row, as the manifest keeps it."""

    number: int
    prompt: str
    video: str
    theme: str
    complexity: str
    fingerprint: str  # a hash of its prompt, formula and files


@dataclass(frozen=True)
class Manifest:
    id: str
    created: str
    neuse_version: str
    suite: str
    settings: dict[str, Any]
    models: dict[str, str]
    budget: dict[str, float]  # by unit: "dollars" or "seconds"
    arms: list[Arm]
    rows: list[ManifestRow]
    notes: list[str] = field(default_factory=list)  # what a reader of the results should know
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        path = folder / "manifest.json"
        try:
            values = json.loads(path.read_bytes())
            if values["format_version"] > FORMAT_VERSION:
                raise BadInput(f"{folder} was written by a newer neuse; upgrade to open it.")
            lists = {
                "arms": [Arm(**arm) for arm in values["arms"]],
                "rows": [ManifestRow(**row) for row in values["rows"]],
            }
            return cls(**values | lists)
        except OSError as error:
            raise BadInput(f"{folder} holds no evaluation: cannot read its manifest.json ({error.strerror}).") from None
        except (ValueError, KeyError, TypeError):
            raise BadInput(f"{path} is not the manifest of an evaluation; choose another folder.") from None

    def write(self, folder: Path) -> None:
        with atomic_write(folder / "manifest.json") as partial:
            partial.write_text(json.dumps(asdict(self), indent=1))


@dataclass(frozen=True)
class VideoResult:
    """A row's video in one set. With an error, it is the best video that the row had by then, if any."""

    error: str = ""
    unfinished: bool = False  # the error is that it has not run yet, or that the budget stopped it
    spec: str = ""
    probability: float | None = None
    satisfied: bool = False
    unsure: bool = False
    summary: str = ""
    stop_reason: str = ""  # why a repair ended, or why none was made
    weakest: str = ""
    warnings: list[str] = field(default_factory=list)
    length: float | None = None  # seconds
    file: str = ""  # relative to the folder
    flicker: float | None = None
    subject_consistency: float | None = None
    seam_colour: float | None = None  # the worst of its seams
    seam_motion: float | None = None
    job: str = ""
    seed: int | None = None
    dollars: float = 0
    generated_seconds: float = 0
    rounds: list[float | None] = field(default_factory=list)  # the probability of each generation's candidate

    @classmethod
    def from_stored(cls, values: dict[str, Any]) -> VideoResult:
        return cls(**{"unfinished": values["error"] == OUT_OF_BUDGET} | values)  # format 1 lacks that field

    @property
    def answer(self) -> str:
        """One of pass, fail and unsure, or empty if no video was judged."""
        if self.probability is None:
            return ""
        return "pass" if self.satisfied else "unsure" if self.unsure else "fail"

    @property
    def is_in_folder(self) -> bool:
        return self.file.startswith("videos/")


class Journal:
    """Tables of JSON values, kept as one line for each change, so that a crash loses at most the line being written."""

    def __init__(self, path: Path, dry_run: bool = False) -> None:
        """With `dry_run`, changes stay in memory."""
        self._path = path
        self._dry_run = dry_run
        self._lock = threading.Lock()
        self._tables: dict[str, dict[str, Any]] = defaultdict(dict)
        content = path.read_bytes() if path.exists() else b""
        self._length = content.rfind(b"\n") + 1  # what follows was cut off in mid-line
        for number, line in enumerate(content[: self._length].splitlines(), 1):
            try:
                change = json.loads(line)
                self._tables[change["table"]][change["key"]] = change["value"]
            except (ValueError, KeyError, TypeError):
                raise BadInput(f"Line {number} of {path} is damaged.") from None

    def table(self, name: str) -> dict[str, Any]:
        with self._lock:
            return dict(self._tables[name])

    def get(self, table: str, key: str) -> Any:
        with self._lock:
            return self._tables[table].get(key)

    def put(self, table: str, key: str, value: Any, durable: bool = False) -> None:
        """Append a change. Only one process may write. `durable` also calls fsync, for what cannot be recomputed."""
        if self._dry_run:
            self._tables[table][key] = value
            return
        line = json.dumps({"table": table, "key": key, "value": value}).encode() + b"\n"
        try:
            with self._lock, self._path.open("ab") as file:
                file.truncate(self._length)
                file.write(line)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
                self._length += len(line)
                self._tables[table][key] = value
        except OSError as error:
            raise NeuseError(f"Cannot write {self._path}: {error.strerror}.") from None
