"""The tasks that this process is running. They are independent of gRPC calls, so a dropped call stops nothing."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass

import structlog

from neuse.errors import NeuseError, NotFound, Unavailable
from neuse.v1.generator_pb2 import Order, TaskResult
from neuse_common.progress import Report
from neuse_common.waiting import wait_for_any
from neuse_generator.generators import providers
from neuse_generator.tasks.control import TaskControl
from neuse_generator.tasks.pricing import PricedOrder
from neuse_generator.tasks.resources import Resources
from neuse_generator.tasks.runner import TaskRunner, record_order, recorded_result

RECOVER_WITHIN_SECONDS = 48 * 3600  # providers keep footage about this long
CANCEL_SECONDS = 10  # how long Cancel waits to learn whether the task has stopped


@dataclass
class Run:
    control: TaskControl
    work: asyncio.Task[TaskResult]
    asked_for: bool = False  # by a caller, rather than found in the store

    def result(self) -> TaskResult:
        if self.work.cancelled():
            raise Unavailable("The generator is shutting down; ask for the same task again.")
        return self.work.result()


class TaskRegistry:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._task_store = resources.task_store
        self._runs: dict[str, Run] = {}

    @property
    def busy(self) -> bool:
        """Whether a caller's task is running.

        Recovered tasks do not count, or a provider that never answers would keep every later daemon from exiting.
        """
        return any(run.asked_for for run in self._runs.values())

    async def recover(self) -> None:
        """Resume the recent tasks that an earlier process paid for, to fetch their footage before it expires."""
        try:
            for task_id in await self._task_store.unfinished():
                record = await self._task_store.read(task_id, "order")
                if record and time.time() - record["ordered_at"] < RECOVER_WITHIN_SECONDS:
                    self._run(task_id, asked_for=False)
        except Exception as error:
            providers.log_error("unfinished tasks could not be listed", error)

    async def submit(self, task_id: str, order: Order) -> None:
        known = task_id in self._runs or await self._task_store.read(task_id, "order")
        run = self._run(task_id, None if known else await self._resources.settle(order))
        await wait_for_any([run.control.placed], [run.work])
        if not run.control.placed.is_set():
            run.result()

    async def wait(self, task_id: str, report: Report) -> TaskResult:
        run = self._run(task_id)
        if run.control.progress:
            report(run.control.progress)
        run.control.listeners.add(report)
        try:
            await asyncio.wait([run.work])
        finally:
            run.control.listeners.discard(report)
        return run.result()

    async def cancel(self, task_id: str) -> TaskResult | None:
        """Return the result, or None if the task runs on."""
        run = self._run(task_id)
        run.control.cancel.set()
        if await self._task_store.read(task_id, "order"):
            await self._task_store.keep(task_id, "cancel")
        await wait_for_any([run.control.cancel_too_late], [run.work], CANCEL_SECONDS)
        return run.result() if run.work.done() else None

    async def stop(self) -> None:
        """Stop all tasks, for a later process to recover. Waits for the reply to an order that is being sent."""
        works = [run.work for run in self._runs.values()]
        for work in works:
            work.cancel()
        await asyncio.gather(*works, return_exceptions=True)
        await self._task_store.flush()

    def _run(self, task_id: str, purchase: PricedOrder | None = None, asked_for: bool = True) -> Run:
        if task_id not in self._runs:
            control = TaskControl(self._task_store, task_id)
            work = asyncio.create_task(self._work(control, purchase))
            work.add_done_callback(_log_failure)
            self._runs[task_id] = Run(control, work)
        self._runs[task_id].asked_for |= asked_for
        return self._runs[task_id]

    async def _work(self, control: TaskControl, purchase: PricedOrder | None) -> TaskResult:
        structlog.contextvars.bind_contextvars(task=control.task)
        try:
            if purchase:
                await record_order(self._task_store, control.task, purchase)
            if result := await recorded_result(self._task_store, control.task):
                return result
            if not (record := await self._task_store.read(control.task, "order")):
                raise NotFound(f"This server knows no task called {control.task}.")
            return await TaskRunner(self._resources, control, record).run()
        finally:
            del self._runs[control.task]


def _log_failure(work: asyncio.Task[TaskResult]) -> None:
    """Log a task's error here, since no caller may be waiting for it."""
    if not work.cancelled() and (error := work.exception()):
        if isinstance(error, NeuseError):
            providers.log.info("a task stopped", reason=str(error))
        else:
            providers.log_error("a task failed", error)
