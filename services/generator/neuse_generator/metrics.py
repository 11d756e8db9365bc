"""What the generator service reports to Prometheus. A task counts once, when it ends."""

from __future__ import annotations

from prometheus_client import Counter, Histogram

from neuse.v1.generator_pb2 import TaskResult

DOLLARS = Counter("neuse_generator_spent_dollars", "Dollars billed, or quoted if no bill came.", ["generator"])
FOOTAGE = Counter("neuse_generator_billed_seconds", "Seconds of generated video that were billed.", ["generator"])
TASK_SECONDS = Histogram(
    "neuse_generator_task_seconds",
    "Time from an order to its result.",
    ["generator", "outcome"],
    buckets=(1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600),
)


def count(generator: str, result: TaskResult, seconds: float) -> None:
    outcome = "footage" if result.HasField("footage") else "cancelled" if result.failure.cancelled else "failed"
    DOLLARS.labels(generator).inc(result.billed.dollars)
    FOOTAGE.labels(generator).inc(result.billed.seconds)
    TASK_SECONDS.labels(generator, outcome).observe(seconds)
