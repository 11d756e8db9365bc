"""What the provider bills is the judge here, not what the evaluation reports."""

import os
import signal
import subprocess

import pytest

from neuse.errors import BadInput, Reason, Unavailable
from neuse.v1.orchestrator_pb2 import JOB_STATE_FAILED
from neuse_client.client import Client
from neuse_client.evaluation.analysis import Analysis
from neuse_client.evaluation.folder import Evaluation
from neuse_client.jobs import JobsClient
from neuse_client.results import JobResult
from tests.client.evaluation.helpers import results, run_eval, write_suite
from tests.support.hosting import NEUSE
from tests.support.presenting import painted, then
from tests.support.providers.base import wait_for

RUNWAY = ["-g", "runway", "--seconds", "2"]  # 24 cents each
RED = {"prompt": "red", "spec": then("red")}


@pytest.fixture
def provider(runway):
    runway.reset()
    yield runway
    runway.reset()


def reds(tmp_path, count):
    return write_suite(tmp_path / "suite.jsonl", *[RED] * count)


def interrupted(server, provider, command, stop=signal.SIGINT):
    """Stop `neuse eval` while two orders are under way, and let them finish. Return its status and its stderr."""
    provider.finishing.clear()
    words = [*NEUSE, "eval", *map(str, command), "--server", server]
    with subprocess.Popen(
        words, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_for(lambda: len(provider.tasks) == 2 or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        wait_for(lambda: Analysis(Evaluation(command[2])).spent["dollars"] == pytest.approx(0.48))
        process.send_signal(stop)
        said = process.communicate(timeout=60)[1]
    provider.finishing.set()
    return process.returncode, said


def collect_garbage(client, **choices):
    for job in client.jobs.list():
        client.wait(job.id)
    client.jobs.collect_garbage(0, **choices)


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
def test_an_interrupted_run_resumes_without_paying_twice(server, client, provider, tmp_path, stop):
    command = [reds(tmp_path, 3), "-o", tmp_path / "out", *RUNWAY, "-j", "2", "--budget", "50usd"]
    status, said = interrupted(server, provider, command, stop)
    if stop == signal.SIGINT:
        assert (status, "Spent so far: $0.48" in said, "Traceback" in said) == (130, True, False)
    collect_garbage(client)

    summary = run_eval(server, *command)
    assert (summary["status"], len(provider.tasks), summary["spent"]["dollars"]) == (0, 3, pytest.approx(0.72))


def test_paid_jobs_that_were_removed_on_purpose_still_count(server, client, provider, tmp_path):
    command = [reds(tmp_path, 3), "-o", tmp_path / "out", *RUNWAY, "-j", "2", "--budget", "50usd"]
    interrupted(server, provider, command)
    collect_garbage(client, include_paid=True)

    for failed, tasks in [(2, 3), (0, 5)]:  # the first run tells of the loss, and the second buys again
        summary = run_eval(server, *command)
        assert (summary["failed"], len(provider.tasks)) == (failed, tasks)
        assert summary["spent"]["dollars"] == pytest.approx(0.24 * tasks)
        assert summary["possibly_spent"]["dollars"] == pytest.approx(0)


def test_a_submit_whose_answer_is_lost_is_not_bought_again(server, provider, tmp_path, monkeypatch):
    submit, preview = JobsClient.submit, Client.preview

    def answer_lost(*arguments):
        submit(*arguments)
        raise Unavailable("The connection broke.")

    def read_otherwise(client, work):
        result = preview(client, work)
        result.translation.spec = f"({result.translation.spec})"
        return result

    command = [reds(tmp_path, 2), "-o", tmp_path / "out", *RUNWAY, "-j", "1", "--budget", "0.30usd"]
    with monkeypatch.context() as patch:
        patch.setattr(Client, "preview", read_otherwise)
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


def test_with_no_cap_and_no_terminal_nothing_is_bought(server, provider, tmp_path, monkeypatch):
    monkeypatch.delenv("NEUSE_BUDGET", raising=False)
    command = [reds(tmp_path, 2), "-o", tmp_path / "out", *RUNWAY]
    outlook = run_eval(server, *command, "--dry-run")
    assert (outlook["first_price"]["dollars"], outlook["needs_budget"]) == (pytest.approx(0.24), True)
    assert outlook["most"] == pytest.approx({"dollars": 2 * 4 * 0.24, "seconds": 16})
    with pytest.raises(BadInput, match=r"up to \$1\.92") as refusal:
        run_eval(server, *command)
    assert (refusal.value.reason, provider.creates, (tmp_path / "out").exists()) == (Reason.NEEDS_BUDGET, [], False)

    monkeypatch.setenv("NEUSE_BUDGET", "0.30usd")  # for the suite, not for each job
    assert (run_eval(server, *command)["failed"], len(provider.tasks)) == (1, 1)


@pytest.mark.parametrize(("answer", "tasks"), [("n", 0), ("y", 4)])
def test_a_terminal_is_asked_and_the_most_is_never_passed(server, provider, tmp_path, answer, tasks):
    provider.paints = False  # so that every allowed repair is bought
    words = ["eval", reds(tmp_path, 2), "-o", tmp_path / "out", *RUNWAY, "--max-repairs", "1", "--server", server]
    keyboard, terminal = os.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    env = os.environ | {"NEUSE_BUDGET": ""}
    done = subprocess.run([*NEUSE, *map(str, words)], stdin=terminal, capture_output=True, text=True, env=env)
    os.close(keyboard)
    os.close(terminal)
    assert "Spend up to $0.96" in done.stderr
    assert (done.returncode, len(provider.tasks)) == (1 if tasks else 2, tasks)


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
@pytest.mark.parametrize(
    ("last_row", "options", "message"),
    [
        ({}, ["--engine", "strom"], "line 1 and 2 more: .*strom"),
        ({"spec": then("red" * 200)}, [], "line 3: "),
        ({"spec": then("red", "blue", "green", "red")}, ["--policy", "step-by-step"], "line 3: .*--max-repairs 4"),
        ({"image": "suite.jsonl"}, [], "line 3: "),
    ],
)
def test_a_fault_in_any_row_is_found_before_the_first_purchase(
    server, provider, tmp_path, last_row, options, message, dry_run
):
    suite = write_suite(tmp_path / "suite.jsonl", RED, RED, RED | last_row)
    with pytest.raises(BadInput, match=message):
        run_eval(server, suite, "-o", tmp_path / "out", *RUNWAY, *options, *dry_run)
    assert (provider.creates, (tmp_path / "out").exists()) == ([], False)


def test_a_doubtful_reading_is_bought_only_when_confirmed(server, provider, tmp_path):
    suite = write_suite(tmp_path / "suite.jsonl", RED, {"prompt": "red, blue"})
    command = [suite, "-o", tmp_path / "out", *RUNWAY, "--budget", "5usd", "--translator", "doubting"]
    assert [entry["row"] for entry in run_eval(server, *command, "--dry-run")["doubtful"]] == [2]
    with pytest.raises(BadInput) as refusal:
        run_eval(server, *command)
    assert (refusal.value.reason, provider.creates) == (Reason.UNCONFIRMED, [])

    summary = run_eval(server, *command, "--yes")
    assert (summary["status"], len(provider.tasks)) == (0, 2)
    assert [(used["purpose"], used["model"]) for used in summary["usage"]] == [("translation", "doubting")]
    assert results(tmp_path / "out")[1]["warnings"][0] == "It is a guess."


@pytest.mark.parametrize(("parallel", "most_orders"), [(1, 2), (4, 4)])
def test_a_provider_that_keeps_failing_stops_the_suite(server, provider, tmp_path, parallel, most_orders):
    provider.create_faults += [500] * 10
    command = [reds(tmp_path, 10), "-o", tmp_path / "out", *RUNWAY, "-j", parallel]
    summary = run_eval(server, *command)
    lost = len(provider.tasks)
    assert (summary["status"], "2 failures in a row" in summary["stop_reason"]) == (3, True)
    assert 2 <= lost <= most_orders

    provider.create_faults.clear()
    summary = run_eval(server, *command)
    assert (summary["failed"], summary["stop_reason"], len(provider.tasks)) == (lost, None, 10)
    assert summary["spent"]["dollars"] == pytest.approx(2.40)


def test_a_refused_prompt_can_be_corrected_and_its_cost_still_counts(server, provider, tmp_path):
    provider.endings.append("unsafe")
    command = [reds(tmp_path, 2), "-o", tmp_path / "out", *RUNWAY, "-j", "1"]
    assert run_eval(server, *command)["failed"] == 1
    write_suite(tmp_path / "suite.jsonl", RED | {"prompt": "a gentle red"}, RED)
    summary = run_eval(server, *command, "--engine", "fast")
    assert (summary["status"], len(provider.tasks), summary["spent"]["dollars"]) == (0, 3, pytest.approx(0.72))
    assert [line["original_dollars"] for line in results(tmp_path / "out")] == pytest.approx([0.48, 0.24])


def test_any_setting_can_be_corrected_while_there_is_no_video(server, provider, tmp_path):
    command = [reds(tmp_path, 1), "-o", tmp_path / "out", "-g", "runway"]
    assert run_eval(server, *command, "--model", "veo3.1", "--policy", "paper", "--budget", "1usd")["failed"] == 1
    assert [*run_eval(server, *command, "--seconds", "2")["sets"]] == ["original", "planned"]
    assert [task.seconds for task in provider.tasks] == [2]


def test_a_policy_that_the_budget_starved_is_compared_only_on_the_rows_that_it_ran(server, tmp_path):
    painted(tmp_path / "a.mp4", "red")
    suite = write_suite(
        tmp_path / "s.jsonl", *[{"prompt": "red blue", "spec": then("red", "blue"), "video": "a.mp4"}] * 4
    )
    command = [suite, "-o", tmp_path / "out", "-g", "instant", "--seconds", "2", "--policy", "planned", "-j", "1"]
    run_eval(server, *command, "--budget", "0.40usd")
    sets = run_eval(server, *command, "--policy", "best-of-n")["sets"]
    assert (sets["planned"]["probability"]["count"], sets["best-of-n"]["probability"]["count"]) == (4, 0)

    sets = run_eval(server, *command, "--policy", "best-of-n", "--budget", "0.60usd")["sets"]
    assert [(each["passed"]["count"], each["passed"]["mean"]) for each in sets.values()] == [(2, 0), (2, 1), (2, 1)]
    assert (sets["planned"]["answers"]["pass"], sets["best-of-n"]["answers"]["pass"]) == (4, 2)
    difference = Analysis(Evaluation(tmp_path / "out")).against_best("best-of-n")
    assert (difference.count, difference.mean) == (2, pytest.approx(0, abs=0.05))


def test_footage_whose_job_could_not_check_it_is_checked_and_not_bought_again(server, provider, tmp_path, monkeypatch):
    """As version 0.1.0 left a suite with a mistyped engine: the jobs bought their clips, and then failed."""
    wait = Client.wait

    def failing(client, job_id, **choices):
        job = wait(client, job_id, **choices).job
        job.state, job.error.code, job.error.message = JOB_STATE_FAILED, 3, "There is no such engine."
        job.outcome.ClearField("after")
        return JobResult(job)

    monkeypatch.setattr(Client, "wait", failing)
    summary = run_eval(server, reds(tmp_path, 2), "-o", tmp_path / "out", *RUNWAY)
    assert (summary["status"], len(provider.tasks), summary["spent"]["dollars"]) == (0, 2, pytest.approx(0.48))
