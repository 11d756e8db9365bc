"""Work for the tests of jobs: flat-coloured videos, the `colours` scorer and a loopback Runway."""

from contextlib import closing

import av

from neuse.v1 import orchestrator_pb2
from neuse_client.options import RepairOptions
from tests.support.plugins.painting import paint

QUEUED, RUNNING = orchestrator_pb2.JOB_STATE_QUEUED, orchestrator_pb2.JOB_STATE_RUNNING
DONE, FAILED = orchestrator_pb2.JOB_STATE_DONE, orchestrator_pb2.JOB_STATE_FAILED
CANCELLED = orchestrator_pb2.JOB_STATE_CANCELLED
RED_THEN_BLUE = '"the picture is red" THEN "the picture is blue"'
TWO_SECONDS = 0.24  # dollars, at Runway


def video(folder, colours, seconds=2):
    path = folder / f"{colours.replace(' ', '-')}-{seconds}.mp4"
    path.write_bytes(paint(colours, seconds, (64, 36)))
    return path


def paid_work(client, folder, **options):
    """A red video, which one generation of two seconds repairs."""
    repair = RepairOptions(generator="runway", segment_seconds=2, **options)
    return client.work(video(folder, "red"), spec=RED_THEN_BLUE, repair=repair)


def watch_until(client, job_id, condition):
    with closing(client.jobs.watch(job_id)) as updates:
        for job in updates:
            if condition(job):
                return job
    raise AssertionError(f"the job ended first: {job}")


def accepted(job):
    return any(purchase.state == orchestrator_pb2.PURCHASE_STATE_ACCEPTED for purchase in job.purchases)


def waiting(job):
    return job.progress.stage.startswith("Waiting:")


def colours_of(client, digest, folder):
    """Return which of red and blue a stored video shows, in order."""
    client.media.download(digest, folder / "seen.mp4")
    with av.open(folder / "seen.mp4") as container:
        means = [frame.to_ndarray(format="rgb24").mean(axis=(0, 1)) for frame in container.decode(video=0)]
    seen = ["red" if mean[0] > mean[2] else "blue" for mean in means]
    return [colour for index, colour in enumerate(seen) if not index or colour != seen[index - 1]]
