"""What the provider bills is the judge here, not what the evaluation reports."""

import signal
import subprocess

import pytest

from neuse.errors import Unavailable
from neuse_client.jobs import JobsClient
from tests.client.evaluation.helpers import results, run_eval, write_suite
from tests.support.hosting import NEUSE
from tests.support.presenting import painted, then
from tests.support.providers.base import wait_for

RUNWAY = ["-g", "runway", "--seconds", "2"]  # 24 cents each


@pytest.fixture
def provider(runway):
    for books in (runway.tasks, runway.creates, runway.endings, runway.create_faults):
        books.clear()
    yield runway
    runway.finishing.set()


def reds(tmp_path, count):
    return write_suite(tmp_path / "suite.jsonl", *[{"prompt": "red", "spec": then("red")}] * count)


def test_one_budget_caps_parallel_jobs_and_later_runs(server, provider, tmp_path):
    command = [reds(tmp_path, 6), "-o", tmp_path / "out", *RUNWAY, "-j", "6"]
    summary = run_eval(server, *command, "--budget", "0.80usd")
    assert (len(provider.tasks), summary["failed"], summary["status"]) == (3, 3, 3)
    assert {failure["error"] for failure in summary["failures"]} == {"The suite's budget ran out."}

    assert run_eval(server, *command)["failed"] == 3  # leaving the budget out does not lift it
    assert run_eval(server, *command, "--budget", "8s")["failed"] == 2
    summary = run_eval(server, *command, "--budget", "100usd")
    assert (len(provider.tasks), summary["status"]) == (6, 0)
    assert summary["spent"] == pytest.approx({"dollars": 1.44, "seconds": 12})


def test_a_repair_that_the_budget_denies_still_counts_with_its_original(server, provider, tmp_path):
    painted(tmp_path / "a.mp4", "red")
    suite = write_suite(tmp_path / "suite.jsonl", {"spec": then("red", "blue"), "video": "a.mp4"})
    summary = run_eval(server, suite, "-o", tmp_path / "out", *RUNWAY, "--budget", "0.10usd")
    (line,) = results(tmp_path / "out")
    assert (line["failed"], line["after"], provider.tasks) == (True, line["before"], [])
    assert summary["mean_probability"] == line["before"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_without_paying_twice(server, provider, tmp_path, stop):
    command = [reds(tmp_path, 3), "-o", tmp_path / "out", *RUNWAY, "-j", "2", "--budget", "50usd"]
    provider.finishing.clear()
    words = [*NEUSE, "eval", *map(str, command), "--server", server]
    with subprocess.Popen(
        words, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_for(lambda: len(provider.tasks) == 2)
        process.send_signal(stop)
        said = process.communicate(timeout=60)[1]
    if stop == signal.SIGINT:
        assert (process.returncode, "same command again" in said, "Traceback" in said) == (130, True, False)
    provider.finishing.set()

    assert run_eval(server, *command)["status"] == 0
    assert len(provider.tasks) == 3


def test_a_submit_whose_answer_is_lost_is_not_bought_again(server, provider, tmp_path, monkeypatch):
    submit = JobsClient.submit

    def answer_lost(*arguments):
        submit(*arguments)
        raise Unavailable("The connection broke.")

    command = [reds(tmp_path, 2), "-o", tmp_path / "out", *RUNWAY, "-j", "1", "--budget", "0.30usd"]
    with monkeypatch.context() as patch:
        patch.setattr(JobsClient, "submit", answer_lost)
        assert run_eval(server, *command)["failed"] == 2
    assert run_eval(server, *command)["failed"] == 1
    assert len(provider.tasks) == 1


@pytest.mark.parametrize("fault", ["refused", "unknown"])
def test_a_job_that_failed_at_a_cost_is_listed_and_not_bought_again(server, provider, tmp_path, fault):
    provider.endings.append("unsafe") if fault == "refused" else provider.create_faults.append("drop")
    for _ in range(2):
        summary = run_eval(server, reds(tmp_path, 2), "-o", tmp_path / "out", *RUNWAY, "-j", "1")
        assert [failure["row"] for failure in summary["failures"]] == [1]
        assert (len(provider.tasks), summary["spent"]["dollars"]) == (2, pytest.approx(0.48))
