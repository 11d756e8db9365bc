"""A suite made ready to run: its options and files checked, its manifest, and the work for each row."""

from __future__ import annotations

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from neuse import __version__
from neuse.budgets import Budget
from neuse.errors import BadInput
from neuse.v1.generator_pb2 import Capabilities
from neuse.v1.orchestrator_pb2 import Video, Work
from neuse_client.client import Client
from neuse_client.evaluation.records import Arm, Manifest, ManifestRow
from neuse_client.evaluation.suite import Row, Suite
from neuse_client.options import CheckOptions, RepairOptions
from neuse_client.results import CheckResult

MAX_FAULTS_SHOWN = 10
ONE_CLIP = Arm("best-of-n")  # generates one clip from the whole prompt, unchanged
STORY = Arm("planned")  # the only policy that divides a shot list into clips
SEEDS_PER_ROW = 1000


@dataclass(frozen=True, kw_only=True)
class SuiteOptions:
    check: CheckOptions
    repair: RepairOptions  # with no generator, the suite is only checked; its budget is the whole suite's
    translator: str = ""
    policies: Sequence[str] = ()
    compare_keyframes: bool = False

    @property
    def arms(self) -> list[Arm]:
        if not self.repair.generator:
            return []
        policies = dict.fromkeys(self.policies or ["paper" if self.check.paper else "planned"])
        editor = self.repair.keyframe_editor or ""
        return [
            Arm(policy, name) for policy in policies for name in (["", editor] if self.compare_keyframes else [editor])
        ]

    @property
    def budget(self) -> dict[str, float]:
        return by_unit(vars(self.repair))

    def options_for(self, arm: Arm) -> RepairOptions:
        return replace(
            self.repair,
            policy=arm.policy,
            keyframe_editor=arm.keyframe_editor,
            budget_dollars=None,
            budget_seconds=None,
        )


@dataclass(frozen=True)
class PreparedSuite:
    client: Client
    settings: SuiteOptions
    suite: Suite
    videos: dict[Path, Video]  # uploaded
    generator: Capabilities
    manifest: Manifest

    def upload(self, path: Path) -> Video:
        return Video(digest=self.client.media.upload(path), name=path.name)

    def check_work(self, row: Row, video: Video) -> Work:
        return self._work(row, video, row.spec, None)

    def first_preview(self, row: Row, preview: Callable[[Work], CheckResult]) -> CheckResult:
        """Check a row's video, or plan its generation: one clip, or one for each shot of a story."""
        if row.video:
            return preview(self.check_work(row, self.videos[row.video]))
        options = replace(self.settings.options_for(ONE_CLIP), max_repairs=0, seed=self._seed(row, 0), image=row.image)
        planned = preview(self._work(row, None, row.spec, options))
        if planned.translation.parts and not self.settings.check.paper:
            planned = preview(self._work(row, None, row.spec, replace(options, policy=STORY.policy)))
        return planned

    def repair_work(self, row: Row, arm: Arm, original: Video | None, spec: str) -> Work:
        """Return the work for one arm. `spec` is the original's formula, reused so that all arms are judged alike."""
        options = replace(self.settings.options_for(arm), takes=row.takes, image=row.image, seed=self._seed(row, 1))
        return self._work(row, original, spec, options)

    def _work(self, row: Row, video: Video | None, spec: str, repair: RepairOptions | None) -> Work:
        settings = self.settings
        work = self.client.work(
            None, row.prompt, spec=spec, translator=settings.translator, check=settings.check, repair=repair
        )
        if video:
            work.video.CopyFrom(video)
        return work

    def _seed(self, row: Row, generation: int) -> int | None:
        """No two rows share a seed, so that a repeated prompt is a new sample. All arms of a row use the same ones."""
        first = self.settings.repair.seed
        return None if first is None else (first + (row.number - 1) * SEEDS_PER_ROW) % (2**31 - 1000) + generation


def prepare(
    client: Client, suite: Suite, settings: SuiteOptions, on_row: Callable[[], None] = lambda: None
) -> PreparedSuite:
    generator = _usable_generator(client, settings)
    generates = bool(settings.arms) and not generator.supplies_takes
    rows = [
        replace(row, takes=row.takes if generator.supplies_takes else (), image=row.image if generates else None)
        for row in suite.rows
    ]
    suite = replace(suite, rows=rows)
    videos, images = _uploaded_files(client, suite, generator if settings.arms else None, on_row)
    info = client.info()
    uses_default = settings.translator in ("", info.translator)
    models = {
        "scorer_model": info.scorer_model,
        "scorer_revision": info.scorer_revision,
        "scorer_calibration": info.scorer_calibration,
        "translator": settings.translator or info.translator,
        "translator_model": info.translator_model if uses_default else "",
        "generator_model": generator.model,
    }
    manifest = Manifest(
        id=uuid.uuid4().hex,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        neuse_version=__version__,
        suite=suite.path.name.encode(errors="replace").decode(),
        settings=_chosen_settings(client, settings),
        models={name: value for name, value in models.items() if value},
        budget=settings.budget,
        arms=settings.arms,
        rows=[_entry(row, videos, images) for row in rows],
    )
    return PreparedSuite(client, settings, suite, videos, generator, manifest)


def by_unit(budget: Budget | dict[str, Any]) -> dict[str, float]:
    """Turn budget_dollars and budget_seconds into amounts by unit."""
    amounts = {unit: budget.get(f"budget_{unit}") for unit in ("dollars", "seconds")}
    return {unit: amount for unit, amount in amounts.items() if amount is not None}


def refuse_faults(suite: Suite, faults: Iterable[tuple[Row, str]]) -> None:
    """Raise one error for all of them. A fault that several rows share, such as a mistyped option, is told once."""
    rows_by_fault: dict[str, list[Row]] = {}
    for row, fault in faults:
        rows_by_fault.setdefault(fault, []).append(row)
    lines = [
        f"{suite.path}: {first.place}{f' and {len(others):,} more' if others else ''}: {fault}"
        for fault, (first, *others) in rows_by_fault.items()
    ]
    if len(lines) > MAX_FAULTS_SHOWN:
        lines[MAX_FAULTS_SHOWN:] = [f"There are {len(lines) - MAX_FAULTS_SHOWN:,} more faults."]
    if lines:
        raise BadInput("\n".join(lines))


def _usable_generator(client: Client, settings: SuiteOptions) -> Capabilities:
    repair = settings.repair
    if settings.compare_keyframes and not repair.keyframe_editor:
        raise BadInput("--compare-keyframes needs a keyframe editor: add --edit-keyframes NAME.")
    if not repair.generator:
        if settings.policies or replace(repair, budget_dollars=None, budget_seconds=None) != RepairOptions():
            raise BadInput(
                "Without a generator the videos are only checked; add -g NAME, or leave out the repair options."
            )
        return Capabilities()
    generator = client.generator.describe(repair.generator, repair.model or "")
    offered = {"policy": client.info().policies, "keyframe editor": client.generator.info().keyframe_editors}
    for arm in settings.arms:
        for (kind, names), name in zip(offered.items(), (arm.policy, arm.keyframe_editor), strict=True):
            if name not in names and (name or kind == "policy"):
                raise BadInput(f"There is no {kind} called {name!r}; choose from {', '.join(names)}.")
    return generator


def _uploaded_files(
    client: Client, suite: Suite, generator: Capabilities | None, on_row: Callable[[], None]
) -> tuple[dict[Path, Video], dict[Path, str]]:
    """Return the videos, and the digests of the images. Raises for every row whose files or formula are wrong."""
    videos: dict[Path, Video] = {}
    images: dict[Path, str] = {}
    parse = cache(lambda spec: client.spec(spec=spec))

    def fault_of(row: Row) -> str:
        try:
            if not row.video and generator is None:
                return "It has no `video`, and no generator (-g) was named."
            if not row.video and generator and generator.supplies_takes:
                return "It has no `video`, and this generator cannot make one from a prompt."
            if not row.video and not row.image and generator and not generator.text_to_video:
                return f"It has no `video`, and the model {generator.model} needs an `image` to start from."
            for path in filter(None, (row.video, *row.takes)):
                if path not in videos:
                    uploaded = client.media.upload_video(path)
                    videos[path] = Video(digest=uploaded.digest, name=uploaded.name)
            if row.image:
                images[row.image] = client.media.upload(row.image)
            if row.spec:
                parse(row.spec)
        except BadInput as error:
            return str(error)
        finally:
            on_row()
        return ""

    with ThreadPoolExecutor(4) as pool:
        faults = list(pool.map(fault_of, suite.rows))
    refuse_faults(suite, ((row, fault) for row, fault in zip(suite.rows, faults, strict=True) if fault))
    return videos, images


def _chosen_settings(client: Client, settings: SuiteOptions) -> dict[str, Any]:
    """Return the options that differ from their defaults, with each file as a hash of its content."""
    defaults = vars(CheckOptions()) | vars(RepairOptions())
    values = vars(settings.check) | vars(settings.options_for(Arm("")))
    values["references"] = [client.media.upload(image)[:16] for image in settings.repair.references]
    del values["no_cache"]  # it changes no result
    return {name: value for name, value in values.items() if value not in (defaults[name], "", [])}


def _entry(row: Row, videos: dict[Path, Video], images: dict[Path, str]) -> ManifestRow:
    digests = [videos[path].digest if path else "" for path in (row.video, *row.takes)]
    inputs = [row.prompt, row.spec, digests, *([images[row.image]] if row.image else [])]
    fingerprint = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]
    name = videos[row.video].name if row.video else ""
    return ManifestRow(row.number, row.prompt or row.spec, name, row.theme, row.complexity, fingerprint)
