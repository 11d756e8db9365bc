"""Nothing is bought twice unasked, and nothing that was paid for is lost or left off the bill."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse.errors import BadInput, NotConfigured, OutcomeUnknown
from neuse.v1 import orchestrator_pb2 as messages
from neuse.v1.generator_pb2 import TaskFailure, TaskResult
from neuse.v1.media_pb2 import Clip, Cost
from neuse_client.options import RepairOptions
from neuse_orchestrator.jobs.purchases import ledger
from tests.orchestrator.jobs.helpers import (
    CANCELLED,
    FAILED,
    RED_THEN_BLUE,
    TWO_SECONDS,
    accepted,
    colours_of,
    paid_work,
    waiting,
    watch_until,
)
from tests.support.providers.base import wait_for


def test_an_unknown_outcome_stops_the_job_until_the_user_buys_again(client, cluster, provider, tmp_path):
    provider.create_faults = [502]
    failed = client.wait(client.jobs.submit(paid_work(client, tmp_path)).id)
    assert isinstance(failed.error, OutcomeUnknown) and "outcome unknown" in str(failed.error)
    assert failed.outcome.spent.dollars == failed.outcome.rounds[0].billed.dollars == pytest.approx(TWO_SECONDS)
    assert failed.outcome.video.digest == failed.job.work.video.digest
    assert failed.outcome.rounds[0].plan.prompt == provider.tasks[0].prompt
    with pytest.raises(NotConfigured, match="--buy-again"):
        client.jobs.resume(failed.job.id)
    assert len(provider.creates) == 1

    client.jobs.resume(failed.job.id, buy_again=True)
    resumed = client.wait(failed.job.id)
    assert resumed.satisfied and not resumed.error
    assert len(provider.creates) == 2 and resumed.outcome.spent.dollars == pytest.approx(2 * TWO_SECONDS)
    assert cluster["scorer"].calls("Score", failed.job.id).count("OK") == 2  # the given video, once, and the footage


def test_a_possible_charge_counts_against_the_budget(client, provider, tmp_path):
    provider.create_faults = ["drop"]
    failed = client.wait(client.jobs.submit(paid_work(client, tmp_path, budget_dollars=0.4)).id)
    with pytest.raises(BadInput, match=r"budget of \$0.40"):
        client.jobs.resume(failed.job.id, buy_again=True)
    assert len(provider.creates) == 1


def test_a_refused_order_costs_nothing_and_is_sent_again_on_resume(client, provider, tmp_path):
    provider.create_faults = [400]
    failed = client.wait(client.jobs.submit(paid_work(client, tmp_path)).id)
    assert failed.job.state == FAILED and not failed.job.purchases and failed.outcome.spent == Cost()
    client.jobs.resume(failed.job.id)
    assert client.wait(failed.job.id).outcome.spent.dollars == pytest.approx(TWO_SECONDS)


def test_footage_that_could_not_be_fetched_counts_as_spent_and_is_fetched_on_resume(client, provider, tmp_path):
    provider.file_faults = [503] * 100
    failed = client.wait(client.jobs.submit(paid_work(client, tmp_path)).id)
    assert f"neuse jobs resume {failed.job.id}" in str(failed.error)
    assert failed.outcome.spent.dollars == pytest.approx(TWO_SECONDS)
    provider.file_faults = []
    client.jobs.resume(failed.job.id)
    resumed = client.wait(failed.job.id)
    assert resumed.satisfied and len(provider.creates) == 1 and resumed.outcome.spent == failed.outcome.spent


def test_a_throttled_job_waits_and_buys_once(client, provider, tmp_path):
    provider.create_faults = [429] * 7  # more than the generator sits out by itself
    result = client.wait(client.jobs.submit(paid_work(client, tmp_path)).id)
    assert result.satisfied and len(provider.tasks) == len(result.job.purchases) == 1


def test_a_failed_job_delivers_its_best_video_and_its_paid_footage(client, provider, tmp_path):
    provider.endings = ["done", "unsafe"]
    repair = RepairOptions(generator="runway", policy="step-by-step", segment_seconds=2)
    result = client.wait(client.jobs.submit(client.work(None, spec=RED_THEN_BLUE, repair=repair)).id)
    assert result.job.state == FAILED and result.outcome.spent.dollars == pytest.approx(2 * TWO_SECONDS)
    assert colours_of(client, result.outcome.video.digest, tmp_path) == ["red"]
    [segment] = client.jobs.download_segments(result.job, tmp_path / "paid")
    assert segment.read_bytes() == provider.tasks[0].video()


def test_cancel_reaches_the_provider_and_resume_buys_anew(client, provider, tmp_path):
    provider.finishing.clear()
    provider.held = "queued"
    job_id = client.jobs.submit(paid_work(client, tmp_path)).id
    assert watch_until(client, job_id, accepted).outcome.spent.dollars == pytest.approx(TWO_SECONDS)
    job = client.jobs.cancel(job_id)
    assert job.state == CANCELLED and provider.cancels == provider.tasks
    assert job.outcome.spent.dollars == 0 and job.outcome.video.digest == job.work.video.digest
    provider.finishing.set()
    client.jobs.resume(job_id)
    assert client.wait(job_id).satisfied and len(provider.creates) == 2


def test_a_cancel_during_the_create_call_still_stops_the_task(client, provider, tmp_path):
    provider.answering.clear()
    provider.finishing.clear()
    job_id = client.jobs.submit(paid_work(client, tmp_path)).id
    wait_for(lambda: provider.tasks)
    with ThreadPoolExecutor() as threads:
        threads.submit(client.jobs.cancel, job_id)
        watch_until(client, job_id, lambda job: job.progress.stage == "Cancelling")
        provider.answering.set()
    result = client.wait(job_id)
    assert result.job.state == CANCELLED and provider.cancels == provider.tasks
    assert result.outcome.spent.dollars == pytest.approx(TWO_SECONDS)


def test_footage_that_arrives_after_a_cancel_is_kept_and_used_on_resume(client, cluster, provider, tmp_path):
    provider.finishing.clear()
    provider.held = "nearly done"
    job_id = client.jobs.submit(paid_work(client, tmp_path)).id
    watch_until(client, job_id, accepted)
    with ThreadPoolExecutor() as threads:
        threads.submit(client.jobs.cancel, job_id)
        watch_until(client, job_id, lambda job: job.progress.stage.startswith("Too late"))
        provider.finishing.set()
    result = client.wait(job_id)
    assert result.job.state == CANCELLED and result.outcome.spent.dollars == pytest.approx(TWO_SECONDS)
    assert colours_of(client, result.outcome.rounds[0].footage.digest, tmp_path)[-1] == "blue"
    client.jobs.resume(job_id)
    assert client.wait(job_id).satisfied and len(provider.creates) == 1


def test_unscored_first_footage_is_still_delivered(client, cluster, provider, tmp_path):
    provider.finishing.clear()
    work = client.work(None, spec=RED_THEN_BLUE, repair=RepairOptions(generator="runway", segment_seconds=2))
    job_id = watch_until(client, client.jobs.submit(work).id, accepted).id
    cluster["scorer"].kill()
    provider.finishing.set()
    watch_until(client, job_id, waiting)
    job = client.jobs.cancel(job_id)
    assert job.state == CANCELLED and colours_of(client, job.outcome.video.digest, tmp_path) == ["red", "blue"]


ENDINGS = {
    "footage": (messages.PURCHASE_STATE_ENDED, TaskResult(footage=Clip(digest="a"), billed=Cost(dollars=2)), 2),
    "free failure": (messages.PURCHASE_STATE_ENDED, TaskResult(failure=TaskFailure(message="No.")), 0),
    "unknown": (messages.PURCHASE_STATE_UNKNOWN, None, 3),
    "open": (messages.PURCHASE_STATE_ACCEPTED, None, 3),
}


@given(st.lists(st.sampled_from(list(ENDINGS)), max_size=8))
def test_the_rounds_add_up_to_the_bill_however_often_a_job_ends(endings):
    job, number, owed = messages.Job(), 0, 0
    for ending in endings:
        state, result, dollars = ENDINGS[ending]
        job.purchases.add(number=number, price=Cost(dollars=3), state=state, result=result)
        owed += dollars
        for _ in range(2):
            ledger.account(job)
        assert job.outcome.spent.dollars == sum(done.billed.dollars for done in job.outcome.rounds) == owed
        assert all(done.HasField("footage") != bool(done.failure) for done in job.outcome.rounds)
        ledger.reopen(job, buy_again=True)
        assert job.purchases[-1].abandoned == (ending in ("free failure", "unknown"))
        number += not job.purchases[-1].abandoned
