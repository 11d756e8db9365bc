"""A simulated generator and scorer around the product's own repair loop and checker.

The generator. Clips last 5 s. A story's first, second and each later event is shown with chance 0.60, 0.67 and 0.45,
given those requested before it (from StoryEval's published results for Kling 1.5 and Hailuo). The chance belongs to the
event, so a hard one is no easier for opening a clip. A clip gives each requested event an equal share of its length,
and an event that it shows fills the middle 80% of its share. Every join is believable.

The scorer. It samples twice a second. Its evidence is the truth times d' plus unit Gaussian noise, with d' set by the
frame AUROC. Of the noise's variance, 80% is one draw for each scene and proposition, and 20% drifts with a
correlation time of 1 s. A continuation starts on a frame that has been scored, so it is in that frame's scene.
Confidences are calibrated for even odds, as `neuse calibrate` does with shuffled captions.

Success is judged by the truth: the final edit list shows every event for at least half a second, in order.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from neuse.v1 import checker_pb2, editor_pb2, generator_pb2, media_pb2, orchestrator_pb2, scorer_pb2
from neuse_checker import calls

CLIP_SECONDS = 5.0
EVENT_CHANCES = (0.60, 0.67, 0.45)
SAMPLE_SECONDS = 0.5
LASTING_SHARE = 0.8
DRIFT_SECONDS = 1.0
VISIBLE_SECONDS = 0.5

Truth = dict[str, list[tuple[float, float]]]  # when each proposition holds


@dataclass(frozen=True)
class Conditions:
    auroc: float = 0.95  # 1 is a perfect scorer
    continuation_factor: float = 1.0  # scales each event's chance in a clip that starts from a keyframe
    repair_unsure: bool = False  # buy on "cannot tell" too
    new_scenes: bool = False  # the scorer errs on a continuation as if it were another scene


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
        return calls.list_repairs(request)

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
        self.scenes: dict[str, int] = {}  # by clip: the number of the clip that began its scene

    async def describe(self, request: generator_pb2.DescribeRequest) -> generator_pb2.Capabilities:
        offer = generator_pb2.Offer(seconds=CLIP_SECONDS, price=media_pb2.Cost(seconds=CLIP_SECONDS))
        return generator_pb2.Capabilities(text_to_video=True, image_to_video=True, offers=[offer])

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
        share = CLIP_SECONDS / max(len(requested), 1)
        truth: Truth = {}
        for place, event in enumerate(requested):
            if random.random() >= factor * EVENT_CHANCES[min(int(event.split()[1]) - 1, 2)]:
                break
            truth[event] = [((place + 0.1) * share, (place + 0.9) * share)]
        self.clips[str(number)] = truth
        continued = plan.head and not self.conditions.new_scenes
        self.scenes[str(number)] = self.scenes[plan.head[-1].digest] if continued else number
        footage = media_pb2.Clip(
            digest=str(number), end_seconds=CLIP_SECONDS, continues_previous=bool(order.first_frame)
        )
        return generator_pb2.TaskResult(footage=footage, billed=await self.quote(order))

    async def score(self, request: scorer_pb2.ScoreRequest) -> media_pb2.Scores:
        random = np.random.default_rng([*self.seed, int(request.digest), 1])
        scene = np.random.default_rng([*self.seed, self.scenes[request.digest], 2])
        times = np.arange(0, CLIP_SECONDS, SAMPLE_SECONDS)
        scores = media_pb2.Scores(times=times, duration_seconds=CLIP_SECONDS)
        for proposition in request.propositions:
            spans = self.clips[request.digest].get(proposition, [])
            holds = np.array([any(start <= time < end for start, end in spans) for time in times], float)
            scores.tracks.add(proposition=proposition, confidences=self._confidences(holds, scene.normal(), random))
        return scores

    async def probe(self, digest: str) -> media_pb2.VideoInfo:
        return media_pb2.VideoInfo(width=1280, height=720, duration_seconds=CLIP_SECONDS)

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

    def _confidences(self, holds: np.ndarray, lasting: float, random: np.random.Generator) -> np.ndarray:
        if self.conditions.auroc == 1:
            return holds
        separation = math.sqrt(2) * NormalDist().inv_cdf(self.conditions.auroc)
        memory = math.exp(-SAMPLE_SECONDS / DRIFT_SECONDS)
        drift = random.normal(size=len(holds))
        for index in range(1, len(drift)):
            drift[index] = memory * drift[index - 1] + math.sqrt(1 - memory**2) * drift[index]
        noise = math.sqrt(LASTING_SHARE) * lasting + math.sqrt(1 - LASTING_SHARE) * drift
        return 1 / (1 + np.exp(-separation * (separation * (holds - 0.5) + noise)))
