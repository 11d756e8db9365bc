"""Runs an evaluation's jobs under one budget, and each of them at most once.

Every job gets a cap of its own, which the server enforces, out of what no other job holds. The cap and the request id
are on disk before the job is submitted, so neither a parallel job nor a later run can spend the same money.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from neuse.errors import BadInput, NeuseError, NotAllowed, NotConfigured, NotFound
from neuse.v1.media_pb2 import Cost
from neuse.v1.orchestrator_pb2 import Work
from neuse_client.client import Client
from neuse_client.evaluation.folder import Evaluation
from neuse_client.results import JobResult, cost_json

REFUSALS = (BadInput, NotConfigured, NotAllowed)  # these come before a purchase, never during one
OUT_OF_BUDGET = "The suite's budget ran out."
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Order:
    attempt: int
    cap: dict[str, float]  # by unit
    job: str = ""  # empty until the server has answered
    spent: dict[str, float] = field(default_factory=dict)  # empty until the job has ended
    settled: bool = False  # it has ended, and `spent` is certainly all of its bill
    void: bool = False  # it bought nothing and got nowhere, so the next run starts anew

    def held(self, unit: str) -> float:
        if self.settled:
            return self.spent.get(unit, 0)
        return self.cap.get(unit, self.spent.get(unit, math.inf))


@dataclass(frozen=True)
class Estimate:
    least: Cost  # with less, a job can buy nothing
    most: Cost  # with this, a job should not be held back


def stopped_by_budget(result: JobResult) -> bool:
    return "budget" in (result.outcome.stop_reason or result.job.error.message)


class Buyer:
    def __init__(self, client: Client, evaluation: Evaluation) -> None:
        self._client = client
        self._journal = evaluation.journal
        self._manifest = evaluation.manifest
        self._orders = {key: Order(**value) for key, value in self._journal.table("orders").items()}
        self._unsettled = {key for key, order in self._orders.items() if not order.settled}
        settled = [order for order in self._orders.values() if order.settled]
        self._spent = {unit: sum(order.held(unit) for order in settled) for unit in self._manifest.budget}
        self._changed = threading.Condition()
        self._running = 0

    def settle_earlier_jobs(self) -> None:
        """Wait for the jobs that an interrupted run left behind, so that what they did not need is free again."""
        for key, order in list(self._orders.items()):
            if order.job and not order.spent:
                with suppress(NotFound):  # its row will say so
                    self._settle(key, self._client.wait(order.job))

    def run(self, key: str, work: Work, estimate: Callable[[], Estimate]) -> JobResult:
        """Return the ended job that does the work named `key`."""
        is_new = key not in self._orders or self._orders[key].void
        needs = estimate() if is_new and self._manifest.budget else None
        with self._changed:
            if is_new:
                cap = self._reserve(needs) if needs else {}
                self._save(key, Order(self._orders[key].attempt + 1 if key in self._orders else 1, cap))
            self._running += 1
        try:
            result = self._client.wait(self._start(key, work))
            self._settle(key, result)
            return result
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _reserve(self, needs: Estimate) -> dict[str, float]:
        def free(unit: str) -> float:
            held = sum(self._orders[key].held(unit) for key in self._unsettled)
            return self._manifest.budget[unit] - self._spent[unit] - held

        units = self._manifest.budget
        # Running jobs hand back what they do not use, so waiting for them starves no job while money remains.
        self._changed.wait_for(
            lambda: not self._running or all(free(unit) >= getattr(needs.most, unit) for unit in units)
        )
        if any(free(unit) + _ROUNDING < getattr(needs.least, unit) for unit in units):
            raise NeuseError(OUT_OF_BUDGET)
        return {unit: max(min(free(unit), getattr(needs.most, unit)), 0) for unit in units}

    def _start(self, key: str, work: Work) -> str:
        order = self._orders[key]
        if order.job:
            if order.spent and not order.settled and order.cap.keys() >= self._manifest.budget.keys():
                self._save(key, replace(order, spent={}))
                with suppress(NotConfigured):  # the fate of a purchase is unknown; the job's error says what to do
                    self._client.jobs.resume(order.job)
            return order.job
        for unit, amount in order.cap.items():
            setattr(work.repair, f"budget_{unit}", amount)
        request_id = f"eval-{self._manifest.id}-{key.replace('/', '-').replace('+', '-')}-{order.attempt}"
        try:
            job = self._client.jobs.submit(work, request_id)
        except REFUSALS:
            self._save(key, replace(order, settled=True, void=True))
            raise
        self._save(key, replace(order, job=job.id))
        return job.id

    def _settle(self, key: str, result: JobResult) -> None:
        rounds, spent = result.outcome.rounds, cost_json(result.outcome.spent)
        # A job that broke off for any other reason may have left a purchase under way, so it keeps its whole cap.
        refused = not rounds and isinstance(result.error, REFUSALS)
        provider_gave_up = bool(rounds and rounds[-1].failure and rounds[-1].failure in result.job.error.message)
        settled = result.state == "done" or refused or provider_gave_up
        bought = any(spent.values()) or any(done.footage.digest for done in rounds)
        void = settled and not bought and (result.state != "done" or stopped_by_budget(result))
        self._save(key, replace(self._orders[key], spent=spent, settled=settled, void=void))

    def _save(self, key: str, order: Order) -> None:
        with self._changed:
            self._journal.put("orders", key, asdict(order), durable=not order.job)
            self._orders[key] = order
            if not order.settled:
                self._unsettled.add(key)
            elif key in self._unsettled:
                self._unsettled.remove(key)
                self._spent = {unit: spent + order.held(unit) for unit, spent in self._spent.items()}
