"""The generator and the editor, which share a process and a store."""

from __future__ import annotations

import asyncio
from contextlib import suppress

import grpc

from neuse.errors import NotConfigured, Unavailable
from neuse.v1 import editor_pb2_grpc, generator_pb2_grpc
from neuse_common.serving.service import Host, Service
from neuse_generator.editor.servicer import EditorServicer
from neuse_generator.servicer import GeneratorServicer
from neuse_generator.settings import GeneratorSettings
from neuse_generator.tasks.registry import TaskRegistry
from neuse_generator.tasks.resources import Resources, costs_money

_STORE_CHECK_SECONDS = 5


class Generator(Service):
    grpc_names = ("neuse.v1.GeneratorService", "neuse.v1.EditorService")

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._resources = Resources(host.store, GeneratorSettings.load(), allow_all=host.private)
        self._tasks = TaskRegistry(self._resources)
        self._recovering: asyncio.Task[None] | None = None

    def register(self, server: grpc.aio.Server) -> None:
        servicer = GeneratorServicer(self._resources, self._tasks)
        generator_pb2_grpc.add_GeneratorServiceServicer_to_server(servicer, server)
        editor_pb2_grpc.add_EditorServiceServicer_to_server(EditorServicer(self.host.store), server)

    async def paid_plugins(self) -> list[str]:
        generators, editors, paid = self._resources.generators, self._resources.keyframe_editors, []
        for name in generators.names():
            with suppress(NotConfigured):  # without its package or its key, it can buy nothing
                paid += [name] if (await generators.get(name)).paid else []
        for name in editors.names():
            with suppress(NotConfigured):
                editor = await editors.get(name)
                paid += [name] if costs_money(editor) else []
        return paid

    async def start(self) -> None:
        # The first order repeats this check, so a store that is slow or down need not delay the start.
        if not self.host.private:
            with suppress(Unavailable, TimeoutError):
                async with asyncio.timeout(_STORE_CHECK_SECONDS):
                    await self.host.store.check_exclusive_creation()
        self._recovering = asyncio.create_task(self._tasks.recover())  # a slow store need not delay readiness

    async def stop(self) -> None:
        if self._recovering:
            self._recovering.cancel()
        await self._tasks.stop()

    async def busy(self) -> bool:
        return self._tasks.busy
