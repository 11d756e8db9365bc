"""Everything that can be refused before anything is paid, and the manifest of what will run."""

from __future__ import annotations

import hashlib
import json
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from neuse import __version__
from neuse.errors import BadInput
from neuse.v1.generator_pb2 import Capabilities
from neuse.v1.orchestrator_pb2 import Video
from neuse_client.client import Client
from neuse_client.evaluation.records import Arm, Entry, Manifest
from neuse_client.evaluation.suite import Row, Suite
from neuse_client.options import CheckOptions, RepairOptions

MAX_FAULTS_SHOWN = 10
ANY_SPEC = 'EVENTUALLY "something is visible"'


@dataclass(frozen=True, kw_only=True)
class Settings:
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
        amounts = {"dollars": self.repair.budget_dollars, "seconds": self.repair.budget_seconds}
        return {unit: amount for unit, amount in amounts.items() if amount is not None}

    def options_for(self, arm: Arm) -> RepairOptions:
        return replace(
            self.repair,
            policy=arm.policy,
            keyframe_editor=arm.keyframe_editor,
            budget_dollars=None,
            budget_seconds=None,
        )


@dataclass(frozen=True)
class Prepared:
    settings: Settings
    rows: list[Row]
    videos: dict[Path, Video]  # uploaded
    generator: Capabilities
    manifest: Manifest


def prepare(client: Client, suite: Suite, settings: Settings, on_row: Callable[[], None] = lambda: None) -> Prepared:
    generator = _usable_generator(client, suite, settings)
    rows = [row if generator.supplies_takes else replace(row, takes=()) for row in suite.rows]
    videos = _validated_videos(client, replace(suite, rows=rows), settings, generator, on_row)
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
    chosen = asdict(settings.check) | asdict(settings.options_for(Arm("")))
    del chosen["no_cache"]  # it changes no result
    manifest = Manifest(
        id=uuid.uuid4().hex,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        neuse_version=__version__,
        suite=suite.path.name.encode(errors="replace").decode(),
        settings={name: value for name, value in chosen.items() if value is not False and value not in (None, "", ())},
        models={name: value for name, value in models.items() if value},
        budget=settings.budget,
        arms=settings.arms,
        rows=[_entry(row, videos) for row in rows],
    )
    return Prepared(settings, rows, videos, generator, manifest)


def _usable_generator(client: Client, suite: Suite, settings: Settings) -> Capabilities:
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
        if generator.text_to_video and not generator.supplies_takes:
            # The server refuses options that do not go together, which must not wait until first videos are bought.
            client.preview(client.work(None, suite.rows[0].prompt, spec=ANY_SPEC, repair=settings.options_for(arm)))
    return generator


def _validated_videos(
    client: Client, suite: Suite, settings: Settings, generator: Capabilities, on_row: Callable[[], None]
) -> dict[Path, Video]:
    videos: dict[Path, Video] = {}
    parse = cache(lambda spec: client.spec(spec=spec))

    def fault(row: Row) -> Iterator[str]:
        try:
            if row.video is None and (generator.supplies_takes or not generator.text_to_video):
                remedy = (
                    "this generator cannot make one from a prompt" if settings.arms else "no generator (-g) was named"
                )
                raise BadInput(f"It has no `video`, and {remedy}.")
            for path in filter(None, (row.video, *row.takes)):
                if path not in videos:
                    uploaded = client.media.upload_video(path)
                    videos[path] = Video(digest=uploaded.digest, name=uploaded.name)
            if row.spec:
                parse(row.spec)
        except BadInput as error:
            yield f"{suite.path}: {row.place}: {error}"
        on_row()

    with ThreadPoolExecutor(4) as pool:
        faults = [text for found in pool.map(lambda row: list(fault(row)), suite.rows) for text in found]
    if faults:
        more = [f"{len(faults) - MAX_FAULTS_SHOWN} more rows are wrong too."] if len(faults) > MAX_FAULTS_SHOWN else []
        raise BadInput("\n".join([*faults[:MAX_FAULTS_SHOWN], *more]))
    return videos


def _entry(row: Row, videos: dict[Path, Video]) -> Entry:
    digests = [videos[path].digest if path else "" for path in (row.video, *row.takes)]
    fingerprint = hashlib.sha256(json.dumps([row.prompt, row.spec, digests]).encode()).hexdigest()[:16]
    name = videos[row.video].name if row.video else ""
    return Entry(row.number, row.prompt or row.spec, name, row.theme, row.complexity, fingerprint)
