"""The checker as a gRPC service. The work is in `calls`, and runs in threads so that health checks stay live."""

from __future__ import annotations

from typing import Any

import grpc

from neuse import __version__, plugins
from neuse.v1 import checker_pb2, checker_pb2_grpc
from neuse_checker import calls, limits
from neuse_checker.cancelling import in_thread
from neuse_common.serving.service import Service


class Checker(Service, checker_pb2_grpc.CheckerServiceServicer):
    grpc_names = (checker_pb2.DESCRIPTOR.services_by_name["CheckerService"].full_name,)
    handles_media = False

    def register(self, server: grpc.aio.Server) -> None:
        checker_pb2_grpc.add_CheckerServiceServicer_to_server(self, server)

    async def Info(
        self, request: checker_pb2.CheckerServiceInfoRequest, context: Any
    ) -> checker_pb2.CheckerServiceInfoResponse:
        return checker_pb2.CheckerServiceInfoResponse(
            version=__version__,
            engines=plugins.installed("engines"),
            max_propositions=limits.MAX_PROPOSITIONS,
            max_samples=limits.MAX_SAMPLES,
            max_nesting=limits.MAX_NESTING,
        )

    async def Parse(self, request: checker_pb2.ParseRequest, context: Any) -> checker_pb2.ParseResponse:
        return await in_thread(calls.parse, request)

    async def Verify(self, request: checker_pb2.VerifyRequest, context: Any) -> checker_pb2.VerifyResponse:
        return await in_thread(calls.verify, request)

    async def ListRepairs(
        self, request: checker_pb2.ListRepairsRequest, context: Any
    ) -> checker_pb2.ListRepairsResponse:
        return await in_thread(calls.list_repairs, request)

    async def RateEdits(self, request: checker_pb2.RateEditsRequest, context: Any) -> checker_pb2.RateEditsResponse:
        return await in_thread(calls.rate_edits, request)
