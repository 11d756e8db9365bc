"""All that the repair loop needs from outside.

The loop is deterministic and awaits one call at a time, so a durable workflow can replay it from recorded answers.
Failures are the errors of `neuse.errors`.
"""

from __future__ import annotations

from typing import Protocol

from neuse.v1 import checker_pb2, editor_pb2, generator_pb2, media_pb2, orchestrator_pb2, scorer_pb2


class Ports(Protocol):
    async def translate(self, goal: orchestrator_pb2.Goal) -> orchestrator_pb2.Translation: ...

    async def continuation(self, goal: orchestrator_pb2.Goal, repair: checker_pb2.Repair) -> str: ...

    async def keyframe_instruction(self, goal: orchestrator_pb2.Goal, repair: checker_pb2.Repair) -> str: ...

    async def probe(self, digest: str) -> media_pb2.VideoInfo: ...

    async def prepare_scorer(self, request: scorer_pb2.PrepareRequest) -> None: ...

    async def score(self, request: scorer_pb2.ScoreRequest) -> media_pb2.Scores: ...

    async def parse(self, request: checker_pb2.ParseRequest) -> checker_pb2.ParseResponse: ...

    async def verify(self, request: checker_pb2.VerifyRequest) -> checker_pb2.Verdict: ...

    async def list_repairs(self, request: checker_pb2.ListRepairsRequest) -> checker_pb2.ListRepairsResponse: ...

    async def rate_edits(self, request: checker_pb2.RateEditsRequest) -> checker_pb2.RateEditsResponse: ...

    async def extract_keyframe(self, request: editor_pb2.ExtractKeyframeRequest) -> str: ...

    async def measure_seams(self, request: editor_pb2.MeasureSeamsRequest) -> editor_pb2.MeasureSeamsResponse: ...

    async def find_cuts(self, request: editor_pb2.FindCutsRequest) -> editor_pb2.FindCutsResponse: ...

    async def find_continuation(
        self, request: editor_pb2.FindContinuationRequest
    ) -> editor_pb2.FindContinuationResponse: ...

    async def find_matching_frames(
        self, request: editor_pb2.FindMatchingFramesRequest
    ) -> editor_pb2.FindMatchingFramesResponse: ...

    async def describe(self, request: generator_pb2.DescribeRequest) -> generator_pb2.Capabilities: ...

    async def quote(self, order: generator_pb2.Order) -> media_pb2.Cost: ...

    async def generate(
        self, number: int, order: generator_pb2.Order, plan: orchestrator_pb2.Plan
    ) -> generator_pb2.TaskResult:
        """Buy the job's generation `number`, counted from 0, at most once, and wait for it."""

    async def record(self, outcome: orchestrator_pb2.Outcome) -> None:
        """Keep what the job has to show so far, in case it fails or is cancelled later."""
