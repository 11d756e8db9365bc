"""A policy decides what to generate next, and how new footage joins the old."""

from __future__ import annotations

from typing import Protocol

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Plan, Round, Work
from neuse_orchestrator.repair.budget import policy_name
from neuse_orchestrator.repair.policies.baselines import BestOfN, Paper, StepByStep
from neuse_orchestrator.repair.policies.planned import Planned
from neuse_orchestrator.repair.state import RepairState


class Policy(Protocol):
    async def plan(self, state: RepairState) -> Plan:
        """Say what to keep and what to ask for, or raise Stop. The loop adds the wording and the price."""

    async def assemble(self, state: RepairState, done: Round) -> list[Clip]:
        """Return the edit list to check next, now that the round's footage is scored."""


POLICIES: dict[str, Policy] = {
    "planned": Planned(),
    "paper": Paper(),
    "best-of-n": BestOfN(),
    "step-by-step": StepByStep(),
}


def policy_for(work: Work) -> Policy:
    name = policy_name(work)
    if name not in POLICIES:
        raise BadInput(f"There is no policy called {name!r}; choose from {', '.join(POLICIES)}.")
    return POLICIES[name]
