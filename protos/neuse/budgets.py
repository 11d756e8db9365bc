"""Parsing budgets such as `2.50usd` and `20s`, and the default one in NEUSE_BUDGET. Shared by client and server."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from neuse.errors import BadInput, NotConfigured

if TYPE_CHECKING:
    from neuse.v1.orchestrator_pb2 import RepairOptions, ResumeJobRequest, Work

Budget = dict[str, float]  # by the field of RepairOptions: budget_dollars or budget_seconds
FIELDS = ("budget_dollars", "budget_seconds")


def parse_budget(text: str) -> Budget:
    match = re.fullmatch(r"(\$)?\s*(\d+\.?\d*|\.\d+)\s*(usd|s)?", text.strip().lower())
    if not match or (match[1] and match[3] == "s"):
        raise BadInput("give dollars as 2.50usd, or seconds as 20s.")
    return {"budget_seconds" if match[3] == "s" else "budget_dollars": float(match[2])}


def standing_budget() -> Budget:
    """Return the budget in NEUSE_BUDGET, or an empty one if that is not set."""
    text = os.environ.get("NEUSE_BUDGET", "")
    try:
        return parse_budget(text) if text else {}
    except BadInput as error:
        raise NotConfigured(f"The setting NEUSE_BUDGET is not valid: {error}") from None


def budget_of(options: RepairOptions | ResumeJobRequest) -> Budget:
    return {field.name: amount for field, amount in options.ListFields() if field.name in FIELDS}


def set_budget(options: RepairOptions, budget: Budget) -> None:
    options.ClearField("budget_dollars")
    options.ClearField("budget_seconds")
    for name, amount in budget.items():
        setattr(options, name, amount)


def with_standing_budget(work: Work) -> Work:
    """Return a copy of the work, capped by NEUSE_BUDGET if it has no budget of its own."""
    capped = type(work)()
    capped.CopyFrom(work)
    if work.HasField("repair") and not budget_of(work.repair):
        set_budget(capped.repair, standing_budget())
    return capped
