"""What durability costs: `python -m benchmarks.jobs [--json] [--memory-jobs N]`.

The four services run as separate processes with separate stores, on SQLite, with the instant scorer and generator of
the tests. The checker and the editor are the real ones.

alone   One job at a time, each of three rounds, under two of the policies. What the orchestrator adds is the client's
        time from submitting to seeing the end, less the time that the other services log for their calls, divided by
        the rounds. So it includes submitting, queueing, planning, every stored step, copying media and the watch.
load    200 jobs from 20 clients at once. The services' logs show any job that started twice, or order sent twice.
memory  The orchestrator's resident memory after the load, and after each further fifth of 2,000 one-round jobs.
"""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path

import psutil

from neuse.v1.orchestrator_pb2 import Goal, RepairOptions, Work
from neuse_client.client import Client
from neuse_client.results import JobResult
from tests.support.cluster import SERVICES, Cluster

SPEC = '"the picture is red" THEN "the picture is blue"'
COLOURS = ("red", "green", "blue")
CLIENTS = 20
ROUNDS = 3  # of the jobs that are timed


def work(seed: int, rounds: int) -> Work:
    """The model `stubborn` never shows what it is asked for, and this policy never gives up, so every round is used."""
    model = "instant" if rounds == 1 else "stubborn"
    repair = RepairOptions(generator="instant", model=model, policy="best-of-n", max_repairs=rounds - 1, seed=seed)
    return Work(goal=Goal(spec=SPEC), repair=repair)


def run_jobs(cluster: Cluster, works: list[Work], clients: int) -> list[JobResult]:
    def run(share: list[Work]) -> list[JobResult]:
        with Client(cluster.address) as client:
            return [client.wait(client.jobs.submit(each).id) for each in share]

    with ThreadPoolExecutor(clients) as threads:
        return [result for part in threads.map(run, [works[n::clients] for n in range(clients)]) for result in part]


def seconds_in_other_services(cluster: Cluster) -> float:
    calls = (line for name in SERVICES[1:] for line in cluster[name].events("call"))
    return sum(call["seconds"] for call in calls if not call["method"].startswith("BlobService"))


def stepwise_work() -> list[Work]:
    """Jobs whose every round brings new footage to copy, score and check, and that end in a render."""
    specs = (" THEN ".join(f'"the picture is {colour}"' for colour in order) for order in permutations(COLOURS))
    repairs = [RepairOptions(generator="instant", policy="step-by-step", segment_seconds=n) for n in range(1, 6)]
    return [Work(goal=Goal(spec=spec), repair=repair) for spec in specs for repair in repairs]


def alone(cluster: Cluster, works: list[Work]) -> dict:
    process, added = psutil.Process(cluster["orchestrator"].process.pid), []
    with Client(cluster.address) as client:
        client.wait(client.jobs.submit(works.pop()).id)  # imports and connections
        cpu = sum(process.cpu_times()[:2])
        for each in works:
            elsewhere, start = seconds_in_other_services(cluster), time.perf_counter()
            result = client.wait(client.jobs.submit(each).id)
            elapsed = time.perf_counter() - start
            assert len(result.outcome.rounds) == ROUNDS and not result.error, result.job
            added.append((elapsed - seconds_in_other_services(cluster) + elsewhere) / ROUNDS * 1000)
    return {
        "added_ms_per_round": round(statistics.median(added), 1),
        "added_ms_per_round_worst": round(max(added), 1),
        "cpu_ms_per_round": round((sum(process.cpu_times()[:2]) - cpu) / len(works) / ROUNDS * 1000, 1),
    }


def load(cluster: Cluster, jobs: int = 200) -> dict:
    start = time.perf_counter()
    results = run_jobs(cluster, [work(seed, 1 + seed % 2) for seed in range(jobs)], CLIENTS)
    seconds, ids = time.perf_counter() - start, {result.job.id for result in results}
    starts = Counter(line["job_id"] for line in cluster["orchestrator"].events("job started"))
    calls = [line for line in cluster["generator"].events("call") if line.get("job_id") in ids]
    ordered = sum(call["method"] == "GeneratorService/Submit" and call["status"] == "OK" for call in calls)
    return {
        "jobs": jobs,
        "clients": CLIENTS,
        "finished": sum(result.state == "done" and bool(result.outcome.video.digest) for result in results),
        "lost": jobs - len(ids),
        "run_twice": sum(starts[job_id] > 1 for job_id in ids),
        "ordered_twice": ordered - sum(len(result.outcome.rounds) for result in results),
        "jobs_per_second": round(jobs / seconds, 1),
    }


def memory(cluster: Cluster, jobs: int) -> dict:
    process = psutil.Process(cluster["orchestrator"].process.pid)
    resident = [process.memory_info().rss]
    for _ in range(5):
        assert all(result.satisfied for result in run_jobs(cluster, [work(0, 1)] * (jobs // 5), CLIENTS))
        resident.append(process.memory_info().rss)
    return {"jobs": jobs // 5 * 5, "resident_mb": [round(size / 1e6, 1) for size in resident]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--memory-jobs", type=int, default=2000)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        figures = {
            "alone": {
                "step_by_step": alone(cluster, stepwise_work()),
                "planned": alone(cluster, [work(seed, ROUNDS) for seed in range(30)]),
            },
            "load": load(cluster),
            "memory": memory(cluster, arguments.memory_jobs),
        }
    print(json.dumps(figures, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
