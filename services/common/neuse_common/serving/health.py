"""gRPC health checks. `liveness` is SERVING as soon as the server listens, and other names once it is ready."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from neuse_common.waiting import unless_set

LIVENESS = "liveness"
_Status = health_pb2.HealthCheckResponse


class Health(health.aio.HealthServicer):
    def __init__(self) -> None:
        super().__init__()
        self._drained = asyncio.Event()

    def register(self, server: grpc.aio.Server) -> None:
        health_pb2_grpc.add_HealthServicer_to_server(self, server)

    async def set_ready(self, names: Iterable[str], ready: bool) -> None:
        await self.set(LIVENESS, _Status.SERVING)
        for name in ("", *names):
            await self.set(name, _Status.SERVING if ready else _Status.NOT_SERVING)

    def end_watches(self) -> None:
        self._drained.set()

    async def Watch(self, request: health_pb2.HealthCheckRequest, context: Any) -> None:
        """As the standard one, but it does not hold up a shutdown."""
        await unless_set(self._drained, super().Watch(request, context))
