"""An evaluation's folder: opening it, and refusing to mix two different evaluations in it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from filelock import FileLock, Timeout

from neuse.errors import BadInput
from neuse_client.evaluation.records import ORIGINAL, Journal, Manifest, VideoResult

OWN_NAMES = ("journal.jsonl", "results.jsonl", "results.csv", "report.html", "videos", "vbench", "t2v-compbench")
NOT_RUN = "Not run yet: run the same command again."


class Evaluation:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = Manifest.read(folder)
        self.journal = Journal(folder / "journal.jsonl")

    @property
    def sets(self) -> list[str]:
        return [ORIGINAL, *(arm.name for arm in self.manifest.arms)]

    def shot(self, number: int, name: str) -> VideoResult:
        """Return a row's video in a set. A repair that was never made leaves the row with its original."""
        if stored := self.journal.get("shots", f"{number}/{name}"):
            return VideoResult(**stored)
        if name == ORIGINAL:
            return VideoResult(error=NOT_RUN)
        original = self.shot(number, ORIGINAL)
        error = original.error or ("" if original.satisfied else NOT_RUN)
        return replace(original, error=error, job="", seed=None, dollars=0, generated_seconds=0, rounds=[])

    def save(self, number: int, name: str, shot: VideoResult) -> None:
        self.journal.put("shots", f"{number}/{name}", asdict(shot))


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Two commands in one folder would each spend its budget."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise BadInput(f"Another neuse command is working in {folder}; wait for it to end.") from None
    except OSError as error:
        raise BadInput(f"Cannot write to the folder {folder}: {error.strerror}.") from None
    with lock:
        yield


def begin(folder: Path, wanted: Manifest) -> Evaluation:
    """Start an evaluation, or go on with the one in the folder. That may gain rows, arms and a new budget."""
    if (folder / "manifest.json").exists():
        stored = Manifest.read(folder)
        if change := next(_changes(stored, wanted), None):
            raise BadInput(f"{folder} holds another evaluation: {change}; undo that, or choose a new folder.")
        arms = list(dict.fromkeys([*stored.arms, *wanted.arms]))
        models, budget = wanted.models | stored.models, wanted.budget or stored.budget
        wanted = replace(stored, rows=wanted.rows, arms=arms, models=models, budget=budget)
    elif taken := [name for name in OWN_NAMES if (folder / name).exists()]:
        raise BadInput(f"{folder} already holds a {taken[0]} that is not from an evaluation; choose another folder.")
    wanted.write(folder)
    return Evaluation(folder)


def _changes(stored: Manifest, wanted: Manifest) -> Iterator[str]:
    old, new = stored.settings | stored.models, wanted.settings | wanted.models
    # A server leaves out what it does not know just now, such as the model of a scorer that is starting.
    for name in sorted(stored.settings.keys() | wanted.settings.keys() | (stored.models.keys() & wanted.models.keys())):
        if old.get(name) != new.get(name):
            yield f"its {name.replace('_', ' ')} was {old.get(name, 'not set')}, and is now {new.get(name, 'not set')}"
    for arm in stored.arms:
        if arm not in wanted.arms:
            editing = f" with --edit-keyframes {arm.keyframe_editor}" if arm.keyframe_editor else ""
            yield f"it also runs --policy {arm.policy}{editing}"
    for was, now in zip(stored.rows, wanted.rows, strict=False):
        if was.fingerprint != now.fingerprint:
            yield f"row {now.number} of the suite, or its video, has changed"
    if len(wanted.rows) < len(stored.rows):
        yield f"its suite had {len(stored.rows)} rows, not {len(wanted.rows)}"
