"""Homes written by earlier releases open, and their jobs go on."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from neuse.errors import NotConfigured, OutcomeUnknown, Reason
from neuse.v1.orchestrator_pb2 import JOB_STATE_FAILED, PURCHASE_STATE_ENDED, Job, Purchase
from neuse_client.client import Client
from neuse_client.results import JobResult
from neuse_orchestrator.jobs.execution import MAX_STARTS
from neuse_orchestrator.jobs.purchases import ledger
from neuse_orchestrator.jobs.storage.migrations import upgrade_format_1
from neuse_orchestrator.jobs.storage.table import FORMAT
from tests.orchestrator.jobs.helpers import TWO_SECONDS, colours_of
from tests.orchestrator.jobs.stored_format import FIXTURES
from tests.support.cluster import Node

RUNNING = "running, with paid footage"


@contextmanager
def opened(cluster, home, number=FORMAT, change="", edit_jobs=lambda job: None):
    """Yield a client of an orchestrator on a copy of a stored home, and its jobs' ids by request id."""
    shutil.copytree(FIXTURES / f"format-{number}", home)
    with closing(sqlite3.connect(home / "jobs.sqlite")) as database:
        database.executescript((home / "jobs.sql").read_text() + change)
        for job_id, content in database.execute("SELECT id, job FROM neuse_jobs").fetchall():
            edit_jobs(job := Job.FromString(content))
            database.execute("UPDATE neuse_jobs SET job = ? WHERE id = ?", [job.SerializeToString(), job_id])
        database.commit()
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


def test_a_replay_files_footage_under_the_plan_that_it_was_bought_for(cluster, provider, tmp_path):
    def cut_earlier(job):
        for purchase in job.purchases:
            purchase.plan.head[0].end_seconds = purchase.plan.repair.cut_seconds = 1.5

    with opened(cluster, tmp_path / "home", 1, edit_jobs=cut_earlier) as (client, ids):
        outcome = client.wait(ids[RUNNING]).outcome
        assert outcome.rounds[0].plan.repair.cut_seconds == outcome.after.clips[0].end_seconds == 1.5
        assert not provider.creates


def test_an_order_that_format_1_took_for_lost_is_looked_for_again():
    job = Job(state=JOB_STATE_FAILED, purchases=[Purchase(state=PURCHASE_STATE_ENDED)])
    job.purchases[0].result.failure.message = "runway made no video: it no longer knows the task (HTTP 404)."
    job.outcome.stop_reason = "The provider refused a budget hotel."
    upgrade_format_1(job)
    assert job.error.reason == Reason.ORDER_LOST and not job.outcome.stop_cause
    ledger.reopen(job, buy_again=False)
    assert ledger.has_open_order(job) and not job.purchases[0].abandoned


def test_a_job_that_keeps_killing_its_process_is_stopped(cluster, tmp_path):
    with opened(cluster, tmp_path / "home", change=f"UPDATE neuse_jobs SET starts = {MAX_STARTS};") as (client, ids):
        result = client.wait(ids[RUNNING])
        assert "interrupted" in str(result.error) and result.outcome.rounds[0].footage.digest
