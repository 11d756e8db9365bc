"""Real services for tests: in this process, or as processes of their own."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from neuse import plugins
from neuse.connection import Endpoint
from neuse_common.serving.hosting import Server
from neuse_common.serving.service import Host
from neuse_common.settings import Settings

REPOSITORY = Path(__file__).resolve().parents[2]
NEUSE = [sys.executable, "-m", "neuse_client"]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def wait_until_ready(endpoint, process=None, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and (process is None or process.poll() is None):
        with endpoint.channel() as channel:
            try:
                reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
                if reply.status == reply.SERVING:
                    return
            except grpc.RpcError:
                pass
        time.sleep(0.05)
    raise TimeoutError(f"the server at {endpoint.address} did not become ready")


@asynccontextmanager
async def hosted(home, *names):
    """Host services on the running event loop. Yields the Server; its address is `server.host.own_address`."""
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Settings(home=home), private=True, services=names, own_address=f"unix:{folder}/own.sock")
        server = Server(host, {name: plugins.load("services", name)(host) for name in names})
        running = asyncio.create_task(server.run())
        try:
            await asyncio.to_thread(wait_until_ready, Endpoint(host.own_address))
            yield server
        finally:
            server.stopping.set()
            await running


@contextmanager
def served(home, service=None, address=None, env=None):
    """Run `neuse serve` on loopback. Yields the process, whose `address` is set; its log is `serve.log` in the home."""
    address = address or free_address()
    home.mkdir(parents=True, exist_ok=True)
    with (home / "serve.log").open("ab") as log:
        process = subprocess.Popen(
            [*NEUSE, "serve", *([service] if service else []), "--listen", address],
            env={**os.environ, "NEUSE_HOME": str(home), "NEUSE_BUDGET": "", **(env or {})},
            stdout=log,
            stderr=log,
        )
    process.address = address
    try:
        wait_until_ready(Endpoint(address), process)
        yield process
    finally:
        process.terminate()
        process.wait(60)


def run_neuse(*arguments, env=None, cwd=None, timeout=280):
    command = [*NEUSE, *map(str, arguments)]
    return subprocess.run(
        command, env={**os.environ, **(env or {})}, cwd=cwd, capture_output=True, text=True, timeout=timeout
    )


def scrape(url, token="", context=None):
    """Return a server's metrics as text."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    request = urllib.request.Request(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})
    with opener.open(request, timeout=60) as response:
        return response.read().decode()
