"""The repair loop's ports, implemented with gRPC calls.

Each call is wrapped in a Question. A check runs it directly, and a job's DurablePorts may store its answer.
"""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message
from google.protobuf.wrappers_pb2 import StringValue

from neuse.v1 import checker_pb2, editor_pb2, generator_pb2, media_pb2, orchestrator_pb2, scorer_pb2
from neuse_common import video
from neuse_common.progress import Report
from neuse_orchestrator import translators
from neuse_orchestrator.remote.peers import Peers

Answer = TypeVar("Answer", bound=Message)

# What the user reads while a question is open. The others pass too quickly to be named.
_STAGES = {
    "translate": "Reading the prompt",
    "score": "Scoring frames",
    "verify": "Model checking",
    "list_repairs": "Planning a repair",
    "find_continuation": "Comparing frames",
    "find_matching_frames": "Comparing frames",
    "measure_seams": "Judging joins",
}


@dataclass(frozen=True)
class Question(Generic[Answer]):
    """One call of the repair loop: its kind, the messages that identify it, and the function that makes it."""

    kind: str
    about: Sequence[Message]
    answer_type: type[Answer]
    work: Callable[[], Awaitable[Answer]]

    @property
    def name(self) -> str:
        """The kind and a hash of the request, under which a job stores the answer."""
        digest = hashlib.sha256()
        for message in self.about:
            digest.update(hashlib.sha256(message.SerializeToString(deterministic=True)).digest())
        return f"{self.kind}:{digest.hexdigest()[:24]}"


class ServicePorts:
    """Ports for a check or a dry run, which buys nothing and stores nothing."""

    def __init__(self, peers: Peers, report: Report = lambda progress: None) -> None:
        self._peers = peers
        self._report = report

    async def ask(self, question: Question[Answer]) -> Answer:
        self._announce(question)
        return await question.work()

    async def translate(self, goal: orchestrator_pb2.Goal) -> orchestrator_pb2.Translation:
        def parse(spec: str) -> Awaitable[checker_pb2.ParseResponse]:
            return self._peers.checker.call(self._peers.checking.Parse, checker_pb2.ParseRequest(spec=spec))

        return await self._ask(
            "translate", goal, orchestrator_pb2.Translation, lambda: translators.translate(goal, parse, self._report)
        )

    async def continuation(self, goal: orchestrator_pb2.Goal, repair: checker_pb2.Repair) -> str:
        return await self._text("continuation", [goal, repair], lambda: translators.continuation(goal, repair))

    async def keyframe_instruction(self, goal: orchestrator_pb2.Goal, repair: checker_pb2.Repair) -> str:
        return await self._text(
            "keyframe_instruction",
            [goal, repair],
            lambda: translators.keyframe_instruction(goal, repair),
        )

    async def probe(self, digest: str) -> media_pb2.VideoInfo:
        return await self._ask(
            "probe", StringValue(value=digest), media_pb2.VideoInfo, lambda: probe(self._peers, digest)
        )

    async def prepare_scorer(self, request: scorer_pb2.PrepareRequest) -> None:
        peers = self._peers
        await self._ask(
            "prepare_scorer",
            request,
            scorer_pb2.PrepareResponse,
            lambda: peers.scorer.last(peers.scoring.Prepare, request, self._report),
        )

    async def score(self, request: scorer_pb2.ScoreRequest) -> media_pb2.Scores:
        async def work() -> Any:
            peers = self._peers
            return (await peers.scorer.last(peers.scoring.Score, request, self._report, [request.digest])).scores

        return await self._ask("score", request, media_pb2.Scores, work)

    async def parse(self, request: checker_pb2.ParseRequest) -> checker_pb2.ParseResponse:
        return await self._check("parse", self._peers.checking.Parse, request, checker_pb2.ParseResponse)

    async def verify(self, request: checker_pb2.VerifyRequest) -> checker_pb2.Verdict:
        reply = await self._check("verify", self._peers.checking.Verify, request, checker_pb2.VerifyResponse)
        verdict: checker_pb2.Verdict = reply.verdict
        return verdict

    async def list_repairs(self, request: checker_pb2.ListRepairsRequest) -> checker_pb2.ListRepairsResponse:
        method = self._peers.checking.ListRepairs
        return await self._check("list_repairs", method, request, checker_pb2.ListRepairsResponse)

    async def rate_edits(self, request: checker_pb2.RateEditsRequest) -> checker_pb2.RateEditsResponse:
        return await self._check("rate_edits", self._peers.checking.RateEdits, request, checker_pb2.RateEditsResponse)

    async def extract_keyframe(self, request: editor_pb2.ExtractKeyframeRequest) -> str:
        async def work() -> str:
            editor = self._peers.generator
            digest: str = (
                await editor.call(self._peers.editing.ExtractKeyframe, request, [request.clip.digest])
            ).digest
            await self.keep(digest)
            return digest

        return await self._text("extract_keyframe", [request], work)

    async def measure_seams(self, request: editor_pb2.MeasureSeamsRequest) -> editor_pb2.MeasureSeamsResponse:
        digests = [clip.digest for join in request.joins for clip in (*join.earlier, join.before, join.after)]
        method = self._peers.editing.MeasureSeams
        return await self._edit("measure_seams", method, request, editor_pb2.MeasureSeamsResponse, digests)

    async def find_cuts(self, request: editor_pb2.FindCutsRequest) -> editor_pb2.FindCutsResponse:
        method = self._peers.editing.FindCuts
        return await self._edit("find_cuts", method, request, editor_pb2.FindCutsResponse, [request.clip.digest])

    async def find_continuation(
        self, request: editor_pb2.FindContinuationRequest
    ) -> editor_pb2.FindContinuationResponse:
        method, digests = self._peers.editing.FindContinuation, [request.digest, request.take]
        return await self._edit("find_continuation", method, request, editor_pb2.FindContinuationResponse, digests)

    async def find_matching_frames(
        self, request: editor_pb2.FindMatchingFramesRequest
    ) -> editor_pb2.FindMatchingFramesResponse:
        method, digests = self._peers.editing.FindMatchingFrames, [request.digest, request.take]
        return await self._edit("find_matching_frames", method, request, editor_pb2.FindMatchingFramesResponse, digests)

    async def describe(self, request: generator_pb2.DescribeRequest) -> generator_pb2.Capabilities:
        async def work() -> Any:
            return (await self._peers.generator.call(self._peers.generating.Describe, request)).capabilities

        return await self._ask("describe", request, generator_pb2.Capabilities, work)

    async def quote(self, order: generator_pb2.Order) -> media_pb2.Cost:
        return await self._ask("quote", order, media_pb2.Cost, lambda: quote(self._peers, order))

    async def generate(
        self, number: int, order: generator_pb2.Order, plan: orchestrator_pb2.Plan
    ) -> generator_pb2.TaskResult:
        raise RuntimeError("Only a job buys footage.")

    async def record(self, outcome: orchestrator_pb2.Outcome) -> None:
        """Do nothing. A job overrides this to store its outcome so far."""

    async def keep(self, digest: str) -> None:
        """Do nothing. A job overrides this to copy a generated file into its store."""

    def _announce(self, question: Question[Answer]) -> None:
        if question.kind in _STAGES:
            self._report(media_pb2.Progress(stage=_STAGES[question.kind]))

    async def _ask(self, kind: str, about: Message, answer: type[Answer], work: Callable[[], Awaitable[Any]]) -> Answer:
        return await self.ask(Question(kind, [about], answer, work))

    async def _check(self, kind: str, method: Any, request: Message, answer: type[Answer]) -> Answer:
        return await self._ask(kind, request, answer, lambda: self._peers.checker.call(method, request))

    async def _edit(self, kind: str, method: Any, request: Message, answer: type[Answer], digests: list[str]) -> Answer:
        return await self._ask(kind, request, answer, lambda: self._peers.generator.call(method, request, digests))

    async def _text(self, kind: str, about: Sequence[Message], work: Callable[[], Awaitable[str]]) -> str:
        async def wrapped() -> StringValue:
            return StringValue(value=await work())

        return (await self.ask(Question(kind, about, StringValue, wrapped))).value


async def probe(peers: Peers, digest: str) -> media_pb2.VideoInfo:
    return (await asyncio.to_thread(video.probe, await peers.store.path(digest))).message()


async def quote(peers: Peers, order: generator_pb2.Order) -> media_pb2.Cost:
    request = generator_pb2.QuoteRequest(order=order)
    price: media_pb2.Cost = (await peers.generator.call(peers.generating.Quote, request, order_digests(order))).price
    return price


def order_digests(order: generator_pb2.Order) -> list[str]:
    return [order.first_frame, order.last_frame, order.take, *order.references]
