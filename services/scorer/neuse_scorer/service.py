"""The scorer over gRPC."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

import grpc
import structlog

from neuse import __version__
from neuse.errors import NotConfigured, Overloaded
from neuse.v1 import media_pb2, scorer_pb2, scorer_pb2_grpc
from neuse_common.progress import Report, with_progress
from neuse_common.serving.service import Host, Service
from neuse_scorer import metrics
from neuse_scorer.backend import Context
from neuse_scorer.cache import MemoryCache
from neuse_scorer.calibration.profile import SELF_TESTED, UNCALIBRATED
from neuse_scorer.pipeline import MAX_PROPOSITIONS, Pipeline
from neuse_scorer.sampling import GRID_PER_SECOND
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import MAX_SAMPLES, Sampling

log = structlog.get_logger()
Result = TypeVar("Result")


class Scorer(Service, scorer_pb2_grpc.ScorerServiceServicer):
    grpc_names = ("neuse.v1.ScorerService",)

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._settings = ScorerSettings.load()
        self._threads = ThreadPoolExecutor(self._settings.scorer_max_calls, thread_name_prefix="neuse-score")
        self._calls = 0

    @cached_property
    def _pipeline(self) -> Pipeline:
        """Made on first use, so that a wrong plugin fails the local daemon's scoring and nothing else."""
        return Pipeline(self._settings, self.host.settings.home_folder)

    @cached_property
    def _second_pipeline(self) -> Pipeline:
        if not (settings := self._settings.second):
            raise NotConfigured("There is no second scorer; name one in NEUSE_SECOND_SCORER.")
        return Pipeline(settings, self.host.settings.home_folder)

    def register(self, server: grpc.aio.Server) -> None:
        scorer_pb2_grpc.add_ScorerServiceServicer_to_server(self, server)

    async def start(self) -> None:
        if not self.host.private:
            profile = await self._run(self._pipeline.load, Context(cache=self._pipeline.cache))
            if profile.name in (UNCALIBRATED, SELF_TESTED):
                log.warning("no calibration profile fits the model; run neuse calibrate", model=profile.model)

    async def stop(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for name in vars(self).keys() & {"_pipeline", "_second_pipeline"}:
            getattr(self, name).close()

    async def Info(
        self, request: scorer_pb2.ScorerServiceInfoRequest, context: Any
    ) -> scorer_pb2.ScorerServiceInfoResponse:
        identity = await asyncio.to_thread(self._pipeline.backend.identity)
        return scorer_pb2.ScorerServiceInfoResponse(
            version=__version__,
            backend=self._settings.scorer,
            model=identity.model,
            revision=identity.revision,
            calibration=(await asyncio.to_thread(self._pipeline.profile)).name if identity.revision else "",
            max_propositions=MAX_PROPOSITIONS,
            max_samples=MAX_SAMPLES,
        )

    async def Prepare(
        self, request: scorer_pb2.PrepareRequest, context: Any
    ) -> AsyncIterator[scorer_pb2.PrepareResponse]:
        wanted = request.request
        sampling = Sampling(wanted.samples_per_second or GRID_PER_SECOND, wanted.fixed_grid)
        pipelines = [self._pipeline, self._second_pipeline] if self._settings.second else [self._pipeline]

        def prepare(context: Context) -> None:
            for pipeline in pipelines:
                pipeline.prepare(list(wanted.propositions), sampling, request.duration_seconds, context)

        async for update in with_progress(lambda report: self._run(prepare, Context(report, self._pipeline.cache))):
            yield scorer_pb2.PrepareResponse(progress=update)

    async def Score(self, request: scorer_pb2.ScoreRequest, context: Any) -> AsyncIterator[scorer_pb2.ScoreResponse]:
        async for update in with_progress(lambda report: self._score(request, report)):
            if isinstance(update, media_pb2.Progress):
                yield scorer_pb2.ScoreResponse(progress=update)
            else:
                yield scorer_pb2.ScoreResponse(scores=update)

    async def _score(self, request: scorer_pb2.ScoreRequest, report: Report) -> media_pb2.Scores:
        path = await self.host.store.path(request.digest)
        pipeline = self._second_pipeline if request.second_opinion else self._pipeline
        steps = 0 if request.samples_per_second else min(max(request.verdict_steps, 0), MAX_PROPOSITIONS)
        sampling = Sampling(request.samples_per_second or GRID_PER_SECOND, request.fixed_grid, steps)
        scores = await self._run(
            lambda context: pipeline.score(path, request.digest, list(request.propositions), sampling, context),
            Context(report, MemoryCache() if request.no_cache else pipeline.cache),
        )
        scores.has_second_opinion = self._settings.second is not None
        return scores

    async def _run(self, work: Callable[[Context], Result], context: Context) -> Result:
        """Run blocking work in a thread, and tell it when the caller has gone."""
        if self._calls >= self._settings.scorer_max_calls:
            raise Overloaded(f"The scorer already has {self._calls} videos in hand; try again later.")
        self._calls += 1
        try:
            with metrics.QUEUE_DEPTH.track_inprogress():
                return await asyncio.wrap_future(self._threads.submit(work, context))
        finally:
            self._calls -= 1
            context.cancelled.set()
