"""Runs an evaluation's jobs under one budget, and each of them at most once.

Every job gets a cap of its own, which the server enforces, out of what no other job holds. The cap and the request id
are on disk before the job is submitted, so neither a parallel job nor a later run can spend the same money.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from neuse.errors import BadInput, NeuseError, NotAllowed, NotConfigured, NotFound
from neuse.v1.orchestrator_pb2 import Work
from neuse_client.client import Client
from neuse_client.evaluation.folder import Evaluation
from neuse_client.results import JobResult, cost_json

OUT_OF_BUDGET = "The suite's budget ran out."
_ROUNDING = 1e-9

Amounts = Mapping[str, float]  # by unit: "dollars" or "seconds"


@dataclass(frozen=True)
class Order:
    attempt: int
    cap: Amounts
    job: str = ""  # empty until the server has answered
    spent: Amounts | None = None  # None until the job has ended
    next_step: str = ""  # for the next run: "restart" if it got nowhere for nothing, or "resume"

    def held(self, unit: str) -> float:
        return (self.cap if self.spent is None else self.spent).get(unit, math.inf)


@dataclass(frozen=True)
class Estimate:
    least: Amounts  # with less, a job can buy nothing
    most: Amounts  # with this, a job should not be held back


def stopped_by_budget(result: JobResult) -> bool:
    """A provider's error may speak of a budget too, but that is the account's."""
    return "budget" in str(result.error if isinstance(result.error, BadInput) else result.outcome.stop_reason)


class Buyer:
    def __init__(self, client: Client, evaluation: Evaluation) -> None:
        self._client = client
        self._journal = evaluation.journal
        self._id, self._budget = evaluation.manifest.id, evaluation.manifest.budget
        self._changed = threading.Condition()
        self._running = 0
        self._orders: dict[str, Order] = {}
        self._open: set[str] = set()
        self._spent = dict.fromkeys(self._budget, 0.0)  # by the jobs that have ended
        for key, value in self._journal.table("orders").items():
            self._book(key, Order(**value))

    def settle_earlier_jobs(self) -> None:
        """Wait for the jobs that an earlier run left unfinished, which may have gone on since."""
        for key, order in list(self._orders.items()):
            if order.job and (order.spent is None or order.next_step == "resume"):
                with suppress(NotFound):  # its row will say so
                    self._settle(key, self._client.wait(order.job))

    def run(self, key: str, work: Work, estimate: Callable[[], Estimate]) -> JobResult:
        """Return the ended job that does the work named `key`."""
        earlier = self._orders.get(key)
        is_new = earlier is None or earlier.next_step == "restart"
        needs = estimate() if is_new and self._budget else Estimate({}, {})
        with self._changed:
            if is_new:
                self._save(key, Order(earlier.attempt + 1 if earlier else 1, self._cap(needs)))
            elif earlier and earlier.next_step == "resume":
                rest = {unit: earlier.cap.get(unit, math.inf) - earlier.held(unit) for unit in self._budget}
                self._cap(Estimate(rest, rest))
                self._save(key, replace(earlier, spent=None))
            self._running += 1
        try:
            result = self._client.wait(self._start(key, work))
            self._settle(key, result)
            return result
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _cap(self, needs: Estimate) -> Amounts:
        def free(unit: str) -> float:
            return self._budget[unit] - self._spent[unit] - sum(self._orders[key].held(unit) for key in self._open)

        # Running jobs hand back what they do not use, so after waiting for them no job goes short while money remains.
        self._changed.wait_for(
            lambda: not self._running or all(free(unit) >= needs.most[unit] for unit in self._budget)
        )
        if any(free(unit) + _ROUNDING < needs.least[unit] for unit in self._budget):
            raise NeuseError(OUT_OF_BUDGET)
        return {unit: max(min(free(unit), needs.most[unit]), 0) for unit in self._budget}

    def _start(self, key: str, work: Work) -> str:
        order = self._orders[key]
        if order.job:
            if order.next_step == "resume":
                with suppress(NotConfigured):  # the fate of a purchase is unknown; the job's error says what to do
                    self._client.jobs.resume(order.job)
            return order.job
        for unit, amount in order.cap.items():
            setattr(work.repair, f"budget_{unit}", amount)
        try:
            job = self._client.jobs.submit(work, f"eval/{self._id}/{key}/{order.attempt}")
        except (BadInput, NotConfigured, NotAllowed):  # after any other error the job may exist, and keeps its cap
            self._save(key, replace(order, spent={"dollars": 0, "seconds": 0}, next_step="restart"))
            raise
        self._save(key, replace(order, job=job.id))
        return job.id

    def _settle(self, key: str, result: JobResult) -> None:
        spent = cost_json(result.outcome.spent)  # it includes every order that may have been charged
        last = result.job.purchases[-1].result if result.job.purchases else None
        bought = any(spent.values()) or any(done.footage.digest for done in result.outcome.rounds)
        billed_in_vain = last and last.HasField("failure") and any(cost_json(last.billed).values())
        next_step = ""
        if not bought and (result.state != "done" or stopped_by_budget(result)):
            next_step = "restart"
        elif result.state != "done" and not billed_in_vain:  # a resume would pay for that generation again
            next_step = "resume"
        self._save(key, replace(self._orders[key], spent=spent, next_step=next_step))

    def _save(self, key: str, order: Order) -> None:
        with self._changed:
            self._journal.put("orders", key, asdict(order), durable=order.spent is None)
            self._book(key, order)

    def _book(self, key: str, order: Order) -> None:
        for sign, each in ((-1, self._orders.get(key)), (1, order)):
            if each and each.spent is not None:
                self._spent = {unit: total + sign * each.spent[unit] for unit, total in self._spent.items()}
        self._orders[key] = order
        self._open = self._open | {key} if order.spent is None else self._open - {key}
