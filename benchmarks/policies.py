"""What each policy costs, in a simulation: `python -m benchmarks.policies [--json] [--trials N]`.

The loop, the policies and the checker are the product's; the generator and the scorer are simulated, as
benchmarks/simulation.py describes. Half of the prompts have 3 events and half 4. Every policy gets at most 5
generations and the same random numbers, and all stop on the default verdict. Cost is all billed seconds, those of
failed jobs too, divided by the number of true successes. Intervals are a 95% bootstrap over the prompts.
The default policy was tuned on `--seed 1`.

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
CONDITIONS = {
    "default": Conditions(),
    "buying_on_doubt": Conditions(repair_unsure=True),
    "doubts_settled": Conditions(second_opinion=True),
    "perfect_scorer": Conditions(perfect_scorer=True),
    "new_scenes": Conditions(new_scenes=True),
    "weaker_continuations": Conditions(continuation_factor=0.75),
    "any_length": Conditions(lengths=tuple(range(2, 11))),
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
CLOSEST_RIVALS = ("planned", "append", "best-of-n")  # all that run under the conditions other than the default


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


def run_jobs(pool: ProcessPoolExecutor, policy: str, conditions: Conditions, seed: int, trials: int) -> np.ndarray:
    """Return a row for each value of `run_job`, and a column for each trial."""
    jobs = pool.map(partial(run_job, policy, conditions, seed), range(trials), chunksize=20)
    return np.array(list(jobs), float).T


def summary(jobs: np.ndarray, rerolled: np.ndarray) -> dict:
    """`rerolled` holds the jobs of `best-of-n` on the same prompts."""
    success, _, satisfied, unsure = jobs
    draws = np.random.default_rng(0).integers(len(success), size=(1000, len(success)))
    costs, baseline = (each[1, draws].sum(1) / np.maximum(each[0, draws].sum(1), 1) for each in (jobs, rerolled))
    cost, baseline_cost = (each[1].sum() / max(each[0].sum(), 1) for each in (jobs, rerolled))
    return {
        "success": round(success.mean(), 3),
        "billed_seconds_per_success": round(cost, 2) if success.any() else None,
        "interval": np.percentile(costs, [2.5, 97.5]).round(1).tolist(),
        "share_of_best_of_n": round(cost / baseline_cost, 2) if success.any() else None,
        "share_interval": np.percentile(costs / baseline, [2.5, 97.5]).round(2).tolist(),
        "wrongly_satisfied": round((satisfied * (1 - success)).mean(), 3),
        "unsure": round(unsure.mean(), 3),
    }


def measure(pool: ProcessPoolExecutor, name: str, seed: int, trials: int) -> dict:
    policies = COMPARED if name == "default" else CLOSEST_RIVALS
    jobs = {policy: run_jobs(pool, policy, CONDITIONS[name], seed, trials) for policy in policies}
    return {policy: summary(own, jobs["best-of-n"]) for policy, own in jobs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--trials", type=int, default=400, help="prompts for each policy and condition")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    arguments = parser.parse_args()

    with ProcessPoolExecutor() as pool:
        tables = {name: measure(pool, name, arguments.seed, arguments.trials) for name in arguments.conditions}
    if arguments.json:
        print(json.dumps({**tables.pop("default", {}), "simulation": {"trials": arguments.trials, "also": tables}}))
        return
    for name, rows in tables.items():
        print(f"Simulation: {name}")
        for policy, row in rows.items():
            cost = f"{row['billed_seconds_per_success']} s per success {row['interval']}"
            share = f"{row['share_of_best_of_n']} of best-of-n {row['share_interval']}"
            errors = f"wrongly satisfied {row['wrongly_satisfied']:.1%}, unsure {row['unsure']:.0%}"
            print(f"  {policy:<13} success {row['success']:.0%}, {cost}, {share}, {errors}")


if __name__ == "__main__":
    main()
