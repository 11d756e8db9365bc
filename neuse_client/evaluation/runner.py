"""Runs a suite. Each row gets one original, given or generated, and every arm repairs that same video."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from neuse.errors import BadInput, NeuseError, NotAllowed, NotConfigured, NotFound, Reason, Unauthenticated, Unreachable
from neuse.v1.orchestrator_pb2 import Draft, Translation, Work
from neuse_client.evaluation.breaker import Breaker
from neuse_client.evaluation.buyer import Buyer, has_unchecked_footage, stopped_by_budget
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.preflight import Estimate
from neuse_client.evaluation.preparation import PreparedSuite
from neuse_client.evaluation.records import ORIGINAL, OUT_OF_BUDGET, Arm, VideoResult
from neuse_client.evaluation.spending import key_of, save_usage
from neuse_client.evaluation.suite import Row
from neuse_client.evaluation.workers import for_each_row
from neuse_client.files import atomic_write
from neuse_client.report.draft_files import as_one_video, extension
from neuse_client.report.story import placed
from neuse_client.results import CheckResult, JobResult

SETUP_FAULTS = (NotConfigured, NotAllowed, Unauthenticated, Unreachable)  # every other row would meet them too
CHECKING = "checking a given video"  # the breaker counts this kind of work apart from each set's jobs


class SuiteRunner:
    def __init__(self, prepared: PreparedSuite, evaluation: Evaluation, buyer: Buyer, estimate: Estimate) -> None:
        """Call this only once the user has accepted the estimate and its doubtful readings."""
        self._client, self._prepared, self._evaluation, self._buyer = prepared.client, prepared, evaluation, buyer
        self._first_previews = {each.row.number: each.first for each in estimate.rows}
        self._breaker = Breaker()
        self._aborted = False
        save_usage(evaluation.journal, estimate.usage)

    def run(self, parallel: int, on_row: Callable[[], None] = lambda: None) -> str:
        """Do what is not done yet, and return why it stopped early, if it did. Jobs under way outlive Ctrl-C."""
        # Rows that failed before come last, so that they cannot stop every run before it reaches the others.
        rows = sorted(self._prepared.suite.rows, key=self._has_failed)
        for_each_row(rows, self._run_row, parallel, on_row, self._abort)
        return self._breaker.stop_reason

    def _abort(self) -> None:
        self._aborted = True
        self._breaker.stop("Interrupted.")
        self._client.close()

    def _has_failed(self, row: Row) -> bool:
        results = (self._evaluation.result(row.number, name) for name in self._evaluation.sets)
        return any(result.error and not result.unfinished for result in results)

    def _run_row(self, row: Row) -> None:
        original = self._complete(row, ORIGINAL, partial(self._check_given if row.video else self._generate, row))
        if original.error:
            return
        if row.video and not original.is_in_folder:  # version 0.1.0 left a video where it was, if it only checked it
            self._evaluation.save(row.number, ORIGINAL, replace(original, file=self._copy_given(row, row.video)))
        for arm in self._evaluation.manifest.arms:
            self._complete(row, arm.name, partial(self._repair, row, arm, original))

    def _complete(self, row: Row, name: str, make: Callable[[], VideoResult]) -> VideoResult:
        """Return a row's video in a set, making and saving it first if it is missing or has failed."""
        earlier = self._evaluation.result(row.number, name)
        if not earlier.error:
            return earlier
        key, kind = key_of(row.number, name), CHECKING if name == ORIGINAL and row.video else name
        with self._breaker.turn(kind) as go_on:
            if not go_on:
                return earlier
            dollars_before = self._buyer.billed(key)["dollars"]
            try:
                result = make()
            except NeuseError as error:
                if self._aborted or isinstance(error, SETUP_FAULTS) or error.reason == Reason.PAUSED:
                    raise
                result = _failed(self._evaluation.result(row.number, name), error)
                billed = self._buyer.billed(key)["dollars"] > dollars_before
                # A fault of the row's own, or one that was known already, says nothing about the rows to come.
                is_new_fault = earlier.unfinished and not isinstance(error, BadInput | NotFound)
                if not result.unfinished and (billed or is_new_fault):
                    self._breaker.failed(kind, result.error, billed)
            if not result.error and (result.generated_seconds or result.rounds or kind == CHECKING):
                self._breaker.succeeded(kind)
        self._evaluation.save(row.number, name, result)
        return result

    def _check_given(self, row: Row) -> VideoResult:
        assert row.video
        checked = self._first_preview(row)
        result = replace(
            _judged(_translated(checked.translation), checked.draft), file=self._copy_given(row, row.video)
        )
        return self._with_looks(result, checked.work.video.digest) if self._evaluation.manifest.arms else result

    def _generate(self, row: Row) -> VideoResult:
        result = self._evaluation.result(row.number, ORIGINAL)
        if not result.file:
            key, preview = key_of(row.number, ORIGINAL), self._first_preview(row)
            is_new = self._buyer.may_buy(key)
            # The job needs the story's parts, which a formula lacks, so it translates again.
            if preview.translation.parts:
                preview.work.goal.confirmed = True
            elif is_new:  # buy on the very reading that the user was shown
                preview.work.goal.spec = preview.translation.spec
            if not (job := self._buyer.run(key, preview.work, preview if is_new else None)):
                return result
            result = replace(_from_job(_translated(preview.translation), job), spec=job.outcome.translation.spec)
            error = _error_of(job)
            if job.outcome.after.clips and not error:
                return self._with_video(_judged(result, job.outcome.after), job.outcome.video.digest, row, ORIGINAL)
            if has_unchecked_footage(job):
                result = self._with_video(result, job.outcome.video.digest, row, ORIGINAL)
            error = error or BadInput(job.outcome.stop_reason)
            self._evaluation.save(row.number, ORIGINAL, _failed(result, error))
            if not result.file:
                raise error
        # The footage is paid for, and its job did not get to check it. The options may have been corrected since.
        video = self._prepared.upload(self._evaluation.folder / result.file)
        checked = self._preview(self._prepared.check_work(row, video))
        return _judged(replace(result, error="", unfinished=False, spec=checked.translation.spec), checked.draft)

    def _repair(self, row: Row, arm: Arm, original: VideoResult) -> VideoResult:
        key = key_of(row.number, arm.name)
        video = self._prepared.upload(self._evaluation.folder / original.file)
        work = self._prepared.repair_work(row, arm, video, original.spec)
        job = self._buyer.run(key, work, self._preview(work) if self._buyer.may_buy(key) else None)
        if job is None:
            return self._evaluation.result(row.number, arm.name)
        outcome = job.outcome
        result = replace(
            _from_job(original, job),
            stop_reason=outcome.stop_reason,
            rounds=[done.draft.verdict.probability if done.HasField("draft") else None for done in outcome.rounds],
            seam_colour=max((seam.colour_jump for seam in outcome.video.seams), default=None),
            seam_motion=max((seam.motion_jump for seam in outcome.video.seams), default=None),
        )
        if outcome.after.clips != outcome.before.clips:
            digest = outcome.video.digest or as_one_video(self._client, outcome.after.clips)
            result = self._with_video(_judged(result, outcome.after), digest, row, arm.name)
        if error := _error_of(job):
            self._evaluation.save(row.number, arm.name, _failed(result, error))  # with its best video and its bill
            raise error
        return result

    def _first_preview(self, row: Row) -> CheckResult:
        return self._first_previews.pop(row.number, None) or self._prepared.first_preview(row, self._preview)

    def _preview(self, work: Work) -> CheckResult:
        preview = self._client.preview(work)
        save_usage(self._evaluation.journal, preview.usage)
        return preview

    def _copy_given(self, row: Row, video: Path) -> str:
        file = self._new_file(row, ORIGINAL, video.suffix.lower())
        with atomic_write(self._evaluation.folder / file) as partial_file:
            shutil.copyfile(video, partial_file)
        return file

    def _with_video(self, result: VideoResult, digest: str, row: Row, name: str) -> VideoResult:
        file = self._new_file(row, name, extension(self._client, digest))
        self._client.media.download(digest, self._evaluation.folder / file)
        return self._with_looks(replace(result, file=file), digest)

    def _with_looks(self, result: VideoResult, digest: str) -> VideoResult:
        looks = self._client.editor.looks(digest)
        return replace(result, flicker=looks.flicker, subject_consistency=looks.subject_consistency)

    def _new_file(self, row: Row, name: str, suffix: str) -> str:
        (self._evaluation.folder / "videos" / name).mkdir(parents=True, exist_ok=True)
        return f"videos/{name}/{row.number:04d}{suffix}"


def _error_of(job: JobResult) -> NeuseError | None:
    if stopped_by_budget(job):
        return NeuseError(OUT_OF_BUDGET, reason=Reason.OVER_BUDGET)
    return job.error or (BadInput("The job was cancelled.") if job.state == "cancelled" else None)


def _failed(result: VideoResult, error: NeuseError) -> VideoResult:
    out_of_budget = error.reason == Reason.OVER_BUDGET
    return replace(result, error=OUT_OF_BUDGET if out_of_budget else str(error), unfinished=out_of_budget)


def _translated(translation: Translation) -> VideoResult:
    return VideoResult(spec=translation.spec, warnings=list(translation.warnings))


def _from_job(start: VideoResult, job: JobResult) -> VideoResult:
    options, spent = job.job.work.repair, job.outcome.spent
    seed = options.seed if options.HasField("seed") else None
    return replace(start, job=job.job.id, seed=seed, dollars=spent.dollars, generated_seconds=spent.seconds)


def _judged(result: VideoResult, draft: Draft) -> VideoResult:
    verdict = draft.verdict
    return replace(
        result,
        probability=verdict.probability,
        satisfied=verdict.satisfied and not draft.flaws,
        unsure=verdict.unsure,
        summary=" ".join([verdict.summary, *draft.flaws]),
        weakest=verdict.weakest,
        warnings=list(dict.fromkeys([*result.warnings, *draft.scores.warnings])),
        length=list(placed(draft.clips))[-1][1],
    )
