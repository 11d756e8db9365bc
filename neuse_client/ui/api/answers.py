"""Turning "yes, it does" or "no, it does not" about one step into marks.

What has to be marked depends on the formula around the step: an arrival needs a change, and "throughout" needs the
whole video. So claims are tried from the smallest up, and the checker says which one settles the step.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ANSWER_FAIL, ANSWER_PASS, StepResult
from neuse.v1.media_pb2 import Mark
from neuse.v1.orchestrator_pb2 import Work
from neuse_client.client import Client

MOMENT_SECONDS = 1  # how long the smallest claim lasts; the checker disregards a flicker


def marks_for(client: Client, work: Work, index: int, met: bool, at_seconds: float | None = None) -> list[Mark]:
    """Return the marks to add to the work's own."""
    checked = client.preview(work)
    steps, duration = checked.draft.verdict.steps, checked.draft.scores.duration_seconds
    if index >= len(steps):
        raise BadInput(f"There is no step {index}: the formula has {len(steps)}, counted from 0.")
    at = steps[index].at_seconds if at_seconds is None else at_seconds
    if at >= duration:
        raise BadInput(f"The time {at:g} s is past the video's end ({duration:.2f} s).")

    def misfit(marks: list[Mark]) -> tuple[bool, int]:
        trial = Work(video=work.video, check=work.check)
        trial.goal.spec = checked.translation.spec
        trial.check.no_cache = False
        trial.check.marks.extend(marks)
        after = client.preview(trial).draft.verdict.steps
        passed = [other for other, step in enumerate(steps) if other != index and step.answer == ANSWER_PASS]
        spoiled = sum(after[other].answer != ANSWER_PASS for other in passed)
        return after[index].answer != (ANSWER_PASS if met else ANSWER_FAIL), spoiled

    claims = _claims_that_met(steps[index], at, duration) if met else _claims_that_unmet(steps, index, at)
    return min(claims, key=misfit)


def _claims_that_met(step: StepResult, at: float, duration: float) -> Iterator[list[Mark]]:
    moment_end = at + MOMENT_SECONDS if at + MOMENT_SECONDS < duration else None
    not_before = _marks(step, False, 0, at) if at else []
    yield _marks(step, True, at, moment_end)
    yield not_before + _marks(step, True, at, moment_end)
    yield _marks(step, True, at)
    yield not_before + _marks(step, True, at)
    if moment_end is None:  # the frame is so late that what follows it is a flicker
        start = max(duration - MOMENT_SECONDS, duration / 2)
        yield _marks(step, False, 0, start) + _marks(step, True, start)
    yield _marks(step, True, 0)


def _claims_that_unmet(steps: Sequence[StepResult], index: int, at: float) -> Iterator[list[Mark]]:
    # An event that is missing is missing everywhere, unless an earlier step needs the opposite, as "leaves" does.
    yield _marks(steps[index], False, 0)
    if index:
        yield _marks(steps[index], False, steps[index - 1].at_seconds)
    yield _marks(steps[index], False, at)


def _marks(step: StepResult, met: bool, start: float, end: float | None = None) -> list[Mark]:
    return [
        Mark(proposition=demand.proposition, holds=met != demand.absent, start_seconds=start, end_seconds=end)
        for demand in step.demands
    ]
