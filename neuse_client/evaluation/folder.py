"""An evaluation's folder: opening it, and refusing to mix two different evaluations in it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from filelock import FileLock, Timeout

from neuse.errors import BadInput
from neuse_client.evaluation.records import FORMAT_VERSION, ORIGINAL, Journal, Manifest, VideoResult
from neuse_client.evaluation.spending import NextStep, key_of, read_orders, save_order

OWN_NAMES = ("journal.jsonl", "results.jsonl", "results.csv", "report.html", "videos", "vbench", "t2v-compbench")
NOT_RUN = VideoResult(error="Not run yet: run the same command again.", unfinished=True)
_RESULTS = "shots"  # the journal's table of VideoResults
_FREE_TO_CHANGE = {"engine"}  # all engines give the same verdicts


class Evaluation:
    def __init__(self, folder: Path, manifest: Manifest | None = None, dry_run: bool = False) -> None:
        self.folder = folder
        self.manifest = manifest or Manifest.read(folder)
        self.journal = Journal(folder / "journal.jsonl", dry_run)

    @property
    def sets(self) -> list[str]:
        return [ORIGINAL, *(arm.name for arm in self.manifest.arms)]

    def result(self, number: int, name: str) -> VideoResult:
        """Return a row's video in a set. A repair that was never made leaves the row with its original."""
        if stored := self.journal.get(_RESULTS, key_of(number, name)):
            return VideoResult.from_stored(stored)
        if name == ORIGINAL:
            return NOT_RUN
        original = replace(self.result(number, ORIGINAL), job="", seed=None, dollars=0, generated_seconds=0)
        if original.error or original.satisfied:
            return original
        return replace(original, error=NOT_RUN.error, unfinished=True)

    def save(self, number: int, name: str, result: VideoResult | None) -> None:
        self.journal.put(_RESULTS, key_of(number, name), result and asdict(result))


def holds_evaluation(folder: Path) -> bool:
    return (folder / "manifest.json").exists()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lock the folder, since two commands in it would each spend the whole budget."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise BadInput(f"Another neuse command is working in {folder}; wait for it to end.") from None
    except OSError as error:
        raise BadInput(f"Cannot write to the folder {folder}: {error.strerror}.") from None
    with lock:
        yield


def begin(folder: Path, wanted: Manifest, dry_run: bool = False) -> Evaluation:
    """Start an evaluation, or go on with the one in the folder. With `dry_run`, nothing is written."""
    if holds_evaluation(folder):
        evaluation = Evaluation(folder, dry_run=dry_run)
        _amend(evaluation, wanted)
    elif taken := [name for name in OWN_NAMES if (folder / name).exists()]:
        raise BadInput(f"{folder} already holds a {taken[0]} that is not from an evaluation; choose another folder.")
    else:
        evaluation = Evaluation(folder, wanted, dry_run)
    if not dry_run:
        evaluation.manifest.write(folder)
    return evaluation


def _amend(evaluation: Evaluation, wanted: Manifest) -> None:
    """Replace the stored manifest with `wanted`. Refuses a change that affects a video already made or ordered."""
    stored, orders = evaluation.manifest, read_orders(evaluation.journal)
    footage_awaited = {key for key, order in orders.items() if order.awaits_footage}
    in_use = set()  # of row numbers and set names
    for row in stored.rows:
        original = evaluation.result(row.number, ORIGINAL)
        for name in evaluation.sets:
            file = evaluation.result(row.number, name).file
            if key_of(row.number, name) in footage_awaited or file != ("" if name == ORIGINAL else original.file):
                in_use |= {row.number, name}

    is_upgrade = (stored.neuse_version, stored.format_version) != (wanted.neuse_version, FORMAT_VERSION)
    settings = [*_differences(stored.settings, wanted.settings, stored.settings.keys() | wanted.settings.keys())]
    # A server leaves out what it does not know just now, such as the model of a scorer that is starting.
    models = [*_differences(stored.models, wanted.models, stored.models.keys() & wanted.models.keys())]
    fingerprints = {row.number: row.fingerprint for row in wanted.rows}
    changed_rows = {row.number for row in stored.rows if fingerprints.get(row.number) != row.fingerprint}
    dropped_arms = [arm for arm in stored.arms if arm not in wanted.arms]

    conflicts = [*settings, *([] if is_upgrade else models)] if in_use else []
    for arm in dropped_arms:
        if arm.name in in_use:
            editing = f" with --edit-keyframes {arm.keyframe_editor}" if arm.keyframe_editor else ""
            conflicts.append(f"it also runs --policy {arm.policy}{editing}")
    for number in sorted(changed_rows & in_use):
        is_gone = number not in fingerprints
        conflicts.append(
            f"its suite had {len(stored.rows)} rows, not {len(wanted.rows)}"
            if is_gone
            else f"row {number} of the suite, or its video, has changed"
        )
    if conflicts:
        raise BadInput(
            f"{evaluation.folder} holds another evaluation: {conflicts[0]}; undo that, or choose a new folder."
        )

    for row in stored.rows:
        for name in evaluation.sets:
            if settings or row.number in changed_rows or name in (arm.name for arm in dropped_arms):
                evaluation.save(row.number, name, None)
                if order := orders.get(key := key_of(row.number, name)):  # what it cost still counts
                    save_order(evaluation.journal, key, replace(order, next_step=NextStep.RESTART))
    notes = list(stored.notes)
    if (
        is_upgrade
        and in_use
        and any(evaluation.result(r.number, s).error for r in wanted.rows for s in evaluation.sets)
    ):
        notes.append(
            f"Begun with neuse {stored.neuse_version}, and continued with {wanted.neuse_version}"
            f"{''.join(f'; {change}' for change in models)}. The earlier videos were not judged again."
        )
    evaluation.manifest = replace(
        wanted,
        id=stored.id,
        created=stored.created,
        arms=list(dict.fromkeys(arm for arm in [*stored.arms, *wanted.arms] if arm not in dropped_arms)),
        models=(stored.models if in_use else {}) | wanted.models,
        budget=wanted.budget or stored.budget,
        notes=notes,
    )


def _differences(old: Mapping[str, object], new: Mapping[str, object], names: set[str]) -> Iterator[str]:
    for name in sorted(names - _FREE_TO_CHANGE):
        if old.get(name) != new.get(name):
            yield f"its {name.replace('_', ' ')} was {old.get(name, 'not set')}, and is now {new.get(name, 'not set')}"
