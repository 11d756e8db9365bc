"""The orchestrator's gRPC service."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import grpc

import neuse
from neuse.budgets import standing_budget, with_standing_budget
from neuse.errors import NeuseError
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1 import orchestrator_pb2_grpc, scorer_pb2
from neuse.v1.media_pb2 import Progress
from neuse_common.progress import Report, with_progress
from neuse_common.serving.service import Host, Service
from neuse_orchestrator import translators
from neuse_orchestrator.jobs.launcher import Launcher
from neuse_orchestrator.remote.peers import Peers
from neuse_orchestrator.remote.relay import register_relays
from neuse_orchestrator.remote.service_ports import ServicePorts
from neuse_orchestrator.repair.loop import preview
from neuse_orchestrator.repair.policies import POLICIES
from neuse_orchestrator.settings import OrchestratorSettings

_INFO_SECONDS = 5


class Orchestrator(Service, orchestrator_pb2_grpc.OrchestratorServiceServicer):
    grpc_names = ("neuse.v1.OrchestratorService",)

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        settings = OrchestratorSettings.load()
        standing_budget()  # refuses a mistyped one now
        self._peers = Peers(host, settings)
        self._launcher = Launcher(host, settings, self._peers)

    def register(self, server: grpc.aio.Server) -> None:
        orchestrator_pb2_grpc.add_OrchestratorServiceServicer_to_server(self, server)
        register_relays(server, self._peers, self.host.services)

    async def start(self) -> None:
        await self._launcher.start()

    async def stop(self) -> None:
        await self._launcher.stop()
        await self._peers.close()

    async def busy(self) -> bool:
        return await self._launcher.busy()

    async def paid_plugins(self) -> list[str]:
        generator = self._peers.generator
        return [generator.label] if "generator" not in self.host.services and generator.is_guarded else []

    def recovered_jobs(self) -> list[str]:
        return self._launcher.recovered

    async def pause_jobs(self) -> list[str]:
        return await self._launcher.pause()

    async def Info(
        self, request: messages.OrchestratorServiceInfoRequest, context: Any
    ) -> messages.OrchestratorServiceInfoResponse:
        scorer = scorer_pb2.ScorerServiceInfoResponse()
        with suppress(NeuseError, TimeoutError):
            async with asyncio.timeout(_INFO_SECONDS):
                scorer = await self._peers.scorer.call(self._peers.scoring.Info, scorer_pb2.ScorerServiceInfoRequest())
        name, translator = await asyncio.to_thread(translators.choose, "")  # the first call imports it
        return messages.OrchestratorServiceInfoResponse(
            version=neuse.__version__,
            translator=name,
            translator_model=translator.model,
            policies=POLICIES,
            scorer_model=scorer.model,
            scorer_revision=scorer.revision,
            scorer_calibration=scorer.calibration,
        )

    async def Translate(self, request: messages.TranslateRequest, context: Any) -> messages.TranslateResponse:
        return messages.TranslateResponse(translation=await ServicePorts(self._peers).translate(request.goal))

    async def Check(self, request: messages.CheckRequest, context: Any) -> AsyncIterator[messages.CheckResponse]:
        async def check(report: Report) -> messages.CheckResult:
            ports = ServicePorts(self._peers, report)
            if request.translate_only:
                return messages.CheckResult(translation=await ports.translate(request.work.goal))
            return await preview(with_standing_budget(request.work), ports, request.plan_by_hand)

        async for update in with_progress(check):
            if isinstance(update, Progress):
                yield messages.CheckResponse(progress=update)
            else:
                yield messages.CheckResponse(result=update)

    async def SubmitJob(self, request: messages.SubmitJobRequest, context: Any) -> messages.SubmitJobResponse:
        jobs = await self._launcher.jobs()
        return await jobs.submit(request)

    async def GetJob(self, request: messages.GetJobRequest, context: Any) -> messages.GetJobResponse:
        jobs = await self._launcher.jobs()
        return messages.GetJobResponse(job=await jobs.get(request.id))

    async def ListJobs(self, request: messages.ListJobsRequest, context: Any) -> messages.ListJobsResponse:
        jobs = await self._launcher.jobs()
        return await jobs.page(request.page_size, request.page_token)

    async def WatchJob(
        self, request: messages.WatchJobRequest, context: Any
    ) -> AsyncIterator[messages.WatchJobResponse]:
        jobs = await self._launcher.jobs()
        async for job in jobs.watch(request.id):
            yield messages.WatchJobResponse(job=job)

    async def CancelJob(self, request: messages.CancelJobRequest, context: Any) -> messages.CancelJobResponse:
        jobs = await self._launcher.jobs()
        return messages.CancelJobResponse(job=await jobs.cancel(request.id))

    async def ResumeJob(self, request: messages.ResumeJobRequest, context: Any) -> messages.ResumeJobResponse:
        jobs = await self._launcher.jobs()
        return messages.ResumeJobResponse(job=await jobs.resume(request))

    async def AcknowledgeJob(
        self, request: messages.AcknowledgeJobRequest, context: Any
    ) -> messages.AcknowledgeJobResponse:
        jobs = await self._launcher.jobs()
        await jobs.acknowledge(request.id)
        return messages.AcknowledgeJobResponse()

    async def CollectGarbage(
        self, request: messages.CollectGarbageRequest, context: Any
    ) -> messages.CollectGarbageResponse:
        jobs = await self._launcher.jobs()
        return await jobs.collect(request)
