"""Jobs under `kill -9`: `python -m benchmarks.faults [--json] [--kills N] [--seed N]`.

The orchestrator, the scorer, the checker, the generator and the local daemon take a fifth of the kills each; the first
three are reported together as "others". Outside the daemon, the services are separate processes with separate stores.
Three clients keep jobs of three paid generations each in flight, through the real Runway plugin and SDK.
The provider is a loopback double that takes 30 ms to answer a create call and 150 ms to make a video. The seed picks
the order of the victims, and a moment within 0.6 s of the first purchase after each recovery; what the victim is
doing just then is up to the scheduler.

Every order carries a seed of its own, so the provider's books show one that was bought twice. A job may end as
"outcome unknown" only if the generator died between recording that it would send a create call and recording the
reply. The kills land in that window far more often than in real use, where a video takes a minute and not 150 ms.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import random
import signal
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

from neuse.errors import OutcomeUnknown, Unreachable
from neuse_client.client import Client
from neuse_client.local_daemon import LocalDaemon
from neuse_client.options import RepairOptions
from neuse_client.results import JobResult
from tests.support.cluster import SERVICES, Cluster, doubles_env
from tests.support.providers.base import wait_for
from tests.support.providers.runway import RunwayProvider

SPEC = '"the picture is red" THEN "the picture is green" THEN "the picture is blue"'
CLIENTS = 3
SEEDS_PER_JOB = 10


class TimedProvider(RunwayProvider):
    def create(self, request, read_order, reply):
        answer = super().create(request, read_order, reply)
        time.sleep(0.03)
        return answer

    def state(self, task):
        ready_at = task.fields.setdefault("ready at", time.monotonic() + 0.15)
        return super().state(task) if time.monotonic() > ready_at else "running"


def run_jobs_during(trouble: Callable[[], None], server: str | None) -> list[JobResult]:
    """Keep jobs in flight until the trouble is over, and return them once all have ended."""
    over, seeds = threading.Event(), itertools.count(0, SEEDS_PER_JOB)

    def work() -> list[JobResult]:
        results = []
        with Client(server) as client:
            while not over.is_set():
                seed = next(seeds)
                repair = RepairOptions(generator="runway", policy="step-by-step", segment_seconds=2, seed=seed)
                job = None
                while job is None:
                    with suppress(Unreachable):
                        job = client.jobs.submit(client.work(None, spec=SPEC, repair=repair), f"job {seed}")
                        results.append(job.id)
                _ended(client, job.id)
            return [_ended(client, job_id) for job_id in results]

    with ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(work) for _ in range(CLIENTS)]
        try:
            trouble()
        finally:
            over.set()
        return [result for client in clients for result in client.result()]


def _ended(client: Client, job_id: str) -> JobResult:
    while True:
        with suppress(Unreachable):
            return client.wait(job_id)


def kill_services(folder: Path, victims: list[str], chance: random.Random) -> Counter[str]:
    with TimedProvider() as provider, Cluster(folder, provider.env) as cluster:

        def trouble() -> None:
            for victim in victims:
                _let_work_resume(provider, chance)
                cluster[victim].kill()
                cluster.revive()

        return audit(run_jobs_during(trouble, cluster.address), provider, cluster["orchestrator"].home)


def kill_daemon(home: Path, kills: int, chance: random.Random) -> Counter[str]:
    """Nobody starts the daemon again but the clients, as they go about their jobs."""
    with TimedProvider() as provider, patch.dict(os.environ, doubles_env() | provider.env, clear=True):
        os.environ["NEUSE_HOME"] = str(home)
        daemon = LocalDaemon()

        def trouble() -> None:
            for _ in range(kills):
                _let_work_resume(provider, chance)
                os.kill(daemon.start().pid, signal.SIGKILL)

        try:
            return audit(run_jobs_during(trouble, None), provider, home)
        finally:
            daemon.stop()


def _let_work_resume(provider: TimedProvider, chance: random.Random) -> None:
    time.sleep(0.05)  # for the last requests of a killed process
    bought = len(provider.tasks)
    wait_for(lambda: len(provider.tasks) > bought)
    time.sleep(chance.uniform(0, 0.6))


def audit(results: list[JobResult], provider: RunwayProvider, home: Path) -> Counter[str]:
    sent = Counter(request.json()["seed"] for request in provider.creates)
    charged: Counter[int] = Counter()
    for task in provider.tasks:
        charged[task.seed // SEEDS_PER_JOB] += task.fields["credits"]
    unknown = [result for result in results if isinstance(result.error, OutcomeUnknown)]
    with closing(sqlite3.connect(home / "jobs.sqlite")) as database:
        stored, new_runs = database.execute("SELECT count(*), sum(run) FROM neuse_jobs").fetchone()
    return Counter(
        jobs=len(results),
        satisfied=sum(result.satisfied and bool(result.outcome.video.digest) for result in results),
        outcome_unknown=len(unknown),
        outcome_unknown_and_charged=sum(result.job.purchases[-1].order.seed in sent for result in unknown),
        other_failures=sum(not result.satisfied or bool(result.error) for result in results) - len(unknown),
        duplicate_jobs=stored - len(results),
        runs_abandoned=new_runs,
        create_calls=sent.total(),
        bought_twice=sent.total() - len(sent),
        spend_understated=sum(
            round(result.outcome.spent.dollars * 100) < charged[result.job.work.repair.seed // SEEDS_PER_JOB]
            for result in results
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    chance, share = random.Random(arguments.seed), -(-arguments.kills // 5)
    others = [name for name in SERVICES if name != "generator"] * share
    chance.shuffle(others)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        figures = {
            "others": {"kills": len(others), **kill_services(folder / "others", others, chance)},
            "generator": {"kills": share, **kill_services(folder / "generator", ["generator"] * share, chance)},
            "daemon": {"kills": share, **kill_daemon(folder / "daemon", share, chance)},
        }
    figures["total"] = {key: sum(column[key] for column in figures.values()) for key in figures["others"]}
    if arguments.json:
        print(json.dumps(figures))
        return
    print(f"{'victim':<28}" + "".join(f"{victim:>11}" for victim in figures))
    for key in figures["total"]:
        print(f"{key:<28}" + "".join(f"{column[key]:>11}" for column in figures.values()))


if __name__ == "__main__":
    main()
