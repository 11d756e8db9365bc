"""Runs a suite. Each row gets one original, given or generated, and every arm repairs that same video."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from neuse.defaults import DEFAULT_REPAIRS
from neuse.errors import NeuseError, NotAllowed, NotConfigured, Unauthenticated, Unreachable
from neuse.v1.media_pb2 import Cost
from neuse.v1.orchestrator_pb2 import Draft, Translation, Work
from neuse_client.client import Client
from neuse_client.evaluation.buyer import OUT_OF_BUDGET, Buyer, Estimate, stopped_by_budget
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.preparation import Prepared
from neuse_client.evaluation.records import ORIGINAL, Arm, VideoResult
from neuse_client.evaluation.suite import Row
from neuse_client.options import RepairOptions
from neuse_client.report.draft_files import as_one_video, extension
from neuse_client.report.story import placed
from neuse_client.results import JobResult, cost_json

SETUP_FAULTS = (NotConfigured, NotAllowed, Unauthenticated, Unreachable)  # every other row would meet them too
FIRST_VIDEO = Arm("best-of-n")  # the whole prompt in one clip, as anyone would ask for it
SEEDS_PER_ROW = 1000
PRICE_MARGIN = 2  # later rounds may cost more than the first, as when only they edit a keyframe


class Runner:
    def __init__(self, client: Client, prepared: Prepared, evaluation: Evaluation) -> None:
        self._client = client
        self._prepared = prepared
        self._settings = prepared.settings
        self._evaluation = evaluation
        self._buyer = Buyer(client, evaluation)
        self._stopping = threading.Event()

    def run(self, parallel: int, on_row: Callable[[], None] = lambda: None) -> None:
        """Do what is not done yet. An interruption closes the client, and leaves running jobs to the next run."""
        self._buyer.settle_earlier_jobs()
        with ThreadPoolExecutor(parallel) as pool:
            try:
                for future in as_completed([pool.submit(self._run_row, row) for row in self._prepared.rows]):
                    future.result()
                    on_row()
            except BaseException:
                self._stopping.set()
                pool.shutdown(wait=False, cancel_futures=True)
                self._client.close()  # ends the calls that the workers wait in
                raise

    def _run_row(self, row: Row) -> None:
        original = self._complete(row, ORIGINAL, lambda: self._check(row) if row.video else self._generate(row))
        if not original.error:
            for arm in self._evaluation.manifest.arms:
                self._complete(row, arm.name, lambda arm=arm: self._repair(row, arm, original))  # type: ignore[misc]

    def _complete(self, row: Row, name: str, make: Callable[[], VideoResult]) -> VideoResult:
        shot = self._evaluation.shot(row.number, name)
        if shot.error and not self._stopping.is_set():
            try:
                shot = make()
            except SETUP_FAULTS:
                raise
            except NeuseError as error:
                if self._stopping.is_set():
                    return shot
                shot = replace(shot, error=str(error))
            self._evaluation.save(row.number, name, shot)
        return shot

    def _check(self, row: Row) -> VideoResult:
        assert row.video
        work = self._work(row, None, row.spec, None)
        work.video.CopyFrom(self._prepared.videos[row.video])
        result = self._client.preview(work)
        shot = _judged(_translated(result.translation), result.draft)
        if self._evaluation.manifest.arms:
            return self._with_video(shot, work.video.digest, row, ORIGINAL, row.video.suffix)
        return replace(shot, file=os.path.relpath(row.video.resolve(), self._evaluation.folder.resolve()))

    def _generate(self, row: Row) -> VideoResult:
        options = replace(self._settings.options_for(FIRST_VIDEO), max_repairs=0, seed=self._seed(row, 0))
        result, shot = self._buy(row, ORIGINAL, self._work(row, None, row.spec, options), generations=1)
        if shot.error:
            return shot
        return self._with_video(_judged(shot, result.outcome.after), result.outcome.video.digest, row, ORIGINAL)

    def _repair(self, row: Row, arm: Arm, original: VideoResult) -> VideoResult:
        options = replace(self._settings.options_for(arm), takes=row.takes, seed=self._seed(row, 1))
        # Translating again could give each arm a formula of its own.
        work = self._work(row, self._evaluation.folder / original.file, original.spec, options)
        by_default = original.spec.count('"') // 2 if self._settings.check.paper else DEFAULT_REPAIRS
        generations = by_default if options.max_repairs is None else options.max_repairs
        result, shot = self._buy(row, arm.name, work, generations, original)
        outcome = result.outcome
        shot = replace(
            shot,
            rounds=[done.draft.verdict.probability if done.HasField("draft") else None for done in outcome.rounds],
            seam_colour=max((seam.colour_jump for seam in outcome.video.seams), default=None),
            seam_motion=max((seam.motion_jump for seam in outcome.video.seams), default=None),
        )
        if outcome.after.clips == outcome.before.clips:
            return shot
        digest = outcome.video.digest or as_one_video(self._client, outcome.after.clips)
        return self._with_video(_judged(shot, outcome.after), digest, row, arm.name)

    def _buy(
        self, row: Row, name: str, work: Work, generations: int, start: VideoResult | None = None
    ) -> tuple[JobResult, VideoResult]:
        result = self._buyer.run(f"{row.number}/{name}", work, lambda: self._estimate(work, generations))
        if isinstance(result.error, SETUP_FAULTS):
            raise result.error
        error = result.job.error.message or ("The job was cancelled." if result.state == "cancelled" else "")
        return result, replace(
            start or _translated(result.outcome.translation),
            error=OUT_OF_BUDGET if stopped_by_budget(result) else error,
            job=result.job.id,
            seed=work.repair.seed if work.repair.HasField("seed") else None,
            dollars=result.outcome.spent.dollars,
            generated_seconds=result.outcome.spent.seconds,
        )

    def _estimate(self, work: Work, generations: int) -> Estimate:
        plan = self._client.preview(work).plan
        offered = [plan.price, *(offer.price for offer in self._prepared.generator.offers)] if plan else [Cost()]
        budget, most_jobs = self._evaluation.manifest.budget, len(self._prepared.rows) * len(self._evaluation.sets)
        prices = {unit: [cost_json(price)[unit] for price in offered] for unit in budget}
        return Estimate(
            least={unit: min(prices[unit]) for unit in budget},
            most={
                unit: max(max(prices[unit]) * generations * PRICE_MARGIN, budget[unit] / most_jobs) for unit in budget
            },
        )

    def _work(self, row: Row, video: Path | None, spec: str, repair: RepairOptions | None) -> Work:
        settings = self._settings
        return self._client.work(
            video, row.prompt, spec=spec, translator=settings.translator, check=settings.check, repair=repair
        )

    def _seed(self, row: Row, generation: int) -> int | None:
        """No two rows share a seed, so that a repeated prompt is a new sample. All arms of a row use the same ones."""
        first = self._settings.repair.seed
        return None if first is None else (first + (row.number - 1) * SEEDS_PER_ROW) % (2**31 - 1000) + generation

    def _with_video(self, shot: VideoResult, digest: str, row: Row, name: str, suffix: str = "") -> VideoResult:
        file = Path("videos", name, f"{row.number:04d}{suffix.lower() or extension(self._client, digest)}")
        (self._evaluation.folder / file).parent.mkdir(parents=True, exist_ok=True)
        self._client.media.download(digest, self._evaluation.folder / file)
        looks = self._client.editor.looks(digest)
        return replace(shot, file=file.as_posix(), flicker=looks.flicker, subject_consistency=looks.subject_consistency)


def _translated(translation: Translation) -> VideoResult:
    return VideoResult(spec=translation.spec, warnings=list(translation.warnings))


def _judged(shot: VideoResult, draft: Draft) -> VideoResult:
    verdict = draft.verdict
    return replace(
        shot,
        probability=verdict.probability,
        satisfied=verdict.satisfied,
        summary=verdict.summary,
        weakest=verdict.weakest,
        warnings=list(dict.fromkeys([*shot.warnings, *draft.scores.warnings])),
        length=list(placed(draft.clips))[-1][1],
    )
