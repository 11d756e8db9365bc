"""GeneratorService: see generator.proto."""

from __future__ import annotations

from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import grpc

from neuse import __version__
from neuse.v1 import generator_pb2 as pb
from neuse.v1 import generator_pb2_grpc
from neuse.v1.media_pb2 import Progress
from neuse_common.progress import with_progress
from neuse_generator.tasks.registry import TaskRegistry
from neuse_generator.tasks.resources import Resources

Context = grpc.aio.ServicerContext[Any, Any]


class GeneratorServicer(generator_pb2_grpc.GeneratorServiceServicer):
    def __init__(self, resources: Resources, tasks: TaskRegistry) -> None:
        self._resources = resources
        self._tasks = tasks

    async def Info(self, request: pb.GeneratorServiceInfoRequest, context: Context) -> pb.GeneratorServiceInfoResponse:
        return pb.GeneratorServiceInfoResponse(
            version=__version__,
            generators=self._resources.generators.names(),
            keyframe_editors=self._resources.keyframe_editors.names(),
        )

    async def Describe(self, request: pb.DescribeRequest, context: Context) -> pb.DescribeResponse:
        capabilities = await self._resources.describe(
            request.generator, request.model, request.keyframe_editor, request.with_references
        )
        return pb.DescribeResponse(capabilities=capabilities)

    async def Quote(self, request: pb.QuoteRequest, context: Context) -> pb.QuoteResponse:
        return pb.QuoteResponse(price=(await self._resources.settle(request.order)).price)

    async def Submit(self, request: pb.SubmitRequest, context: Context) -> pb.SubmitResponse:
        await self._tasks.submit(request.task_id, request.order)
        return pb.SubmitResponse()

    async def Wait(self, request: pb.WaitRequest, context: Context) -> AsyncIterator[pb.WaitResponse]:
        async for update in with_progress(partial(self._tasks.wait, request.task_id)):
            yield pb.WaitResponse(progress=update) if isinstance(update, Progress) else pb.WaitResponse(result=update)

    async def Cancel(self, request: pb.CancelRequest, context: Context) -> pb.CancelResponse:
        return pb.CancelResponse(result=await self._tasks.cancel(request.task_id))
