"""Runs an evaluation's jobs under one budget, and each of them at most once.

Every job gets a cap of its own, which the server enforces, out of what no other job holds. The cap and the request id
are on disk before the job is submitted, so neither a parallel job nor a later run can spend the same money.
"""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace

from neuse.budgets import Budget, set_budget
from neuse.errors import BadInput, NeuseError, NotAllowed, NotConfigured, NotFound, Reason
from neuse.v1.media_pb2 import Cost
from neuse.v1.orchestrator_pb2 import Job, Work
from neuse_client.client import Client
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.records import OUT_OF_BUDGET
from neuse_client.evaluation.spending import (
    UNITS,
    Amounts,
    JobOrder,
    NextStep,
    less,
    read_orders,
    save_order,
    save_usage,
    total,
)
from neuse_client.results import CheckResult, JobResult, cost_json

JOB_REMOVED = "Its job was removed from the server before its video was fetched. Running again buys it anew."
_ROUNDING = 1e-9


def stopped_by_budget(result: JobResult) -> bool:
    return Reason.OVER_BUDGET in (result.outcome.stop_cause, result.job.error.reason)


def has_unchecked_footage(result: JobResult) -> bool:
    """Whether a job bought its first video, and failed or was cancelled before it could check it."""
    return result.state != "paused" and bool(result.outcome.video.digest) and not result.outcome.after.clips


class Buyer:
    def __init__(self, client: Client, evaluation: Evaluation) -> None:
        self._client = client
        self._journal = evaluation.journal
        self._id = evaluation.manifest.id
        self._changed = threading.Condition()
        self._running = 0
        self._orders: dict[str, JobOrder] = {}
        self._open: set[str] = set()  # the keys of the jobs that have not ended
        self._held_by_ended = dict.fromkeys(UNITS, 0.0)
        self.budget: Amounts = {}  # for all runs together; empty if nothing costs money
        for key, order in read_orders(self._journal).items():
            self._update_totals(key, order)

    def held(self, unit: str) -> float:
        """Return what has been spent, and what jobs under way may still spend."""
        return self._held_by_ended[unit] + sum(self._orders[key].held(unit) for key in self._open)

    def may_buy(self, key: str) -> bool:
        """Whether `run` would start or resume a job, and so needs a preview."""
        return key not in self._orders or self._orders[key].may_buy

    def billed(self, key: str) -> Amounts:
        return self._orders[key].billed if key in self._orders else total([])

    @property
    def earlier_jobs(self) -> list[str]:
        """The keys of the jobs that an earlier run left unfinished, which may have gone on since."""
        return [key for key, order in self._orders.items() if order.job and order.awaits_footage]

    def settle_earlier_jobs(self) -> None:
        for key in self.earlier_jobs:
            self._wait(key)

    def run(self, key: str, work: Work, preview: CheckResult | None) -> JobResult | None:
        """Run the job for `key` to its end. Return None if the server has removed it, and it must not be repeated."""
        with self._changed:
            if preview:
                self._reserve(key, work, preview)
            self._running += 1
        try:
            result = None
            if self._orders[key].next_step != NextStep.REPORT_LOSS:
                self._start(key, work)
                result = self._wait(key)
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()
        if result is None and (order := self._orders[key]).next_step != NextStep.NOTHING:
            self._save(key, replace(order, next_step=NextStep.RESTART))
            raise NotFound(JOB_REMOVED)
        return result

    def _reserve(self, key: str, work: Work, preview: CheckResult) -> None:
        """Reserve a job's cap out of the budget, and store it.

        A job with no plan gets a cap of 0. It may still repair its video with a trim or from takes.
        """
        earlier, most = self._orders.get(key), cost_json(preview.most or Cost())
        if earlier and earlier.next_step == NextStep.RESUME:
            spent = earlier.spent_by_resumable_job
            more = self._wait_for_cap({}, less(most, spent))
            cap = {unit: spent[unit] + amount for unit, amount in more.items()}
            self._save(key, replace(earlier, cap=cap, spent=None, spent_when_last_seen=spent))
        else:
            # With less than the planned price, a row would get a shorter clip than the others.
            cap = self._wait_for_cap(cost_json(preview.price), most)
            self._save(key, (earlier or JobOrder(0, {})).next_attempt(cap, work.goal.spec))

    def _wait_for_cap(self, least: Amounts, most: Amounts) -> dict[str, float]:
        """Return a cap of up to `most`. Raises OVER_BUDGET if not even `least` is left."""

        def free(unit: str) -> float:
            return max(self.budget[unit] - self.held(unit), 0)

        # Running jobs release what they do not spend, so wait for them before settling for a smaller cap.
        self._changed.wait_for(
            lambda: not self._running or all(free(unit) + _ROUNDING >= most[unit] for unit in self.budget)
        )
        if any(free(unit) + _ROUNDING < least.get(unit, 0) for unit in self.budget):
            raise NeuseError(OUT_OF_BUDGET, reason=Reason.OVER_BUDGET)
        return {unit: round(min(free(unit), most[unit]), 9) for unit in self.budget}

    def _start(self, key: str, work: Work) -> None:
        order = self._orders[key]
        budget: Budget = {f"budget_{unit}": amount for unit, amount in order.cap.items()}
        if order.job:
            if order.next_step == NextStep.RESUME:
                # The resume is refused if a purchase's outcome is unknown. The job's own error then says what to do.
                with suppress(NotConfigured, NotFound):
                    self._client.jobs.resume(order.job, **budget)  # type: ignore[arg-type]
            return
        set_budget(work.repair, budget)
        work.goal.spec = order.spec or work.goal.spec
        try:
            job = self._client.jobs.submit(work, f"eval/{self._id}/{key}/{order.attempt}")
        except (BadInput, NotConfigured, NotAllowed):  # after any other error the job may exist, and keeps its cap
            self._save(key, replace(order, spent=total([]), next_step=NextStep.RESTART))
            raise
        self._save(key, replace(order, job=job.id))

    def _wait(self, key: str) -> JobResult | None:
        def note_spending(job: Job) -> None:
            """Store the spending so far, so that an interrupted run can report it."""
            order, spent = self._orders[key], cost_json(job.outcome.spent)
            if order.spent is None and spent != total([order.spent_when_last_seen]):
                self._save(key, replace(order, spent_when_last_seen=spent))

        try:
            result = self._client.wait(self._orders[key].job, on_update=note_spending)
        except NotFound:
            self._save(key, self._orders[key].after_removal())
            return None
        save_usage(self._journal, result.outcome.usage, result.job.id)
        spent = cost_json(result.outcome.spent)  # it includes every order that may have been charged
        self._save(key, replace(self._orders[key], spent=spent, next_step=_next_step(result)))
        return result

    def _save(self, key: str, order: JobOrder) -> None:
        with self._changed:
            if order != self._orders.get(key):
                save_order(self._journal, key, order)
                self._update_totals(key, order)

    def _update_totals(self, key: str, order: JobOrder) -> None:
        for sign, each in ((-1, self._orders.get(key)), (1, order)):
            if each and each.spent is not None:
                for unit in UNITS:
                    self._held_by_ended[unit] += sign * each.held(unit)
        self._orders[key] = order
        (self._open.add if order.spent is None else self._open.discard)(key)


def _next_step(result: JobResult) -> NextStep:
    outcome = result.outcome
    bought = outcome.spent.dollars or outcome.spent.seconds or any(done.footage.digest for done in outcome.rounds)
    last = result.job.purchases[-1].result if result.job.purchases else None
    if result.state == "paused":
        return NextStep.RESUME
    if stopped_by_budget(result):
        return NextStep.NOTHING if bought else NextStep.RESTART
    if result.state == "done" or has_unchecked_footage(result):
        return NextStep.FETCH
    if not bought:
        return NextStep.RESTART
    failed_but_billed = last and last.HasField("failure") and any(cost_json(last.billed).values())
    return NextStep.NOTHING if failed_but_billed else NextStep.RESUME
