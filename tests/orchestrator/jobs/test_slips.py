"""Ordinary slips at the command line, on the local daemon. None may cost money or footage."""

import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest

from neuse.errors import NotConfigured, Reason
from neuse_client.client import JobFailed
from neuse_client.options import RepairOptions
from tests.orchestrator.jobs.helpers import RED_THEN_BLUE, TWO_SECONDS, accepted, video, watch_until
from tests.orchestrator.jobs.terminal import WITHOUT_KEY, terminal
from tests.support.hosting import NEUSE
from tests.support.providers.base import wait_for

CAP = ("--budget", "1usd")


@pytest.fixture(scope="module")
def _terminal(tmp_path_factory, _provider):
    with terminal(tmp_path_factory.mktemp("home"), _provider) as opened:
        yield opened


@pytest.fixture
def neuse(_terminal, provider):
    return _terminal


@pytest.fixture
def fresh(tmp_path, provider):
    """A terminal on a home that the test may ruin."""
    with terminal(tmp_path / "home", provider) as opened:
        yield opened


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.mp4"


@pytest.fixture
def fix(tmp_path, out):
    return ["fix", video(tmp_path, "red"), "--spec", RED_THEN_BLUE, "-g", "runway", "--seconds", 2, "-o", out]


def started(neuse, *command):
    """Return the id of a job whose order the provider has taken."""
    return watch_until(neuse.client, neuse(*command, "--detach", "--json").json["job"], accepted).id


def test_without_a_cap_the_most_is_shown_and_only_a_yes_buys(neuse, provider, fix, out):
    dry = neuse(*fix, "--dry-run", "--json").json
    assert (dry["plan"]["price"]["dollars"], dry["most"]["dollars"], dry["needs_budget"]) == (0.24, 0.72, True)
    for answer in (None, "n\n", ""):
        refused = neuse(*fix, answer=answer)
        assert (refused.status, refused.reason) == (2, Reason.NEEDS_BUDGET) and "$0.72" in refused.stderr
    assert not provider.creates and not out.exists()
    agreed = neuse(*fix, "--json", answer="y\n")
    job_id = agreed.stdout.rpartition('"job": "')[2][:10]
    assert agreed.status == 0 and f"Job {job_id}" in agreed.stderr
    assert neuse.client.jobs.get(job_id).work.repair.budget_dollars == 0.72


def test_the_api_refuses_paid_work_without_a_cap_unless_there_is_a_standing_one(neuse, provider, fix, out, monkeypatch):
    def repair():
        return neuse.client.fix(fix[1], spec=RED_THEN_BLUE, output=out, repair=RepairOptions(generator="runway"))

    with pytest.raises(NotConfigured) as raised:
        repair()
    assert raised.value.reason == Reason.NEEDS_BUDGET
    monkeypatch.setenv("NEUSE_BUDGET", "two dollars")
    with pytest.raises(NotConfigured, match="NEUSE_BUDGET is not valid"):
        repair()
    assert not provider.creates
    monkeypatch.setenv("NEUSE_BUDGET", "0.30usd")
    assert repair().job.work.repair.budget_dollars == 0.3


def test_a_video_that_needs_no_repair_needs_no_cap(neuse, provider, tmp_path, fix, out):
    fix[1] = video(tmp_path, "red blue")
    assert neuse(*fix).status == 0 and out.read_bytes() == fix[1].read_bytes() and not provider.creates


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (["--engine", "strom"], "no checker engine"),
        (["--spec", f'EVENTUALLY "the picture is {"very " * 120}red"'], "500"),
        (["--fps", "5000"], "sample"),
        (["--policy", "step-by-step", "--max-repairs", "0"], "needs 2 generations"),
        (["--policy", "step-by-step", "--budget", "0.3"], "needs 2 generations"),
        (["--paper", "-g", "instant", "--model", "text-only"], "cannot continue"),
        (["-o", "x" * 300 + ".mp4"], "too long"),
    ],
)
def test_what_would_fail_after_the_purchase_fails_before_it_and_in_a_dry_run(neuse, provider, fix, slip, words):
    for dry_run in ([], ["--dry-run"]):
        refused = neuse("generate", *fix[2:], *CAP, *slip, *dry_run)
        assert refused.status == 2 and words in refused.stderr
    assert not provider.creates


@pytest.mark.parametrize("setting", [{"NEUSE_SCORER": "colors"}, {"NEUSE_SCORER_PROFILE": "/no/such/profile.json"}])
def test_a_scorer_that_cannot_work_is_found_before_the_purchase(fresh, provider, fix, setting):
    assert fresh("generate", *fix[2:], *CAP, env=setting).status == 2 and not provider.creates


def test_a_doubtful_reading_is_bought_only_once_it_is_confirmed(neuse, provider, fix):
    command = ["generate", "The picture is red, then it is blue.", "--translator", "doubting", *fix[4:], *CAP]
    for answer in (None, "n\n"):
        refused = neuse(*command, answer=answer)
        assert refused.status == 2 and "may have misread" in refused.stderr and not provider.creates
    assert neuse(*command, answer="y\n").status == neuse(*command, "--yes").status == 0


def test_what_hosted_models_used_is_reported_once_across_a_resume(neuse, provider, fix):
    provider.create_faults = [400]
    job = neuse(*fix[:2], "Red, then blue.", "--translator", "doubting", *fix[4:], "--yes", "--json").json["job"]
    [usage] = neuse("jobs", "resume", job, "--json").json["usage"]
    assert (usage["purpose"], usage["requests"], usage["input_tokens"]) == ("translation", 2, 100)


@pytest.mark.parametrize("fault", [{"poll_faults": [404] * 3}, {"file_faults": ["not a video"] * 4}])
def test_a_plain_resume_looks_again_for_an_order_that_seemed_lost(neuse, provider, fix, fault):
    vars(provider).update(fault)
    failed = neuse(*fix, *CAP, "--json")
    assert failed.status == 3 and f"neuse jobs resume {failed.json['job']}" in failed.stderr
    resumed = neuse("jobs", "resume", failed.json["job"], "--json").json
    assert resumed["satisfied"] and resumed["spent"]["dollars"] == TWO_SECONDS and len(provider.creates) == 1


def test_an_order_that_stays_lost_can_be_given_up_within_a_raised_budget(neuse, provider, fix):
    provider.poll_faults = [404] * 6
    job = neuse(*fix, "--budget", "0.3", "--json").json["job"]
    assert neuse("jobs", "resume", job).status == 3
    assert neuse("jobs", "resume", job, "--buy-again").reason == Reason.OVER_BUDGET and len(provider.creates) == 1
    assert neuse("jobs", "resume", job, "--buy-again", *CAP, "--json").json["spent"]["dollars"] == 2 * TWO_SECONDS


@pytest.mark.parametrize(
    ("stop", "ends_meanwhile"), [(signal.SIGHUP, False), (signal.SIGHUP, True), (signal.SIGINT, False)]
)
def test_the_same_command_goes_on_with_the_job_that_it_left(neuse, provider, fix, out, caplog, stop, ends_meanwhile):
    provider.finishing.clear()
    provider.held = "nearly done"
    with subprocess.Popen([*NEUSE, *map(str, fix), *CAP], stderr=subprocess.PIPE, text=True) as command:
        job_id = next(line for line in command.stderr if line.startswith("Job ")).split()[1]
        watch_until(neuse.client, job_id, accepted)
        command.send_signal(stop)
        if stop == signal.SIGINT:
            watch_until(neuse.client, job_id, lambda job: job.progress.stage.startswith("Too late"))
            command.kill()
    if ends_meanwhile:
        provider.finishing.set()
        neuse.client.wait(job_id)
    assert neuse(*fix, *CAP, "--detach").stdout.strip() == job_id and job_id in caplog.text
    provider.finishing.set()
    assert neuse(*fix, "--json").json["job"] == job_id and out.exists() and len(provider.creates) == 1
    assert neuse(*fix, *CAP, "--json").json["job"] != job_id  # the user has seen the result, and asks for another


def test_another_output_or_new_is_another_sample(neuse, fix, tmp_path):
    variants = [[], ["-o", tmp_path / "b.mp4"], ["--new"]]
    jobs = {neuse(*fix, *CAP, *variant, "--detach").stdout.strip() for variant in variants}
    assert len(jobs) == 3 and all(neuse.client.wait(job).satisfied for job in jobs)


def test_a_run_that_fails_or_improves_nothing_replaces_no_file(neuse, provider, fix, tmp_path, out):
    report = tmp_path / "report.html"
    for path in (out, report):
        path.write_text("paid for")
    provider.create_faults = [400]
    failed = neuse(*fix, *CAP, "--report", report)
    assert failed.status == 2 and "Wrote    " + str(out) not in failed.stdout
    provider.paints = False
    futile = neuse(*fix, *CAP, "--json")
    assert (futile.status, futile.json["output"], len(provider.tasks)) == (1, None, 2)
    assert neuse("fix", video(tmp_path, "red blue"), *fix[2:]).status == 2
    blank = neuse("generate", *fix[2:], *CAP, "--json").json  # the same grey file each time
    assert (blank["output"], blank["generations"]) == (str(tmp_path / f"out.{blank['job']}.mp4"), 2)

    provider.paints, provider.endings = True, ["done", "unsafe"]
    repair = RepairOptions(generator="runway", policy="step-by-step", segment_seconds=2, budget_dollars=1)
    with pytest.raises(JobFailed) as raised:
        neuse.client.fix(None, spec=RED_THEN_BLUE, output=out, repair=repair)
    job_id = raised.value.result.job.id
    assert job_id in str(raised.value) and (tmp_path / f"out.{job_id}.mp4").read_bytes() == provider.tasks[4].video()
    assert out.read_text() == report.read_text() == "paid for"


def test_any_terminal_can_list_watch_and_cancel(neuse, provider, fix, out):
    provider.finishing.clear()
    job_id = started(neuse, *fix, *CAP)
    assert neuse("jobs", "list", "--json", env=WITHOUT_KEY).json["jobs"][0]["job"] == job_id
    assert neuse("jobs", "cancel", job_id, env=WITHOUT_KEY).status == 0 and provider.cancels == provider.tasks
    assert neuse("jobs", "watch", job_id, "-o", out, env=WITHOUT_KEY).status == 1 and out.exists()


def test_stopping_the_daemon_pauses_its_jobs_until_they_are_resumed_or_cancelled(neuse, provider, fix):
    provider.finishing.clear()
    resumed, cancelled = started(neuse, *fix, *CAP), started(neuse, *fix, *CAP, "--new")
    stopped = neuse("daemon", "stop").stdout
    assert resumed in stopped and cancelled in stopped

    without_key = neuse("jobs", "cancel", cancelled, env=WITHOUT_KEY)
    assert without_key.status == 3 and "still open" in without_key.stderr
    assert neuse("jobs", "cancel", cancelled).status == 0 and provider.cancels == provider.tasks[1:]

    provider.finishing.set()
    assert neuse("gc", "--older-than", "0", "--paid", "--yes").status == 0
    watched = neuse("jobs", "watch", resumed, "--json")
    assert (watched.status, watched.json["state"]) == (3, "paused")
    assert neuse("jobs", "resume", resumed).status == 0 and len(provider.creates) == 2


def test_paid_footage_stays_until_the_user_deletes_it(fresh, provider, fix, tmp_path):
    paid = fresh(*fix, *CAP, "--json").json
    tried = fresh("try", "runway", "--yes", "-o", tmp_path / "try.mp4", "--json").json["task"]
    free = fresh("fix", video(tmp_path, "red blue"), *fix[2:-1], tmp_path / "free.mp4", "--json").json["job"]
    fresh.age_store()
    assert fresh("gc", "--json", env={"NEUSE_RETENTION_DAYS": "1e-9"}).json["removed_jobs"] == 0
    kept = fresh("gc", "--older-than", "0").stdout
    assert "Removed 1 job" in kept and f"$0.24: {paid['job']}" in kept and "1 paid clip" in kept
    assert fresh("jobs", "show", free).status == 2
    assert fresh("jobs", "show", paid["job"], "--segments", tmp_path / "segments").status == 0
    assert fresh("try", "runway", "--task", tried, "-o", tmp_path / "again.mp4").status == 0

    refused = fresh("gc", "--older-than", "0", "--paid")
    assert refused.status == 2 and paid["job"] in refused.stderr
    fresh.age_store()
    assert fresh("gc", "--older-than", "0", "--paid", answer="y\n").status == 0
    assert not [path for path in (fresh.daemon.home / "store").rglob("*") if path.is_file()]


@pytest.mark.parametrize("kept_bytes", [0, 200])
def test_a_damaged_upload_is_replaced(neuse, tmp_path, kept_bytes):
    check = ["check", video(tmp_path, "red blue", 3), "--spec", RED_THEN_BLUE]
    stored = neuse.daemon.home / "store/v1/blobs" / neuse.client.media.upload(check[1])
    stored.write_bytes(stored.read_bytes()[:kept_bytes])
    assert neuse(*check).status == 0


def test_a_damaged_row_hides_no_other_job_and_a_damaged_database_is_named(fresh, fix):
    damaged, whole = (fresh(*fix, *CAP, "--json").json["job"] for _ in range(2))
    fresh.daemon.stop()
    file = fresh.daemon.home / "jobs.sqlite"
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE neuse_jobs SET job = x'ffff' WHERE id = ?", [damaged])
    assert fresh("gc", "--older-than", "0").status == 0
    listed = {job["job"]: job["error"] for job in fresh("jobs", "list", "--json").json["jobs"]}
    assert listed[whole] is None and "damaged" in listed[damaged]
    fresh.daemon.stop()
    file.write_bytes(b"not a database" * 500)
    failed = fresh("jobs", "list")
    assert failed.status == 2 and f"{file} is damaged" in failed.stderr


@pytest.mark.parametrize("name", ["home", "a long name " * 10], ids=["socket in the home", "socket elsewhere"])
def test_deleting_the_home_under_a_daemon_does_not_hinder_the_next(provider, tmp_path, fix, name):
    with terminal(tmp_path / name, provider) as neuse:
        old = psutil.Process(neuse.daemon.start().pid)
        shutil.rmtree(neuse.daemon.home)
        assert neuse(*fix, *CAP).status == 0
        wait_for(lambda: not old.is_running() or old.status() == psutil.STATUS_ZOMBIE)
        assert neuse.daemon.status().pid != old.pid
