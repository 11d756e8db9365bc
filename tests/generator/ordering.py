"""A hosted generator service as an async test calls it: over gRPC, with the errors that a client would raise."""

import asyncio
from contextlib import asynccontextmanager

import grpc
import numpy as np
from PIL import Image

from neuse.errors import error_for
from neuse.v1 import generator_pb2 as pb
from neuse.v1.generator_pb2_grpc import GeneratorServiceStub
from neuse_common.video import frames
from neuse_generator import keyframes
from tests.support.plugins.painting import COLOURS


class Ordering:
    def __init__(self, server, channel):
        self.server, self.store, self.service = server, server.host.store, server.services["generator"]
        self.stub = GeneratorServiceStub(channel)
        self.progress = []

    @classmethod
    @asynccontextmanager
    async def of(cls, server):
        async with grpc.aio.insecure_channel(server.host.own_address) as channel:
            yield cls(server, channel)

    async def describe(self, generator, model="", **fields):
        request = pb.DescribeRequest(generator=generator, model=model, **fields)
        return (await _raising(self.stub.Describe(request))).capabilities

    async def quote(self, order):
        return (await _raising(self.stub.Quote(pb.QuoteRequest(order=order)))).price

    async def submit(self, order, task="task"):
        await _raising(self.stub.Submit(pb.SubmitRequest(task_id=task, order=order)))

    async def wait(self, task="task"):
        async def follow():
            async for reply in self.stub.Wait(pb.WaitRequest(task_id=task)):
                if reply.HasField("progress"):
                    self.progress.append(reply.progress)
            return reply.result

        return await _raising(follow())

    async def cancel(self, task="task"):
        reply = await _raising(self.stub.Cancel(pb.CancelRequest(task_id=task)))
        return reply.result if reply.HasField("result") else None

    async def buy(self, order, task="task"):
        await self.submit(order, task)
        return await self.wait(task)

    async def idle(self):
        async with asyncio.timeout(60):
            while await self.service.busy():
                await asyncio.sleep(0.005)

    async def image(self, colour, size=(64, 36)):
        return await self.store.put_bytes(keyframes.png(Image.new("RGB", size, COLOURS[colour])))

    async def pixels(self, digest, *span):
        return [frame.rgb() for frame in frames(await self.store.path(digest), *span)]

    async def colours(self, clip):
        """Return the colours that a clip shows in the middle, in order and without repeats."""
        names = [colour_of(frame) for frame in await self.pixels(clip.digest, clip.start_seconds, clip.end_seconds)]
        return [name for index, name in enumerate(names) if not index or names[index - 1] != name]


def colour_of(picture):
    pixels = np.asarray(picture)
    return ("red", "green", "blue")[pixels[len(pixels) // 2, pixels.shape[1] // 2].argmax()]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def _raising(call):
    try:
        return await call
    except grpc.aio.AioRpcError as error:
        raise error_for(error.code().name, error.details()) from None
