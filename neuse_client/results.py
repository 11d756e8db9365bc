"""What a check and a job return, and their JSON forms."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from neuse.errors import NeuseError, error_for
from neuse.v1 import checker_pb2, editor_pb2, media_pb2, orchestrator_pb2
from neuse.v1.orchestrator_pb2 import Draft, Job, Outcome, Plan, Translation, Work

Json = dict[str, Any]


@dataclass(frozen=True)
class CheckResult:
    work: Work
    translation: Translation
    draft: Draft  # empty in the plan for a video that does not exist yet
    plan: Plan | None = None  # the first generation, if a plan was asked for and one would follow
    stop_reason: str = ""  # or why none would
    most: media_pb2.Cost | None = None  # that a job for this work can spend
    needs_budget: bool = False  # such a job is refused until it has one
    stop_cause: str = ""  # `stop_reason` for programs: one of neuse.errors.Reason, or empty
    parts: Sequence[Plan] = ()  # of a story in several clips, the first try of each

    @property
    def price(self) -> media_pb2.Cost:
        """What the plan costs if nothing has to be made again."""
        prices = [plan.price for plan in self.parts or filter(None, [self.plan])]
        seconds, dollars = sum(price.seconds for price in prices), sum(price.dollars for price in prices)
        return media_pb2.Cost(seconds=round(seconds, 6), dollars=round(dollars, 6))

    @property
    def satisfied(self) -> bool:
        return self.draft.verdict.satisfied

    @property
    def unsure(self) -> bool:
        return self.draft.verdict.unsure

    @property
    def usage(self) -> list[media_pb2.Usage]:
        return [*self.translation.usage, *self.draft.scores.usage]

    @property
    def probability(self) -> float:
        return self.draft.verdict.probability

    @property
    def summary(self) -> str:
        return self.draft.verdict.summary

    def to_json(self) -> Json:
        fields = translation_json(self.translation)
        if self.draft.clips:
            fields |= scores_json(self.draft.scores) | verdict_json(self.draft.verdict)
            fields["warnings"] = _warnings(self.draft, self.translation)
        if self.plan or self.work.HasField("repair"):
            fields |= {"most": self.most and cost_json(self.most), "needs_budget": self.needs_budget}
            fields |= {"plan": plan_json(self.plan) if self.plan else None, "stop_reason": self.stop_reason}
            fields |= {"stop_cause": self.stop_cause or None, "parts": [plan_json(part) for part in self.parts]}
        return fields | {"usage": usage_json(self.usage)}


@dataclass(frozen=True)
class JobResult:
    """A job in any state. Even a failed or cancelled one has its best video so far."""

    job: Job

    @property
    def outcome(self) -> Outcome:
        return self.job.outcome

    @property
    def state(self) -> str:
        """One of queued, running, paused, done, failed and cancelled."""
        return orchestrator_pb2.JobState.Name(self.job.state).removeprefix("JOB_STATE_").lower()

    @property
    def satisfied(self) -> bool:
        return self.outcome.after.verdict.satisfied and not self.outcome.after.flaws

    @property
    def unsure(self) -> bool:
        return self.outcome.after.verdict.unsure

    @property
    def summary(self) -> str:
        return self.outcome.after.verdict.summary

    @property
    def error(self) -> NeuseError | None:
        from grpc import StatusCode

        if not self.job.HasField("error"):
            return None
        status = next(code.name for code in StatusCode if code.value[0] == self.job.error.code)
        return error_for(status, self.job.error.message, self.job.error.reason)

    @property
    def source_names(self) -> dict[str, str]:
        """A name for people for each source video, by digest."""
        rounds = reversed(list(enumerate(self.outcome.rounds, 1)))  # footage that came twice keeps its first name
        names = {done.footage.digest: f"generation {number}" for number, done in rounds if done.footage.digest}
        work, given = self.job.work, dict[str, str]()
        for video in (work.video, *work.repair.takes):
            if video.digest:
                given.setdefault(video.digest, video.name)
        uses: Counter[str] = Counter()
        for digest, name in given.items():
            uses[name] += 1
            names[digest] = name if uses[name] == 1 else f"{name} ({uses[name]})"
        return names

    def to_json(self) -> Json:
        outcome, names = self.outcome, self.source_names
        return {
            "job": self.job.id,
            "state": self.state,
            "satisfied": self.satisfied,
            "before": outcome.before.verdict.probability if outcome.HasField("before") else None,
            "after": outcome.after.verdict.probability if outcome.HasField("after") else None,
            "generations": len(outcome.rounds),
            "clips": [clip_json(clip) | {"source": names.get(clip.digest, "")} for clip in outcome.after.clips],
            "summary": self.summary,
            "unsure": self.unsure,
            "steps": [step_json(step) for step in outcome.after.verdict.steps],
            "flaws": list(outcome.after.flaws),
            "notes": list(outcome.video.notes),
            "usage": usage_json(outcome.usage),
            "stop_reason": outcome.stop_reason,
            "stop_cause": outcome.stop_cause or None,
            "reason": self.job.error.reason or None,
            "spent": cost_json(outcome.spent),
            "rounds": [_round_json(done) for done in outcome.rounds],
            "seams": [seam_json(seam) for seam in outcome.video.seams],
            "error": self.job.error.message or None,
            **translation_json(outcome.translation),
            "warnings": _warnings(outcome.after, outcome.translation),
        }


def _warnings(draft: Draft, translation: Translation) -> list[str]:
    return [*draft.scores.warnings, *draft.verdict.warnings, *translation.warnings]


def translation_json(translation: Translation) -> Json:
    lists = ("events", "propositions", "ignored", "warnings")
    return {"spec": translation.spec, "doubtful": translation.doubtful} | {
        name: list(getattr(translation, name)) for name in lists
    }


def scores_json(scores: media_pb2.Scores) -> Json:
    tracks = {track.proposition: list(track.confidences) for track in scores.tracks}
    fields = {"times": list(scores.times), "duration": scores.duration_seconds, "scores": tracks}
    estimated = {track.proposition: list(track.estimated) for track in scores.tracks if track.estimated}
    return fields | {"warnings": list(scores.warnings)} | ({"estimated": estimated} if estimated else {})


def verdict_json(verdict: checker_pb2.Verdict) -> Json:
    return {
        "satisfied": verdict.satisfied,
        "probability": verdict.probability,
        "threshold": verdict.threshold,
        "unsure": verdict.unsure,
        "weakest": verdict.weakest or None,
        "cut_seconds": verdict.cut_seconds if verdict.HasField("cut_seconds") else None,
        "summary": verdict.summary,
        "warnings": list(verdict.warnings),
        "steps": [step_json(step) for step in verdict.steps],
        "problems": [
            {
                "kind": checker_pb2.ProblemKind.Name(problem.kind).removeprefix("PROBLEM_KIND_").lower(),
                "proposition": problem.proposition,
                "start": problem.start_seconds,
                "end": problem.end_seconds,
                "description": problem.description,
            }
            for problem in verdict.problems
        ],
    }


def step_json(step: checker_pb2.StepResult) -> Json:
    return {
        "description": step.description,
        "demands": [{"proposition": demand.proposition, "absent": demand.absent} for demand in step.demands],
        "answer": checker_pb2.Answer.Name(step.answer).removeprefix("ANSWER_").lower(),
        "confidence": step.confidence,
        "at": step.at_seconds,
    }


def usage_json(usages: Iterable[media_pb2.Usage]) -> list[Json]:
    """Return the totals for each purpose and model."""
    totals: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for usage in usages:
        totals[usage.purpose, usage.model].update(
            requests=usage.requests, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens
        )
    return [{"purpose": purpose, "model": model, **counts} for (purpose, model), counts in totals.items()]


def clip_json(clip: media_pb2.Clip) -> Json:
    return {"digest": clip.digest, "start": clip.start_seconds, "end": clip.end_seconds}


def cost_json(cost: media_pb2.Cost) -> Json:
    return {"seconds": cost.seconds, "dollars": cost.dollars}


def seam_json(seam: editor_pb2.Seam) -> Json:
    return {
        "at": seam.at_seconds,
        "colour_jump": seam.colour_jump,
        "motion_jump": seam.motion_jump,
        "flaw": seam.flaw or None,
    }


def plan_json(plan: Plan) -> Json:
    return {
        "problem": plan.problem,
        "part": plan.part or None,
        "cut_seconds": plan.repair.cut_seconds,
        "resume_seconds": plan.repair.resume_seconds if plan.repair.HasField("resume_seconds") else None,
        "seconds": plan.repair.segment_seconds,
        "prompt": plan.prompt,
        "price": cost_json(plan.price),
    }


def _round_json(done: orchestrator_pb2.Round) -> Json:
    return plan_json(done.plan) | {
        "footage": done.footage.digest or None,
        "billed": cost_json(done.billed),
        "failure": done.failure or None,
        "probability": done.draft.verdict.probability if done.HasField("draft") else None,
        "flaws": list(done.draft.flaws),
        "kept": done.kept,
    }
