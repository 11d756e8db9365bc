"""A simulated generator and scorer around the product's own repair loop and checker.

The generator. A story's first, second and each later event is shown with chance 0.60, 0.67 and 0.45, given those
requested before it (from StoryEval's published results for Kling 1.5 and Hailuo). The chance belongs to the event, so
a hard one is no easier for opening a clip. A clip gives each requested event an equal share of its length, and an event
that it shows fills the middle 80% of its share. Every join is believable.

The scorer is described in benchmarks/simulated_scorer.py. A continuation starts on a frame that has been scored, so it
is in that frame's scene.

Success is judged by the truth: the final edit list shows every event for at least half a second, in order.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from benchmarks.simulated_scorer import FITTED, Span, sample_times, truth_at
from neuse.v1 import checker_pb2, editor_pb2, generator_pb2, media_pb2, orchestrator_pb2, scorer_pb2
from neuse_checker import calls

CLIP_SECONDS = 5.0
EVENT_CHANCES = (0.60, 0.67, 0.45)
VISIBLE_SECONDS = 0.5

Truth = dict[str, list[Span]]  # when each proposition holds


@dataclass(frozen=True)
class Conditions:
    repair_unsure: bool = False  # buy on "cannot tell" too
    second_opinion: bool = False  # "cannot tell" is settled by a second scorer that is always right
    perfect_scorer: bool = False
    new_scenes: bool = False  # the scorer errs on a continuation as if it were another scene
    continuation_factor: float = 1.0  # scales each event's chance in a clip that starts from a keyframe
    lengths: tuple[float, ...] = (CLIP_SECONDS,)  # that the generator offers


@lru_cache(maxsize=64)
def _list_repairs(request: bytes) -> checker_pb2.ListRepairsResponse:
    """The loop asks about every draft in every round. A job's own ports also remember their answers."""
    return calls.list_repairs(checker_pb2.ListRepairsRequest.FromString(request))


class CheckerPorts:
    """The loop's ports to the real checker, called in this process."""

    async def translate(self, goal: orchestrator_pb2.Goal) -> orchestrator_pb2.Translation:
        parsed = calls.parse(checker_pb2.ParseRequest(spec=goal.spec))
        return orchestrator_pb2.Translation(spec=parsed.spec, propositions=parsed.propositions)

    async def prepare_scorer(self, request: scorer_pb2.PrepareRequest) -> None:
        """The simulated scorer is always ready."""

    async def parse(self, request: checker_pb2.ParseRequest) -> checker_pb2.ParseResponse:
        return calls.parse(request)

    async def verify(self, request: checker_pb2.VerifyRequest) -> checker_pb2.Verdict:
        return calls.verify(request).verdict

    async def list_repairs(self, request: checker_pb2.ListRepairsRequest) -> checker_pb2.ListRepairsResponse:
        return _list_repairs(request.SerializeToString(deterministic=True))

    async def rate_edits(self, request: checker_pb2.RateEditsRequest) -> checker_pb2.RateEditsResponse:
        return calls.rate_edits(request)

    async def measure_seams(self, request: editor_pb2.MeasureSeamsRequest) -> editor_pb2.MeasureSeamsResponse:
        """Simulated footage has no pictures, and joins unnoticed."""
        return editor_pb2.MeasureSeamsResponse(seams=[{"at_seconds": join.at_seconds} for join in request.joins])

    async def find_cuts(self, request: editor_pb2.FindCutsRequest) -> editor_pb2.FindCutsResponse:
        return editor_pb2.FindCutsResponse()


class SimulatedStudio(CheckerPorts):
    def __init__(self, conditions: Conditions, seed: Sequence[int]) -> None:
        self.conditions = conditions
        self.seed = seed
        self.clips: dict[str, Truth] = {}
        self.lengths: dict[str, float] = {}
        self.scenes: dict[str, int] = {}  # by clip: the number of the clip that began its scene

    async def describe(self, request: generator_pb2.DescribeRequest) -> generator_pb2.Capabilities:
        offers = [generator_pb2.Offer(seconds=each, price={"seconds": each}) for each in self.conditions.lengths]
        return generator_pb2.Capabilities(text_to_video=True, image_to_video=True, offers=offers)

    async def quote(self, order: generator_pb2.Order) -> media_pb2.Cost:
        return media_pb2.Cost(seconds=order.seconds)

    async def continuation(self, goal: orchestrator_pb2.Goal, repair: checker_pb2.Repair) -> str:
        return ", then ".join(demand.proposition for step in repair.steps for demand in step.demands) or "go on"

    async def generate(
        self, number: int, order: generator_pb2.Order, plan: orchestrator_pb2.Plan
    ) -> generator_pb2.TaskResult:
        random = np.random.default_rng([*self.seed, number, 0])
        requested = re.findall(r"event \d+", order.prompt)
        factor = self.conditions.continuation_factor if order.first_frame else 1
        share = order.seconds / max(len(requested), 1)
        truth: Truth = {}
        for place, event in enumerate(requested):
            if random.random() >= factor * EVENT_CHANCES[min(int(event.split()[1]) - 1, 2)]:
                break
            truth[event] = [((place + 0.1) * share, (place + 0.9) * share)]
        self.clips[str(number)], self.lengths[str(number)] = truth, order.seconds
        continued = plan.head and not self.conditions.new_scenes
        self.scenes[str(number)] = self.scenes[plan.head[-1].digest] if continued else number
        footage = media_pb2.Clip(
            digest=str(number), end_seconds=order.seconds, continues_previous=bool(order.first_frame)
        )
        return generator_pb2.TaskResult(footage=footage, billed=await self.quote(order))

    async def score(self, request: scorer_pb2.ScoreRequest) -> media_pb2.Scores:
        random = np.random.default_rng([*self.seed, int(request.digest), 1])
        scene = np.random.default_rng([*self.seed, self.scenes[request.digest], 2])
        seconds, conditions = self.lengths[request.digest], self.conditions
        times = sample_times(seconds)
        scores = media_pb2.Scores(times=times, duration_seconds=seconds, has_second_opinion=conditions.second_opinion)
        for proposition in request.propositions:
            holds = truth_at(times, self.clips[request.digest].get(proposition, []))
            is_right = conditions.perfect_scorer or request.second_opinion
            confidences = holds if is_right else FITTED.confidences(holds, scene.normal(), random)
            scores.tracks.add(proposition=proposition, confidences=confidences)
        return scores

    async def probe(self, digest: str) -> media_pb2.VideoInfo:
        return media_pb2.VideoInfo(width=1280, height=720, duration_seconds=self.lengths[digest])

    async def extract_keyframe(self, request: editor_pb2.ExtractKeyframeRequest) -> str:
        return f"a frame of {request.clip.digest}"

    async def record(self, outcome: orchestrator_pb2.Outcome) -> None:
        pass

    def shows_in_order(self, clips: Sequence[media_pb2.Clip], events: Sequence[str]) -> bool:
        remaining = list(events)
        for clip in clips:
            shown = sorted((span, event) for event, spans in self.clips[clip.digest].items() for span in spans)
            for (start, end), event in shown:
                visible = min(end, clip.end_seconds) - max(start, clip.start_seconds)
                if remaining and event == remaining[0] and visible >= VISIBLE_SECONDS:
                    remaining.pop(0)
        return not remaining
