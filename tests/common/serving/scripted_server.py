"""A service that does what each request says, for testing what is built around every service.

`python -m tests.common.serving.scripted_server ADDRESS` serves it as `neuse serve` would.
"""

import asyncio
import errno
import logging
import os
import sys
import tempfile
import time
import warnings
from contextlib import asynccontextmanager
from pathlib import Path
from unittest import mock

import structlog

from neuse.errors import NotConfigured, error_for
from neuse.v1 import generator_pb2, generator_pb2_grpc, media_pb2, scorer_pb2, scorer_pb2_grpc
from neuse_common.progress import with_progress
from neuse_common.serving import hosting
from neuse_common.serving.service import Host, Service
from neuse_common.settings import Settings
from tests.support.hosting import free_address


class ScriptedService(Service, scorer_pb2_grpc.ScorerServiceServicer):
    grpc_names = ("neuse.v1.ScorerService",)
    handles_media = False

    def __init__(self, host):
        super().__init__(host)
        self.loaded, self.released, self.work_stopped = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self.loaded.set()

    def register(self, server):
        scorer_pb2_grpc.add_ScorerServiceServicer_to_server(self, server)
        generator_pb2_grpc.add_GeneratorServiceServicer_to_server(Watchable(), server)

    async def start(self):
        if os.environ.get("PUPPET_START"):
            loading = asyncio.create_task(asyncio.to_thread(time.sleep, 600))
            await asyncio.sleep(0)
            if os.environ["PUPPET_START"] == "fail":
                raise NotConfigured("There is no such model.")
            await loading
        await self.loaded.wait()

    async def Info(self, request, context):
        return scorer_pb2.ScorerServiceInfoResponse(model=self.host.own_address)

    async def Score(self, request, context):
        async for update in with_progress(lambda report: self._obey(report, *request.propositions)):
            yield scorer_pb2.ScoreResponse(**{type(update).__name__.lower(): update})

    async def _obey(self, report, order, text="", reason=""):
        report(media_pb2.Progress(stage="Working"))
        try:
            match order:
                case "hold":
                    await self.released.wait()
                case "chatter":
                    while True:
                        report(media_pb2.Progress(stage="x" * 10_000))
                        await asyncio.sleep(0.001)
                case "crash":
                    raise RuntimeError(text)
                case "fill the disk":
                    raise OSError(errno.ENOSPC, "No space left on device")
                case "log":
                    structlog.get_logger().info("ours", text=text)
                    library = logging.getLogger("library")
                    library.propagate = False
                    library.addHandler(logging.StreamHandler())
                    library.warning("theirs %s", text)
                    warnings.warn("careful", stacklevel=1)
                case status:
                    raise error_for(status, text, reason)
        finally:
            self.work_stopped.set()
        return media_pb2.Scores(duration_seconds=1)


class Watchable(generator_pb2_grpc.GeneratorServiceServicer):
    async def Wait(self, request, context):
        yield generator_pb2.WaitResponse(progress=media_pb2.Progress(stage="Generating"))
        await asyncio.Event().wait()


def order(connection, *words):
    stub = scorer_pb2_grpc.ScorerServiceStub(connection.channel)
    return connection.stream(stub.Score, scorer_pb2.ScoreRequest(propositions=words))


@asynccontextmanager
async def scripted_server(address=None, *, loaded=True, beside=None, **settings):
    """Yield a Server on this event loop, with `address`, `scripted` and its task `running` added."""
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Settings(home=Path(folder), **settings), False, ("scripted",), f"unix:{folder}/own.sock")
        scripted = ScriptedService(host)
        if not loaded:
            scripted.loaded.clear()
        server = hosting.Server(host, {"scripted": scripted, **({"other": beside(host)} if beside else {})})
        server.address, server.scripted = address or free_address(), scripted
        server.running = asyncio.create_task(server.run([server.address]))
        while not (server.running.done() or Path(folder, "own.sock").exists()):
            await asyncio.sleep(0.005)
        try:
            if server.running.done():
                server.running.result()
            yield server
        finally:
            scripted.released.set()
            server.stopping.set()
            await server.running


if __name__ == "__main__":
    from neuse_client.cli.main import main

    sys.argv = ["neuse", "serve", "scorer", "--listen", sys.argv[1]]
    with mock.patch("neuse.plugins.load", lambda kind, name: hosting.serve if kind == "runtime" else ScriptedService):
        main()
