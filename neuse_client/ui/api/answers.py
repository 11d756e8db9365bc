"""Turning "yes, it does" or "no, it does not" about one step into marks.

What has to be marked depends on the formula around the step: an arrival needs a change, and "throughout" needs the
whole video. So claims are tried from the smallest up, and the checker says which one settles the step.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ANSWER_FAIL, ANSWER_PASS, Demand
from neuse.v1.media_pb2 import Mark
from neuse.v1.orchestrator_pb2 import Work
from neuse_client.client import Client

MOMENT_SECONDS = 1  # how long the smallest claim lasts


def marks_for(client: Client, work: Work, index: int, met: bool, at_seconds: float | None = None) -> list[Mark]:
    """Return the marks to add to the work's own."""
    checked = client.preview(work)
    steps, duration = list(checked.draft.verdict.steps), checked.draft.scores.duration_seconds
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
        answers = {step.description: step.answer for step in client.preview(trial).draft.verdict.steps}
        passed = [step for step in steps if step is not steps[index] and step.answer == ANSWER_PASS]
        spoiled = sum(answers.get(step.description) != ANSWER_PASS for step in passed)
        return answers.get(steps[index].description) != (ANSWER_PASS if met else ANSWER_FAIL), spoiled

    # A step also lists the demands of the one before it, of which the user has said nothing.
    first, *others = steps[index].demands
    earlier = {demand.proposition for step in steps[:index] for demand in step.demands}
    own = [first, *(demand for demand in others if demand.proposition not in earlier)]
    if met:
        return min(_claims_that_met(own, at, duration), key=misfit)
    # An event that is missing is missing everywhere, unless an earlier step needs the opposite, as "leaves" does.
    starts = dict.fromkeys([0, steps[max(index - 1, 0)].at_seconds, at])
    return min((_marks(own, False, start) for start in starts), key=misfit)


def _claims_that_met(demands: Sequence[Demand], at: float, duration: float) -> Iterator[list[Mark]]:
    moment_end = at + MOMENT_SECONDS if at + MOMENT_SECONDS < duration else None
    not_before = _marks(demands, False, 0, at) if at else []
    for end in dict.fromkeys([moment_end, None]):
        yield _marks(demands, True, at, end)
        yield not_before + _marks(demands, True, at, end)
    yield _marks(demands, True, 0)


def _marks(demands: Sequence[Demand], met: bool, start: float, end: float | None = None) -> list[Mark]:
    return [
        Mark(proposition=demand.proposition, holds=met != demand.absent, start_seconds=start, end_seconds=end)
        for demand in demands
    ]
