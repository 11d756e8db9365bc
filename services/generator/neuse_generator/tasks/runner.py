"""One task from its order to its result. Any replica can run this at any time: its records say what is left to do."""

from __future__ import annotations

import asyncio
import base64
import errno
import itertools
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from google.protobuf.json_format import MessageToDict, ParseDict
from PIL.Image import Image

from neuse.errors import BadInput, NeuseError
from neuse.v1.generator_pb2 import Order, TaskFailure, TaskResult
from neuse.v1.media_pb2 import Clip
from neuse_generator import footage, keyframes, metrics
from neuse_generator.generators import providers
from neuse_generator.plugin import (
    HostedGenerator,
    HostedKeyframeEditor,
    LocalGenerator,
    LocalKeyframeEditor,
    Shot,
    Size,
    Step,
)
from neuse_generator.tasks.control import Cancelled, TaskControl
from neuse_generator.tasks.local_inference import run_locally
from neuse_generator.tasks.paid_step import FOLLOW_SECONDS, PaidStep, Refused
from neuse_generator.tasks.polling import Delivered, Poller
from neuse_generator.tasks.pricing import PricedOrder, cost
from neuse_generator.tasks.resources import Resources
from neuse_generator.tasks.store import TaskRecord, TaskStore

CANCELLED = TaskFailure(message="The generation was cancelled.", cancelled=True)
MAX_THROTTLED = 5
MAX_PAUSE_SECONDS = 120
Send = Callable[[], Awaitable[str]]
Result = TypeVar("Result")


async def record_order(task_store: TaskStore, task: str, purchase: PricedOrder) -> None:
    """Store a task's order. If the task id already has one, that one is kept."""
    order = MessageToDict(purchase.order, preserving_proto_field_name=True)
    prices = {"footage_dollars": purchase.footage_dollars, "edit_dollars": purchase.edit_dollars}
    await task_store.create(task, "order", order=order, ordered_at=time.time(), **prices)


async def recorded_result(task_store: TaskStore, task: str) -> TaskResult | None:
    record = await task_store.read(task, "result")
    return ParseDict(record["result"], TaskResult(), ignore_unknown_fields=True) if record else None


class TaskRunner:
    def __init__(self, resources: Resources, control: TaskControl, record: TaskRecord) -> None:
        self._resources = resources
        self._task_store = resources.task_store
        self._control = control
        self._id = control.task
        self._record = record
        self._order = ParseDict(record["order"], Order(), ignore_unknown_fields=True)
        self._create = PaidStep(self._task_store, self._id, "create", self._order.generator)
        self._edit = PaidStep(self._task_store, self._id, "edit", self._order.keyframe_edit.editor)

    async def run(self) -> TaskResult:
        generator = await self._resources.generator_of(self._order)
        try:
            if isinstance(generator, HostedGenerator):
                return await self._buy(generator)
            if isinstance(generator, LocalGenerator):
                return await self._generate(generator)
            return await self._end(await footage.stored_clip(self._resources.store, self._order.take, self._order))
        except Cancelled:
            return await self._end(CANCELLED)
        except Refused as refused:
            if await self._control.cancelled():
                return await self._end(CANCELLED)
            # The keyframe edit was paid for. End with a result that carries its bill, since an error means "nothing was
            # bought".
            if await self._edit_dollars():
                retry = refused.error.exit_code != BadInput.exit_code
                return await self._end(TaskFailure(message=str(refused.error), worth_retrying=retry))
            for kind in ("edit", "order"):
                await self._task_store.forget(self._id, kind)
            raise refused.error from None

    async def _buy(self, generator: HostedGenerator) -> TaskResult:
        async def prepare() -> Send:
            # Slow work comes before the claim: a crash between that and the request leaves the outcome unknown.
            shot = await self._shot()
            pngs = [await asyncio.to_thread(keyframes.png, frame) for frame in shot.keyframes]
            return partial(generator.create, replace(shot, pngs=pngs))

        reference = await self._once(self._create, prepare)
        self._control.placed.set()
        await self._control.cancelled()
        outcome = await Poller(self._resources, self._control, generator, self._order).follow(reference)
        dollars = self._record["footage_dollars"] if outcome.dollars is None else outcome.dollars
        if isinstance(outcome, Delivered):
            return await self._end(outcome.clip, self._order.seconds, dollars)
        name = self._order.generator
        failure = TaskFailure(
            message=f"The task at {name} was cancelled."
            if outcome.cancelled
            else f"{name} made no video: {providers.quoted(outcome.reason)}.",
            worth_retrying=outcome.worth_retrying,
            cancelled=outcome.cancelled,
        )
        return await self._end(failure, self._order.seconds if dollars else 0, dollars)

    async def _generate(self, generator: LocalGenerator) -> TaskResult:
        if not self._record["edit_dollars"]:
            self._control.placed.set()
        while not await self._task_store.claim(self._id, "work") and not await self._task_store.abandoned(
            self._id, "work"
        ):
            self._control.placed.set()
            self._control.report("Generating on another replica")
            await asyncio.sleep(FOLLOW_SECONDS)
        try:
            async with self._task_store.renewing(self._id, "work"):
                return await recorded_result(self._task_store, self._id) or await self._generate_here(generator)
        finally:
            await self._task_store.release(self._id, "work")

    async def _generate_here(self, generator: LocalGenerator) -> TaskResult:
        await self._control.stop_if_cancelled()
        if self._record["edit_dollars"]:
            await self._locally(self._order.generator, partial(generator.prepare, await self._shot(edited=False)))
        shot = await self._shot()
        self._control.placed.set()
        store = self._resources.store
        with store.scratch_file(".mp4") as path:
            try:
                await self._locally(self._order.generator, partial(generator.generate, shot, path))
            except NeuseError as error:
                if self._record["edit_dollars"]:  # the task stays open, so that a resume reuses the paid edit
                    raise
                return await self._end(TaskFailure(message=str(error)))
            clip = await footage.stored_clip(store, await store.put_file(path), self._order)
        return await self._end(clip, self._order.seconds, self._record["footage_dollars"])

    async def _shot(self, edited: bool = True) -> Shot:
        order = self._order
        first, last = await self._resources.frames(order)
        shot = await self._resources.shot(order)
        if edited and first and order.HasField("keyframe_edit"):
            first = await self._edited(first, shot.seed)
        first, last = [frame and await asyncio.to_thread(keyframes.pad, frame, shot.size) for frame in (first, last)]
        return replace(shot, first_frame=first, last_frame=last)

    async def _edited(self, frame: Image, seed: int | None) -> Image:
        name, instruction = self._order.keyframe_edit.editor, self._order.keyframe_edit.instruction
        editor = await self._resources.keyframe_editors.get(name)
        shape = Size(*frame.size)
        padded = await asyncio.to_thread(
            keyframes.pad, frame, keyframes.closest(editor.sizes, shape, frame.width * frame.height)
        )
        if isinstance(editor, LocalKeyframeEditor):
            edited = await self._locally(name, partial(editor.edit, padded, instruction, seed))
        else:
            assert isinstance(editor, HostedKeyframeEditor)

            async def send() -> str:
                return base64.b64encode(await editor.edit(padded, instruction)).decode()

            async def prepare() -> Send:
                return send

            content = base64.b64decode(await self._once(self._edit, prepare))
            try:
                edited = await asyncio.to_thread(keyframes.read, content)
            except BadInput:
                raise Refused(BadInput(f"The reply from {name} is not an image."), None) from None
        return await asyncio.to_thread(keyframes.unpad, edited, shape)

    async def _once(self, step: PaidStep, prepare: Callable[[], Awaitable[Send]]) -> str:
        """Return a paid step's answer, sending its request if nobody has. Only a throttled request is sent again."""
        send, throttled = None, itertools.count()
        while (answer := await step.answer()) is None:
            send = send or await prepare()
            await self._control.stop_if_cancelled()
            self._control.report(f"Ordering from {step.provider}")
            try:
                await step.take(send)
            except Refused as refused:
                times = next(throttled)
                if refused.retry_after is None or refused.retry_after > MAX_PAUSE_SECONDS or times == MAX_THROTTLED:
                    raise
                self._control.report(f"Waiting until {step.provider} takes orders again")
                backoff = self._resources.settings.provider_poll_seconds * 2 ** (times - 1)
                await self._control.stop_if_cancelled(max(refused.retry_after, backoff))
        return answer

    async def _locally(self, name: str, work: Callable[[Step], Result]) -> Result:
        try:
            return await run_locally(work, self._resources.hardware, self._control)
        except (Cancelled, NeuseError):
            raise
        except Exception as error:
            if getattr(error, "errno", None) == errno.ENOSPC:
                raise
            providers.log_error("a local model failed", error)
            raise NeuseError(f"{name} failed: {providers.describe(error)}.") from None

    async def _edit_dollars(self) -> float:
        return float(self._record["edit_dollars"]) if await self._task_store.read(self._id, "edit") else 0

    async def _end(self, outcome: Clip | TaskFailure, seconds: float = 0, dollars: float = 0) -> TaskResult:
        result = TaskResult(
            footage=outcome if isinstance(outcome, Clip) else None,
            failure=outcome if isinstance(outcome, TaskFailure) else None,
            billed=cost(seconds, dollars + await self._edit_dollars()),
        )
        if isinstance(outcome, Clip) and (
            result.billed.dollars or (await self._resources.generator_of(self._order)).paid
        ):
            await self._task_store.pin(self._id, outcome.digest)
        if await self._task_store.create(
            self._id, "result", result=MessageToDict(result, preserving_proto_field_name=True)
        ):
            metrics.count(self._order.generator, result, time.time() - self._record["ordered_at"])
        return await recorded_result(self._task_store, self._id) or result
