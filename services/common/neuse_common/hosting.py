"""Runs services in one gRPC server: `neuse serve`, and the core of the local daemon."""

from __future__ import annotations

import asyncio
import signal
import tempfile
from collections.abc import Mapping, Sequence

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from neuse import plugins
from neuse.connection import MESSAGE_OPTIONS
from neuse.errors import NotConfigured
from neuse_common.interceptors import CallInterceptor
from neuse_common.logs import configure_logs
from neuse_common.service import Host, Service
from neuse_common.settings import DEFAULT_PORTS, Settings

log = structlog.get_logger()


def serve(service: str | None, listen: str | None) -> None:
    """Run one service, or all four, until SIGTERM or SIGINT."""
    configure_logs()
    names = (service,) if service else tuple(DEFAULT_PORTS)
    kinds = {name: plugins.load("services", name) for name in names}
    address = listen or f"127.0.0.1:{DEFAULT_PORTS[service or 'orchestrator']}"

    async def run(host: Host) -> None:
        await Server(host, {name: kind(host) for name, kind in kinds.items()}).run([address])

    with tempfile.TemporaryDirectory(prefix="neuse-") as folder:
        asyncio.run(run(Host(Settings.load(), private=False, services=names, own_address=f"unix:{folder}/own.sock")))


class Server:
    def __init__(self, host: Host, services: Mapping[str, Service]) -> None:
        self.host = host
        self.services = services
        self.calls = CallInterceptor()
        self.stopping = asyncio.Event()
        self.grpc = grpc.aio.server(interceptors=[self.calls], options=[*MESSAGE_OPTIONS, ("grpc.so_reuseport", 0)])

    async def run(self, addresses: Sequence[str] = ()) -> None:
        """Register, bind, start, wait, drain."""
        names = [name for service in self.services.values() for name in service.grpc_names]
        for service in self.services.values():
            service.register(self.grpc)
        if any(service.handles_media for service in self.services.values()):
            from neuse_common.blob_servicer import BlobServicer  # the checker lacks the media libraries

            names.append(BlobServicer(self.host.store).register(self.grpc))
        readiness = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(readiness, self.grpc)
        reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], self.grpc)
        for name in ("", *names):
            await readiness.set(name, health_pb2.HealthCheckResponse.NOT_SERVING)

        for address in (*addresses, self.host.own_address):
            try:
                self.grpc.add_insecure_port(address)
            except RuntimeError:
                raise NotConfigured(f"Cannot listen on {address}: it is in use, or not an address here.") from None
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self.stopping.set)
        await self.grpc.start()
        try:
            await asyncio.gather(*(service.start() for service in self.services.values()))
            for name in ("", *names):
                await readiness.set(name, health_pb2.HealthCheckResponse.SERVING)
            log.info("ready", services=list(self.services), addresses=list(addresses))
            await self.stopping.wait()
        finally:
            await readiness.enter_graceful_shutdown()
            await self.grpc.stop(1 if self.host.private else self.host.settings.drain_seconds)
            await asyncio.gather(*(service.stop() for service in self.services.values()))
