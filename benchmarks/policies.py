"""What each policy costs, in a simulation: `python -m benchmarks.policies [--json] [--trials N]`.

The loop, the policies and the checker are the product's; the generator and the scorer are simulated, as
benchmarks/simulation.py describes. Half of the prompts have 3 events and half 4. Every policy gets at most 5
generations and the same random numbers, and all stop on the default verdict. Cost is all billed seconds, those of
failed jobs too, divided by the number of true successes. Its interval is a 95% bootstrap over the prompts.

`append` is no policy of the product, but the strongest simple baseline: it keeps everything, and appends a clip that
asks for the events from the first unmet one on.
"""

from __future__ import annotations

import argparse
import asyncio
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.simulation import CLIP_SECONDS, Conditions, SimulatedStudio
from neuse.v1.checker_pb2 import ANSWER_PASS, Repair, Step
from neuse.v1.orchestrator_pb2 import CheckOptions, Goal, Plan, RepairOptions, Work
from neuse_common.timeline import length
from neuse_orchestrator.repair.loop import repair
from neuse_orchestrator.repair.policies import POLICIES
from neuse_orchestrator.repair.policies.baselines import BestOfN

MAX_GENERATIONS = 5
OTHER_CONDITIONS = {
    "auroc_0.88": Conditions(auroc=0.88),
    "perfect_scorer": Conditions(auroc=1),
    "weaker_continuations": Conditions(continuation_factor=0.75),
    "new_scenes": Conditions(new_scenes=True),
    "buying_on_doubt": Conditions(repair_unsure=True),
}


class Append(BestOfN):
    async def plan(self, state):
        latest = state.drafts[-1] if state.drafts else None
        unmet = latest and next(n for n, step in enumerate(latest.verdict.steps) if step.answer != ANSWER_PASS)
        if not unmet:
            return await super().plan(state)
        steps = [Step(demands=step.demands) for step in latest.verdict.steps[unmet:]]
        repair = Repair(cut_seconds=length(latest.clips), segment_seconds=CLIP_SECONDS, steps=steps)
        return Plan(head=latest.clips, repair=repair)


COMPARED = {**POLICIES, "append": Append()}


def run_job(policy: str, conditions: Conditions, seed: int, trial: int) -> tuple[bool, float, bool, bool]:
    """Return whether the job truly succeeded, its billed seconds, and whether neuse was satisfied or unsure."""
    events = [f"event {number}" for number in range(1, 4 + trial % 2)]
    work = Work(
        goal=Goal(prompt=", then ".join(events), spec=" THEN ".join(f'"{event}"' for event in events)),
        check=CheckOptions(engine="fast"),
        repair=RepairOptions(
            generator="simulated",
            policy=policy,
            max_repairs=MAX_GENERATIONS - 1,
            repair_unsure=conditions.repair_unsure,
        ),
    )
    ports = SimulatedStudio(conditions, (seed, trial))
    with patch.dict(POLICIES, COMPARED):
        outcome = asyncio.run(repair(work, ports))
    verdict = outcome.after.verdict
    return ports.shows_in_order(outcome.after.clips, events), outcome.spent.seconds, verdict.satisfied, verdict.unsure


def measure(pool: ProcessPoolExecutor, policy: str, conditions: Conditions, seed: int, trials: int) -> dict:
    jobs = pool.map(partial(run_job, policy, conditions, seed), range(trials), chunksize=20)
    success, billed, satisfied, unsure = np.array(list(jobs), float).T
    draws = np.random.default_rng(seed).integers(trials, size=(1000, trials))
    costs = billed[draws].sum(1) / np.maximum(success[draws].sum(1), 1)
    return {
        "success": round(success.mean(), 3),
        "billed_seconds_per_success": round(billed.sum() / success.sum(), 2) if success.any() else None,
        "interval": np.percentile(costs, [2.5, 97.5]).round(1).tolist(),
        "wrongly_satisfied": round((satisfied * (1 - success)).mean(), 3),
        "unsure": round(unsure.mean(), 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--trials", type=int, default=400, help="prompts for each policy and condition")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    with ProcessPoolExecutor() as pool:

        def table(conditions: Conditions) -> dict:
            return {policy: measure(pool, policy, conditions, arguments.seed, arguments.trials) for policy in COMPARED}

        main_table = table(Conditions())
        others = {name: table(conditions) for name, conditions in OTHER_CONDITIONS.items()}
    if arguments.json:
        print(json.dumps({**main_table, "simulation": {"trials": arguments.trials, "auroc": 0.95, "also": others}}))
        return
    for name, rows in {"auroc_0.95": main_table, **others}.items():
        print(f"Simulation: {name}")
        for policy, row in rows.items():
            cost = f"{row['billed_seconds_per_success']} s per success {row['interval']}"
            errors = f"wrongly satisfied {row['wrongly_satisfied']:.0%}, unsure {row['unsure']:.0%}"
            print(f"  {policy:<13} success {row['success']:.0%}, {cost}, {errors}")


if __name__ == "__main__":
    main()
