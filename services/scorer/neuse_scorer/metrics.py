"""What the scorer tells Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

QUEUE_DEPTH = Gauge("neuse_scorer_queue_depth", "Score calls that are running or waiting for the model.")
STAGE_SECONDS = Histogram(
    "neuse_scorer_stage_seconds",
    "Time spent loading the model, and for each batch of frames waiting for it and running it.",
    ["stage"],
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300),
)
CACHE_LOOKUPS = Counter("neuse_scorer_cache_lookups", "Cache lookups, by kind of entry.", ["kind", "result"])
FRAMES = Counter("neuse_scorer_frames", "Frames that were shown to the model.")
