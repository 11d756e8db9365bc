"""The orchestrator's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

JOBS = Gauge("neuse_jobs", "Unfinished jobs in the database, which all replicas share.", ["state"])
JOBS_ENDED = Counter("neuse_jobs_ended", "Jobs that this replica ran to an end.", ["state"])
STAGE_SECONDS = Histogram(
    "neuse_job_stage_seconds",
    "How long each step of a job took, waiting included.",
    ["stage"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 30, 60, 180, 600, 1800),
)
