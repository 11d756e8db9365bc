"""Kills, restarts, a full disk, and processes that get in each other's way."""

import errno
import json
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import faults
from neuse.errors import OutcomeUnknown, Overloaded
from neuse_client.client import Client
from tests.orchestrator.jobs.helpers import CANCELLED, RED_THEN_BLUE, accepted, paid_work, video, waiting, watch_until
from tests.support.cluster import SERVICES, Node, doubles_env
from tests.support.hosting import free_address, run_neuse
from tests.support.providers.base import wait_for


def assert_sound(counts):
    assert 0 < counts["satisfied"] + counts["outcome_unknown"] == counts["jobs"]
    for fault in ("other_failures", "duplicate_jobs", "runs_abandoned", "bought_twice", "spend_understated"):
        assert counts[fault] == 0, counts


def test_jobs_survive_a_kill_of_each_service(tmp_path):
    assert_sound(faults.kill_services(tmp_path, SERVICES[::-1], random.Random(1)))


def test_jobs_survive_a_kill_of_the_daemon(tmp_path):
    assert_sound(faults.kill_daemon(tmp_path, 1, random.Random(1)))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_an_orchestrator_lost_inside_the_create_call_awaits_the_order(client, cluster, provider, tmp_path, how):
    provider.answering.clear()
    job_id = client.jobs.submit(paid_work(client, tmp_path)).id
    wait_for(lambda: provider.tasks)
    cluster["orchestrator"].kill(how)
    provider.answering.set()
    cluster.revive()
    assert client.wait(job_id).satisfied and len(provider.creates) == 1
    assert cluster["scorer"].calls("Score", job_id).count("OK") == 2  # the given video, once, and the footage


def test_a_generator_lost_inside_the_create_call_does_not_buy_again(client, cluster, provider, tmp_path):
    provider.answering.clear()
    job_id = client.jobs.submit(paid_work(client, tmp_path)).id
    wait_for(lambda: provider.tasks)
    cluster["generator"].kill()
    cluster.revive()
    assert isinstance(client.wait(job_id).error, OutcomeUnknown) and len(provider.creates) == 1


def test_a_second_process_on_one_home_is_refused(cluster):
    env = {"NEUSE_HOME": str(cluster["orchestrator"].home)}
    done = run_neuse("serve", "orchestrator", "--listen", free_address(), env=env)
    assert done.returncode == 2 and "Another neuse process runs the jobs" in done.stderr


def test_two_commands_at_the_same_moment_share_a_daemon_which_recovers_by_itself(provider, tmp_path):
    env = doubles_env() | provider.env | {"NEUSE_HOME": str(tmp_path / "home")}

    def neuse(*arguments):
        done = run_neuse(*arguments, "--json", env=env)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    provider.finishing.clear()
    fix = ["fix", video(tmp_path, "red"), "--spec", RED_THEN_BLUE, "-g", "runway", "--detach", "--new"]
    try:
        with ThreadPoolExecutor() as threads:
            ids = {reply["job"] for reply in threads.map(lambda _: neuse(*fix), range(2))}
        wait_for(lambda: sum(bool(task.polls) for task in provider.tasks) == 2)
        status = neuse("daemon", "status")
        assert status["busy"]
        os.kill(status["pid"], signal.SIGKILL)
        provider.finishing.set()
        neuse("daemon", "start")
        wait_for(lambda: len(provider.file_requests) >= 2)  # with no call about any job
        assert all(neuse("jobs", "watch", job_id)["satisfied"] for job_id in ids)
        assert len(ids) == len(provider.creates) == 2
    finally:
        neuse("daemon", "stop")


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with pytest.raises(OSError) as full, (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    assert full.value.errno == errno.ENOSPC


def test_a_full_disk_makes_a_job_wait_and_gc_still_works_from_cold(small_disk, provider, tmp_path):
    with Node(tmp_path / "all", env=provider.env | {"NEUSE_HOME": str(small_disk)}) as node:
        client = Client(node.start().ready().address)
        work = paid_work(client, tmp_path)
        client.wait(client.jobs.submit(work).id)
        provider.finishing.clear()
        job_id = client.jobs.submit(work).id
        watch_until(client, job_id, accepted)
        fill(small_disk)
        with pytest.raises(Overloaded, match="neuse gc"):
            client.media.upload(video(tmp_path, "green"))
        with pytest.raises(Overloaded, match="neuse gc"):
            client.jobs.submit(work)
        provider.finishing.set()
        assert "full" in watch_until(client, job_id, waiting).progress.stage
        assert client.jobs.collect_garbage(0, include_paid=True).removed_jobs == 1
        (small_disk / "filler").unlink()
        assert client.wait(job_id).satisfied and len(provider.creates) == 2

        node.kill(signal.SIGTERM)
        fill(small_disk)
        node.start().ready()
        assert client.jobs.get(job_id) and client.jobs.collect_garbage(0, include_paid=True).removed_blobs > 0


def test_a_disk_that_fills_at_any_step_loses_no_job(small_disk, provider, tmp_path):
    chance = random.Random(2)
    with Node(tmp_path / "all", env=provider.env | {"NEUSE_HOME": str(small_disk)}) as node:
        client = Client(node.start().ready().address)
        ids = []
        for _ in range(3):
            ids += [client.jobs.submit(paid_work(client, tmp_path, seed=len(ids) * 10 + n * 5)).id for n in range(2)]
            time.sleep(chance.uniform(0, 0.15))
            fill(small_disk)
            time.sleep(0.2)
            (small_disk / "filler").unlink()
        assert all(client.wait(job_id).satisfied for job_id in ids)
        assert len(provider.creates) == len(ids)


def test_cancel_reaches_the_scorer(cluster, tmp_path):
    slow = Node(tmp_path / "slow", "scorer", {"COLOURS_SECONDS_PER_FRAME": "600"})
    cluster["scorer"].kill()
    slow.address = cluster["scorer"].address
    with slow.start(), Client(cluster.address) as client:
        job_id = client.jobs.submit(paid_work(client, tmp_path)).id
        watch_until(client, job_id, lambda job: job.progress.total)  # only the scorer counts frames
        assert client.jobs.cancel(job_id).state == CANCELLED
        wait_for(lambda: "CANCELLED" in slow.calls("Score", job_id))
