"""Homes written by earlier releases open, and their jobs go on."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from neuse.errors import NotConfigured, OutcomeUnknown
from neuse_client.client import Client
from neuse_client.results import JobResult
from neuse_orchestrator.jobs.execution import MAX_STARTS
from neuse_orchestrator.jobs.storage.table import FORMAT
from tests.orchestrator.jobs.helpers import TWO_SECONDS, colours_of
from tests.orchestrator.jobs.stored_format import FIXTURES
from tests.support.cluster import Node

RUNNING = "running, with paid footage"


@contextmanager
def opened(cluster, home, number=FORMAT, change=""):
    """Yield a client of an orchestrator on a copy of a stored home, and its jobs' ids by request id."""
    shutil.copytree(FIXTURES / f"format-{number}", home)
    with closing(sqlite3.connect(home / "jobs.sqlite")) as database:
        database.executescript((home / "jobs.sql").read_text() + change)
        ids = dict(database.execute("SELECT request_id, id FROM neuse_jobs"))
    with Node(home, "orchestrator", cluster["orchestrator"].env) as node, Client(node.address) as client:
        node.start().ready()
        yield client, ids


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_stored_jobs_open_and_go_on(cluster, provider, tmp_path, number):
    with opened(cluster, tmp_path / "home", number) as (client, ids):
        done, unknown, cancelled = (
            JobResult(client.jobs.get(ids[name])) for name in ("done", "outcome unknown", "cancelled")
        )
        assert done.satisfied and done.outcome.spent.dollars == pytest.approx(TWO_SECONDS)
        assert colours_of(client, done.outcome.video.digest, tmp_path) == ["red", "blue"]
        assert isinstance(unknown.error, OutcomeUnknown) and cancelled.state == "cancelled"
        assert client.wait(ids[RUNNING]).satisfied and not provider.creates
        client.jobs.resume(cancelled.job.id)
        assert client.wait(cancelled.job.id).satisfied and len(provider.creates) == 1


@pytest.mark.parametrize(
    "misfit",
    ["function_name = 'another question'", """output = NULL, error = '{"name": "Superseded", "message": ""}'"""],
    ids=["the loop has changed", "a replica let go"],
)
def test_a_job_whose_steps_cannot_be_replayed_keeps_its_purchase(cluster, provider, tmp_path, misfit):
    change = f"""
        UPDATE operation_outputs SET {misfit} WHERE function_name LIKE 'verify:%';
        UPDATE neuse_jobs SET format = {FORMAT + 1} WHERE request_id = 'done';
    """
    with opened(cluster, tmp_path / "home", change=change) as (client, ids):
        assert client.wait(ids[RUNNING]).satisfied and not provider.creates
        with pytest.raises(NotConfigured, match="newer release"):
            client.jobs.get(ids["done"])


def test_a_job_that_keeps_killing_its_process_is_stopped(cluster, tmp_path):
    with opened(cluster, tmp_path / "home", change=f"UPDATE neuse_jobs SET starts = {MAX_STARTS};") as (client, ids):
        result = client.wait(ids[RUNNING])
        assert "interrupted" in str(result.error) and result.outcome.rounds[0].footage.digest
