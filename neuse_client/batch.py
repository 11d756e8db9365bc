"""Checking many videos, a few at a time, so that the scorer never waits for an upload."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Progress, Usage
from neuse.v1.orchestrator_pb2 import Translation, Work
from neuse_client.connection import OnProgress
from neuse_client.results import CheckResult, Json, translation_json, usage_json, verdict_json

CHECKS_IN_FLIGHT = 4


@dataclass(frozen=True)
class CheckedVideo:
    """One video of a batch. One that could not be read has an error and no result, and does not pass."""

    index: int  # its place among the videos given, from 0
    file: str
    result: CheckResult | None = None
    error: BadInput | None = None

    @property
    def satisfied(self) -> bool:
        return bool(self.result and self.result.satisfied)

    @property
    def unsure(self) -> bool:
        return bool(self.result and self.result.unsure)

    @property
    def probability(self) -> float:
        return self.result.probability if self.result else 0

    @property
    def summary(self) -> str:
        return self.result.summary if self.result else str(self.error)

    def to_json(self) -> Json:
        if self.result is None:
            unread = {"satisfied": False, "unsure": False, "probability": None}
            return {"file": self.file, **unread, "summary": self.summary, "error": self.summary}
        draft = self.result.draft
        return {
            "file": self.file,
            **verdict_json(draft.verdict),
            "duration": draft.scores.duration_seconds,
            "error": None,
        }


@dataclass(frozen=True)
class Ranking:
    translation: Translation
    takes: list[CheckedVideo]  # best first

    @classmethod
    def of(cls, translation: Translation, takes: Iterable[CheckedVideo]) -> Ranking:
        def worse(take: CheckedVideo) -> tuple[bool, bool, bool, float, int]:
            return take.result is None, not take.satisfied, not take.unsure, -take.probability, take.index

        return cls(translation, sorted(takes, key=worse))

    @property
    def best(self) -> CheckedVideo:
        return self.takes[0]

    @property
    def scorer_warnings(self) -> list[str]:
        scores = (take.result.draft.scores for take in self.takes if take.result)
        return list(dict.fromkeys(warning for each in scores for warning in each.warnings))

    @property
    def usage(self) -> list[Usage]:
        scoring = (usage for take in self.takes if take.result for usage in take.result.draft.scores.usage)
        return [*self.translation.usage, *scoring]

    def to_json(self) -> Json:
        return {
            **translation_json(self.translation),
            "warnings": [*self.scorer_warnings, *self.translation.warnings],
            "satisfied": self.best.satisfied,
            "takes": [take.to_json() for take in self.takes],
            "usage": usage_json(self.usage),
        }


def check_all(
    works: Iterable[tuple[str, Work | BadInput]],
    check: Callable[[Work, OnProgress], CheckResult],
    on_progress: OnProgress | None = None,
) -> Iterator[CheckedVideo]:
    """Yield results as they finish. `works` is read only when a slot is free. Closing the iterator stops them all."""
    closed = threading.Event()

    def report(progress: Progress) -> None:
        if closed.is_set():
            raise CancelledError
        if on_progress:
            on_progress(progress)

    def check_one(index: int, file: str, work: Work | BadInput) -> CheckedVideo:
        if isinstance(work, BadInput):
            return CheckedVideo(index, file, error=work)
        try:
            return CheckedVideo(index, file, check(work, report))
        except BadInput as error:
            return CheckedVideo(index, file, error=error)

    threads = ThreadPoolExecutor(CHECKS_IN_FLIGHT, thread_name_prefix="neuse-check")
    running: set[Future[CheckedVideo]] = set()
    try:
        for index, (file, work) in enumerate(works):
            running.add(threads.submit(check_one, index, file, work))
            ended, running = wait(running, None if len(running) == CHECKS_IN_FLIGHT else 0, FIRST_COMPLETED)
            yield from (future.result() for future in ended)
        while running:
            ended, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in ended)
    finally:
        closed.set()
        threads.shutdown(wait=False, cancel_futures=True)
