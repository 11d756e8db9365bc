"""Writes the fixture of stored jobs: `python -m tests.orchestrator.jobs.stored_format`.

Run it only when `FORMAT` in the jobs table rises, and keep the folders of released formats: every later release must
open them. A change to the repair loop needs no new fixture: a job whose stored steps do not fit starts a new run.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from neuse_client.client import Client
from neuse_orchestrator.jobs.storage.table import FORMAT
from tests.orchestrator.jobs.helpers import accepted, paid_work, waiting, watch_until
from tests.support.cluster import Cluster
from tests.support.providers.runway import RunwayProvider

FIXTURES = Path(__file__).parent / "stored"


def make_jobs(folder, cluster, client, provider):
    """Each job's request id says what state it is left in."""
    work = paid_work(client, folder)
    client.wait(client.jobs.submit(work, "done").id)
    provider.create_faults = [500]
    client.wait(client.jobs.submit(work, "outcome unknown").id)
    provider.finishing.clear()
    client.jobs.cancel(watch_until(client, client.jobs.submit(work, "cancelled").id, accepted).id)
    running = watch_until(client, client.jobs.submit(work, "running, with paid footage").id, accepted)
    cluster["scorer"].kill()
    provider.finishing.set()
    watch_until(client, running.id, waiting)


def main():
    with tempfile.TemporaryDirectory() as name, RunwayProvider() as provider:
        folder, target = Path(name), FIXTURES / f"format-{FORMAT}"
        with Cluster(folder, provider.env) as cluster, Client(cluster.address) as client:
            make_jobs(folder, cluster, client, provider)
        home = cluster["orchestrator"].home
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(home / "store", target / "store")
        with closing(sqlite3.connect(home / "jobs.sqlite")) as database:
            (target / "jobs.sql").write_text("\n".join(database.iterdump()) + "\n")


if __name__ == "__main__":
    main()
