"""What an evaluation has ordered and spent, as its journal keeps it."""

from __future__ import annotations

import math
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum

from neuse.v1.media_pb2 import Usage
from neuse_client.evaluation.records import Journal
from neuse_client.results import usage_json

UNITS = ("seconds", "dollars")

Amounts = Mapping[str, float]  # by unit


class NextStep(StrEnum):
    """What a later run does about a job that has ended."""

    FETCH = ""  # it ran to its end, so take its result
    RESTART = "restart"  # it left nothing that could be used, so start a new job
    RESUME = "resume"
    NOTHING = "nothing"  # going on would pay for a generation again
    REPORT_LOSS = "report loss"  # it was removed from the server, with footage that was never fetched


@dataclass(frozen=True)
class JobOrder:
    """The current job for one row and set, with what the earlier attempts for them cost."""

    attempt: int
    cap: Amounts  # the job's own budget; empty if it has none
    job: str = ""  # empty until the server has answered
    spent: Amounts | None = None  # None until the job has ended
    next_step: str = NextStep.FETCH
    spec: str = ""  # stored because a repeated request must be identical, and a translator may vary
    spent_when_last_seen: Amounts = field(default_factory=dict)
    spent_earlier: Amounts = field(default_factory=dict)
    # The most that jobs may have spent unobserved before the server removed them.
    unaccounted: Amounts = field(default_factory=dict)

    @property
    def awaits_footage(self) -> bool:
        return self.spent is None or self.next_step == NextStep.RESUME

    @property
    def may_buy(self) -> bool:
        return self.spent is not None and self.next_step in (NextStep.RESTART, NextStep.RESUME)

    @property
    def spent_by_resumable_job(self) -> Amounts:
        return total([self.spent] if self.spent and self.next_step == NextStep.RESUME else [])

    @property
    def billed(self) -> Amounts:
        return total([self.spent_earlier, self.spent_when_last_seen if self.spent is None else self.spent])

    @property
    def possibly_billed(self) -> Amounts:
        """The most that may come on top of `billed`."""
        return total([self.unaccounted, less(self.cap, self.spent_when_last_seen) if self.spent is None else {}])

    def held(self, unit: str) -> float:
        """Return how much of the suite's budget this row and set has spent or reserved."""
        if self.spent is None and unit not in self.cap:
            return math.inf
        return self.billed[unit] + self.possibly_billed[unit]

    def next_attempt(self, cap: Amounts, spec: str) -> JobOrder:
        return JobOrder(self.attempt + 1, cap, spec=spec, spent_earlier=self.billed, unaccounted=self.unaccounted)

    def after_removal(self) -> JobOrder:
        """Return the final record for a job that the server has removed."""
        spent = total([self.spent_when_last_seen]) if self.spent is None else self.spent
        next_step = self.next_step
        if next_step != NextStep.NOTHING:
            may_have_paid = spent["dollars"] or any(self.possibly_billed.values())
            next_step = NextStep.REPORT_LOSS if may_have_paid else NextStep.RESTART
        return replace(self, spent=spent, unaccounted=self.possibly_billed, next_step=next_step)


def key_of(row_number: int, set_name: str) -> str:
    return f"{row_number}/{set_name}"


def read_orders(journal: Journal) -> dict[str, JobOrder]:
    return {key: JobOrder(**values) for key, values in journal.table("orders").items()}


def save_order(journal: Journal, key: str, order: JobOrder) -> None:
    journal.put("orders", key, asdict(order), durable=True)


def read_usage(journal: Journal) -> list[Usage]:
    return [Usage(**values) for entry in journal.table("usage").values() for values in entry]


def save_usage(journal: Journal, usage: Iterable[Usage], job: str = "") -> None:
    """Add calls to hosted models. A job's figures replace those saved for it before."""
    if totals := usage_json(usage):
        journal.put("usage", job or uuid.uuid4().hex, totals)


def total(amounts: Iterable[Amounts]) -> dict[str, float]:
    parts = list(amounts)
    return {unit: math.fsum(part.get(unit, 0) for part in parts) for unit in UNITS}


def less(amounts: Amounts, deducted: Amounts) -> dict[str, float]:
    return {unit: max(amount - deducted.get(unit, 0), 0) for unit, amount in amounts.items()}
