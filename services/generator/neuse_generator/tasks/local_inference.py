"""Running a model on this machine: in a thread, one at a time, and stopped at its next step on a cancel."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from neuse_generator.plugin import Step
from neuse_generator.tasks.control import Cancelled, TaskControl

Result = TypeVar("Result")
CANCEL_POLL_SECONDS = 0.25


async def run_locally(work: Callable[[Step], Result], hardware: asyncio.Lock, control: TaskControl) -> Result:
    stop, begun = threading.Event(), False

    def step(stage: str, done: float, total: float) -> None:
        if stop.is_set():
            raise Cancelled
        control.report(stage, done, total)

    async def take_turn() -> Result:
        nonlocal begun
        if hardware.locked():
            control.report("Waiting for another generation to end")
        async with hardware:
            begun = True
            return await asyncio.to_thread(work, step)

    turn = asyncio.create_task(take_turn())
    try:
        while not (await asyncio.wait([turn], timeout=CANCEL_POLL_SECONDS))[0]:
            if await control.cancelled():
                stop.set()
                if not begun:
                    raise Cancelled
        return turn.result()
    finally:
        stop.set()
        if not begun:
            turn.cancel()
        await asyncio.gather(turn, return_exceptions=True)  # the thread may still be writing to its scratch file
