"""The local daemon: every installed service on one private socket, until it has been idle for a while."""

from __future__ import annotations

import asyncio
import os
import time
from pathlib import Path
from typing import Any

import grpc

import neuse
from neuse import plugins
from neuse.errors import NotConfigured
from neuse.v1 import daemon_pb2, daemon_pb2_grpc
from neuse_common.serving.hosting import Server, run_process
from neuse_common.serving.logs import configure_logs
from neuse_common.serving.service import Host, Service
from neuse_common.settings import DEFAULT_PORTS, Settings


def run_daemon(address: str, fingerprint: str) -> None:
    settings = Settings.load()
    configure_logs(stderr_file=settings.home_folder / "daemon.log")
    host = Host(settings, private=True, services=tuple(DEFAULT_PORTS), own_address=address)
    run_process(_run(host, fingerprint))


async def _run(host: Host, fingerprint: str) -> None:
    services: dict[str, Service] = {}
    missing: dict[str, NotConfigured] = {}
    for name in host.services:
        try:
            kind = plugins.load("services", name)
        except NotConfigured as error:
            missing[name] = error
        else:
            services[name] = kind(host)
    server = Server(host, services)
    control = DaemonServicer(server, fingerprint)
    daemon_pb2_grpc.add_DaemonServiceServicer_to_server(control, server.grpc)
    server.grpc.add_generic_rpc_handlers([_MissingServices(missing)])
    watcher = asyncio.create_task(control.stop_when_unused())
    await server.run()
    watcher.cancel()


class DaemonServicer(daemon_pb2_grpc.DaemonServiceServicer):
    def __init__(self, server: Server, fingerprint: str) -> None:
        self._server = server
        self._fingerprint = fingerprint
        self._socket = Path(server.host.own_address.removeprefix("unix:"))
        self._lock = server.host.settings.home_folder / "daemon.lock"  # this process holds it open
        self._lock_inode = _inode(self._lock)
        self._started = time.monotonic()

    async def Status(self, request: daemon_pb2.StatusRequest, context: Any) -> daemon_pb2.StatusResponse:
        self._exit_if_home_is_gone()
        return daemon_pb2.StatusResponse(
            pid=os.getpid(),
            version=neuse.__version__,
            fingerprint=self._fingerprint,
            busy=await self._busy(own_calls=1),
            services=self._server.services,
            recovered_jobs=[job for service in self._server.services.values() for job in service.recovered_jobs()],
        )

    async def Stop(self, request: daemon_pb2.StopRequest, context: Any) -> daemon_pb2.StopResponse:
        if request.only_if_idle and await self._busy(own_calls=1):
            raise NotConfigured(
                "The local daemon is busy, and has another version or other settings than this command; "
                "wait for its work, end it with `neuse jobs list` and `neuse jobs cancel`, or use another NEUSE_HOME."
            )
        services = self._server.services.values() if request.pause_jobs else ()
        try:
            return daemon_pb2.StopResponse(paused_jobs=[job for each in services for job in await each.pause_jobs()])
        finally:
            self._server.stopping.set()

    async def stop_when_unused(self) -> None:
        """Stop once idle, or once no command can reach the socket."""
        calls, limit = self._server.calls, self._server.host.settings.idle_seconds
        while time.monotonic() - calls.last_active < limit:
            await asyncio.sleep(min(limit / 4, 1))
            self._exit_if_home_is_gone()
            if not self._socket.exists() and calls.last_active > self._started:
                break
            if await self._busy(own_calls=0):
                calls.last_active = time.monotonic()
        self._server.stopping.set()

    def _exit_if_home_is_gone(self) -> None:
        """Exit at once if NEUSE_HOME was deleted or replaced.

        A normal shutdown would write into the home of the next daemon, and remove that daemon's socket.
        """
        if _inode(self._lock) != self._lock_inode:
            os._exit(1)

    async def _busy(self, own_calls: int) -> bool:
        working = await asyncio.gather(*(service.busy() for service in self._server.services.values()))
        return any(working) or self._server.calls.in_flight > own_calls


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


class _MissingServices(grpc.GenericRpcHandler):
    """Answers a call to a service whose extra is not installed with the command that installs it."""

    def __init__(self, missing: dict[str, NotConfigured]) -> None:
        self._missing = missing

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        called = handler_call_details.method.removeprefix("/neuse.v1.").partition("Service/")[0].lower()
        error = self._missing.get({"editor": "generator", "blob": "scorer"}.get(called, called))
        if error is None:
            return None

        async def refuse(request: Any, context: Any) -> None:
            raise NotConfigured(str(error))

        return grpc.unary_unary_rpc_method_handler(refuse)
