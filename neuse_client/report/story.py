"""A check and a job in one shape, for everything that presents either."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from neuse.v1.media_pb2 import Clip, Cost
from neuse.v1.orchestrator_pb2 import Draft, Outcome, Plan, Round, Work
from neuse_client.results import CheckResult, JobResult


@dataclass(frozen=True)
class Story:
    work: Work
    outcome: Outcome
    source_names: Mapping[str, str]  # by digest
    state: str = "checked"  # or a job's state
    error: str = ""
    job_id: str = ""
    plan: Plan | None = None  # a generation that was priced but not bought
    parts: Sequence[Plan] = ()  # all of them, if the video takes several clips
    price: Cost | None = None  # of them together

    @classmethod
    def of(cls, result: CheckResult | JobResult) -> Story:
        if isinstance(result, JobResult):
            job, outcome = result.job, Outcome()
            outcome.CopyFrom(job.outcome)
            if outcome.video.digest and not outcome.before.clips:  # it was generated, but never scored
                outcome.before.clips.add(digest=outcome.video.digest, end_seconds=outcome.video.info.duration_seconds)
            return cls(job.work, outcome, result.source_names, result.state, job.error.message, job.id)
        outcome = Outcome(translation=result.translation, before=result.draft, stop_reason=result.stop_reason)
        names = {result.work.video.digest: result.work.video.name}
        return cls(result.work, outcome, names, plan=result.plan, parts=result.parts, price=result.price)

    @property
    def title(self) -> str:
        goal = self.work.goal
        return goal.prompt or ", then ".join(goal.events) or self.outcome.translation.spec or goal.spec

    @property
    def best(self) -> Draft:
        return self.outcome.after if self.outcome.after.clips else self.outcome.before

    @property
    def changed(self) -> bool:
        return self.best.clips != self.outcome.before.clips

    @property
    def satisfied(self) -> bool:
        """A cut at 0 rejects the given video, even if it passes and nothing has replaced it."""
        return passes(self.best) and bool(self.outcome.after.clips or not self.job_id)

    @property
    def running(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def cost(self) -> Cost:
        """All that was billed in dollars, and the seconds that brought footage."""
        made = sum(done.billed.seconds for done in self.outcome.rounds if done.footage.digest)
        return Cost(dollars=self.outcome.spent.dollars, seconds=made)

    @property
    def repairs(self) -> Sequence[Round]:
        """The rounds that came after there was a video or, in a story of several clips, that tried a part again."""
        rounds = list(self.outcome.rounds)
        if any(done.plan.part for done in rounds):
            return [done for done in rounds if done.plan.problem]
        if self.work.HasField("video"):
            return rounds
        return rounds[next((number for number, done in enumerate(rounds, 1) if done.footage.digest), len(rounds)) :]


def placed(clips: Sequence[Clip]) -> Iterator[tuple[float, float, Clip]]:
    """Yield each clip after the times at which it starts and ends in its edit list."""
    end = 0.0
    for clip in clips:
        start, end = end, end + clip.end_seconds - clip.start_seconds
        yield start, end, clip


def passes(draft: Draft) -> bool:
    return draft.verdict.satisfied and not draft.flaws
