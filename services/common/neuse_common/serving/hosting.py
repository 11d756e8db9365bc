"""Runs services in one gRPC server: `neuse serve`, and the core of the local daemon."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import grpc
import structlog
from grpc_health.v1 import health
from grpc_reflection.v1alpha import reflection

from neuse import addresses, plugins
from neuse.connection import KEEPALIVE_OPTIONS, MESSAGE_OPTIONS, Options
from neuse.errors import NotConfigured
from neuse_common.serving.guard import Guard
from neuse_common.serving.health import Health
from neuse_common.serving.interceptors import CallInterceptor
from neuse_common.serving.logs import configure_logs
from neuse_common.serving.metrics import serving_metrics
from neuse_common.serving.service import Host, Service
from neuse_common.settings import DEFAULT_PORTS, Settings
from neuse_common.waiting import unless_set

log = structlog.get_logger()

NETWORK_OPTIONS: Options = [
    *KEEPALIVE_OPTIONS,
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    # A client resolves a name again only when its connection ends, so this lets it find new replicas. Calls under way
    # are not interrupted.
    ("grpc.max_connection_age_ms", 60_000),
]
_PRIVATE_DRAIN_SECONDS = 1
_THREAD_EXIT_SECONDS = 2


def serve(service: str | None, listen: str | None, announce: Callable[[Sequence[str], str], None]) -> None:
    """Run one service, or all four, until SIGTERM or SIGINT. Once ready, `announce` gets the names and the address."""
    settings = Settings.load()
    address = listen or f"127.0.0.1:{DEFAULT_PORTS[service or 'orchestrator']}"
    Guard.for_calls(settings).check(address)  # before the slow imports
    configure_logs()
    names = (service,) if service else tuple(DEFAULT_PORTS)
    kinds = {name: plugins.load("services", name) for name in names}

    async def run() -> None:
        with tempfile.TemporaryDirectory(prefix="neuse-") as folder:
            host = Host(settings, private=False, services=names, own_address=f"unix:{folder}/own.sock")
            server = Server(host, {name: kind(host) for name, kind in kinds.items()})
            await server.run([address], lambda: announce(names, address))

    run_process(run())


def run_process(main: Coroutine[Any, Any, None]) -> None:
    """As `asyncio.run`, for a process that ends with `main` even if a thread is still loading a model."""
    runner = asyncio.Runner()
    exit_code = 0
    try:
        runner.run(main)
    except BaseException as error:
        exit_code = getattr(error, "exit_code", 1)
        raise
    finally:
        ending = threading.Timer(_THREAD_EXIT_SECONDS, os._exit, [exit_code])
        ending.daemon = True
        ending.start()
        if not exit_code:  # closing waits for threads, and a failure must be printed first
            runner.close()


class Server:
    def __init__(self, host: Host, services: Mapping[str, Service]) -> None:
        self.host = host
        self.services = services
        self.stopping = asyncio.Event()
        self._stop_now = asyncio.Event()
        # The daemon's socket is in a folder that only its user can enter.
        self._guard = Guard() if host.private else Guard.for_calls(host.settings)
        self._health = Health()
        self._handles_media = any(service.handles_media for service in services.values())
        self.calls = CallInterceptor(self._guard)
        options = [*MESSAGE_OPTIONS, ("grpc.so_reuseport", 0), *([] if host.private else NETWORK_OPTIONS)]
        self.grpc = grpc.aio.server(interceptors=[self.calls], options=options)

    async def run(self, listen: Sequence[str] = (), on_ready: Callable[[], None] = lambda: None) -> None:
        """Register, bind, start, wait, drain."""
        await self._refuse_open_spending(listen)
        names = self._register()
        await self._health.set_ready(names, False)
        for address in (*listen, self.host.own_address):
            _bind(self.grpc, address, self._guard)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal)
        async with AsyncExitStack() as background:
            if not self.host.private:
                await self._start_monitoring(background)
            # An orchestrator in this process collects garbage itself.
            if self._handles_media and "orchestrator" not in self.services:
                background.callback(asyncio.create_task(self.host.store.collect_forever()).cancel)
            await self.grpc.start()
            log.info("listening", services=list(self.services), addresses=list(listen), tls=self._guard.uses_tls)
            if not self._guard.uses_tls and not all(map(addresses.is_local, listen)):
                log.warning("the token and all media cross the network unencrypted; set NEUSE_TLS_CERT and its key")
            try:
                await unless_set(self.stopping, self._start(names, on_ready))
                await self.stopping.wait()
            finally:
                await self._health.set_ready(names, False)
                await self._stop()

    async def _refuse_open_spending(self, listen: Sequence[str]) -> None:
        """Refuse to offer a paid plugin without authentication, even on loopback, which every local user can reach."""
        for address in filter(self._guard.open_at, listen):
            if paid := [name for service in self.services.values() for name in await service.paid_plugins()]:
                raise NotConfigured(
                    f"Any program on this machine could buy from {', '.join(paid)} through {address}, "
                    "so set NEUSE_TOKEN, here and for its clients."
                )

    def _register(self) -> list[str]:
        names = [name for service in self.services.values() for name in service.grpc_names]
        for service in self.services.values():
            service.register(self.grpc)
        if self._handles_media:
            from neuse_common.serving.blob_servicer import BlobServicer  # the checker lacks the media libraries

            names.append(BlobServicer(self.host.store).register(self.grpc))
        self._health.register(self.grpc)
        reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], self.grpc)
        return names

    async def _start_monitoring(self, stack: AsyncExitStack) -> None:
        settings = self.host.settings
        if settings.metrics_address:
            stack.enter_context(serving_metrics(settings.metrics_address, Guard.for_metrics(settings)))
        if settings.probe_address:  # health alone and without TLS, which the kubelet's gRPC probe does not speak
            addresses.host_and_port(settings.probe_address)
            probes = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
            self._health.register(probes)
            _bind(probes, settings.probe_address, None)
            await probes.start()
            stack.push_async_callback(probes.stop, None)

    async def _start(self, names: Sequence[str], on_ready: Callable[[], None]) -> None:
        starts = [asyncio.create_task(service.start()) for service in self.services.values()]
        try:
            await asyncio.gather(*starts)
        finally:
            for start in starts:  # if one has failed, the others are still going
                start.cancel()
        await self._health.set_ready(names, True)
        log.info("ready", services=list(self.services))
        on_ready()

    def _on_signal(self) -> None:
        """The first signal drains, and a second ends the calls under way."""
        (self._stop_now if self.stopping.is_set() else self.stopping).set()

    async def _stop(self) -> None:
        log.info("draining", calls=self.calls.in_flight)
        seconds = _PRIVATE_DRAIN_SECONDS if self.host.private else self.host.settings.drain_seconds
        await unless_set(self._stop_now, self._drain(time.monotonic() + seconds))
        await self.grpc.stop(None)
        stops = [service.stop() for service in self.services.values()]
        for name, outcome in zip(self.services, await asyncio.gather(*stops, return_exceptions=True), strict=True):
            if outcome is not None:
                log.error("a service did not stop cleanly", service=name, exc_info=outcome)
        log.info("stopped")

    async def _drain(self, deadline: float) -> None:
        self._health.end_watches()
        under_way = self.calls.begin_drain()
        # Services in one process may still need to call each other, and a stopping gRPC server refuses new calls.
        if under_way and len(self.services) > 1:
            await asyncio.wait(under_way, timeout=deadline - time.monotonic())
        await asyncio.shield(self.grpc.stop(max(deadline - time.monotonic(), 0.1)))


def _bind(server: grpc.aio.Server, address: str, guard: Guard | None) -> None:
    """Listen on an address. With `guard` None there is no authentication and no TLS."""
    if guard:
        guard.check(address)
    path = Path(address.removeprefix("unix:").removeprefix("//")) if addresses.is_socket(address) else None
    refusal = NotConfigured(f"Cannot listen on {address}: it is in use, or not an address here.")
    if path and _has_listener(path):  # gRPC would take the socket from the server that has it
        raise refusal
    try:
        if guard and guard.uses_tls and not path:
            server.add_secure_port(address, guard.grpc_credentials())
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        raise refusal from None
    if path and guard and not guard.header:
        path.chmod(0o600)


def _has_listener(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return path.is_socket() and probe.connect_ex(str(path)) == 0
