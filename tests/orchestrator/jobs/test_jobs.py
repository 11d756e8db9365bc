"""Jobs against the four services as separate processes, each with a store of its own."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from neuse.errors import BadInput, NotFound, Unavailable
from neuse_client.options import RepairOptions
from tests.orchestrator.jobs.helpers import (
    CANCELLED,
    DONE,
    QUEUED,
    RED_THEN_BLUE,
    accepted,
    colours_of,
    paid_work,
    video,
    waiting,
    watch_until,
)
from tests.support.hosting import run_neuse
from tests.support.providers.base import KEY


def test_a_take_repairs_a_video_and_every_service_logs_the_job(client, cluster, tmp_path):
    repair = RepairOptions(takes=[video(tmp_path, "blue")], allow_cuts=True)
    result = client.fix(video(tmp_path, "red"), spec=RED_THEN_BLUE, repair=repair, output=tmp_path / "out.mp4")
    assert result.satisfied and result.job.state == DONE
    assert colours_of(client, result.outcome.video.digest, tmp_path) == ["red", "blue"]
    assert all(f'"job_id": "{result.job.id}"' in node.log for node in cluster.values())


def test_a_video_that_needs_no_repair_comes_back_byte_for_byte(client, provider, tmp_path):
    given, output = video(tmp_path, "red blue"), tmp_path / "out.mp4"
    client.fix(given, spec=RED_THEN_BLUE, repair=RepairOptions(generator="runway"), output=output)
    assert output.read_bytes() == given.read_bytes()
    assert not provider.creates


def test_calls_for_the_other_services_are_relayed_with_their_media(client, tmp_path):
    client.editor.splice([(video(tmp_path, "blue", 3), 0, 1), (video(tmp_path, "red", 3), 0, 1)], tmp_path / "out.mp4")
    red = client.scorer.score(tmp_path / "out.mp4", ["the picture is red"], fps=1).tracks[0].confidences
    assert [confidence > 0.5 for confidence in red] == [False, True]


def test_a_request_id_makes_one_job_however_many_send_it(client, provider, tmp_path):
    work = paid_work(client, tmp_path)
    with ThreadPoolExecutor(6) as threads:
        [job_id] = set(threads.map(lambda _: client.jobs.submit(work, "once").id, range(6)))
    assert client.wait(job_id).satisfied
    assert client.jobs.submit(work, "once").state == DONE
    assert len(provider.creates) == 1
    with pytest.raises(BadInput, match=job_id):
        client.jobs.submit(paid_work(client, tmp_path, seed=1), "once")


def test_work_that_is_wrong_on_its_face_makes_no_job(client, tmp_path):
    before = [job.id for job in client.jobs.list()]
    misspelt, lost = paid_work(client, tmp_path), paid_work(client, tmp_path)
    misspelt.goal.spec, lost.video.digest = '"a" THEN', "0" * 64
    for work, error in [(misspelt, BadInput), (lost, NotFound), (paid_work(client, tmp_path, model="x"), BadInput)]:
        with pytest.raises(error):
            client.jobs.submit(work)
    assert [job.id for job in client.jobs.list()] == before


def test_jobs_are_listed_in_pages_and_found_by_prefix(client, tmp_path):
    work = client.work(video(tmp_path, "red blue"), spec=RED_THEN_BLUE, repair=RepairOptions(generator="instant"))
    ids = [client.jobs.submit(work).id for _ in range(17)]
    assert all(client.wait(job_id).satisfied for job_id in ids)
    listed = list(client.jobs.list(page_size=5))
    assert [job.id for job in listed[:17]] == ids[::-1]
    assert listed[0].outcome.after.verdict.satisfied and not listed[0].outcome.after.scores.times
    assert client.jobs.get(ids[0][:8]).id == ids[0]
    with pytest.raises(BadInput, match="Several"):  # 17 ids cannot all start with different hex digits
        for job_id in ids:
            client.jobs.get(job_id[0])
    for unknown in ("", "%", "z", ids[0] + "0"):
        with pytest.raises(NotFound):
            client.jobs.get(unknown)


def test_a_job_beyond_the_limit_waits_in_the_queue_where_it_can_be_cancelled(client, provider, tmp_path):
    provider.finishing.clear()
    running = [client.jobs.submit(paid_work(client, tmp_path)).id for _ in range(2)]
    for job_id in running:
        watch_until(client, job_id, accepted)
    queued = client.jobs.submit(paid_work(client, tmp_path))
    assert client.jobs.get(queued.id).state == QUEUED
    assert client.jobs.cancel(queued.id).state == CANCELLED
    provider.finishing.set()
    assert all(client.wait(job_id).satisfied for job_id in running)
    assert len(provider.creates) == 2
    client.jobs.resume(queued.id)
    assert client.wait(queued.id).satisfied
    assert len(provider.creates) == 3


def test_a_job_waits_for_services_that_are_down_while_a_check_does_not(client, cluster, tmp_path):
    work = paid_work(client, tmp_path)
    for name in ("scorer", "checker", "generator"):
        cluster[name].kill()
    with pytest.raises(Unavailable, match="checker"):
        client.check(video(tmp_path, "red"), spec=RED_THEN_BLUE)
    assert client.info().scorer_model == ""
    stays, goes = client.jobs.submit(work).id, client.jobs.submit(work).id
    assert cluster["checker"].address in watch_until(client, stays, waiting).progress.stage
    assert client.jobs.cancel(goes).state == CANCELLED
    cluster.revive()
    assert client.wait(stays).satisfied


def test_a_job_is_stored_without_pickle_or_keys(client, cluster, provider, tmp_path):
    provider.endings = ["broken"]  # this failure quotes the key
    assert client.wait(client.jobs.submit(paid_work(client, tmp_path)).id).outcome.rounds[0].failure
    home = cluster["orchestrator"].home
    assert not [path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    with closing(sqlite3.connect(home / "jobs.sqlite")) as database:
        for table in ("workflow_status", "operation_outputs"):
            assert database.execute(f"SELECT DISTINCT serialization FROM {table}").fetchall() == [("portable_json",)]


def test_gc_removes_ended_jobs_and_spares_what_a_running_one_or_an_upload_needs(client, provider, tmp_path):
    ended = client.wait(client.jobs.submit(paid_work(client, tmp_path), "reusable").id)
    provider.finishing.clear()
    running = client.jobs.submit(paid_work(client, tmp_path))
    watch_until(client, running.id, accepted)
    upload = client.media.upload(video(tmp_path, "green", 3))
    assert client.jobs.collect_garbage().removed_jobs == 0

    assert ended.job.id in client.jobs.collect_garbage(0).paid_jobs
    would = client.jobs.collect_garbage(0, dry_run=True, include_paid=True)
    assert client.media.probe(ended.outcome.video.digest) and client.jobs.get(ended.job.id)
    assert client.jobs.collect_garbage(0, include_paid=True).removed_jobs == would.removed_jobs > 0
    assert [job.id for job in client.jobs.list()] == [running.id]
    with pytest.raises(NotFound):
        client.media.probe(ended.outcome.video.digest)
    assert client.media.probe(upload).duration_seconds == 3
    provider.finishing.set()
    assert colours_of(client, client.wait(running.id).outcome.video.digest, tmp_path) == ["red", "blue"]
    assert client.wait(client.jobs.submit(paid_work(client, tmp_path), "reusable").id).job.id != ended.job.id


def test_the_commands(client, cluster, provider, tmp_path):
    def neuse(*arguments, status=0):
        done = run_neuse("--server", cluster.address, *arguments, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr

    provider.create_faults = [500]
    job_id = client.jobs.submit(paid_work(client, tmp_path)).id
    assert f"neuse jobs resume {job_id} --buy-again" in neuse("jobs", "watch", job_id[:6], status=3)
    assert "--buy-again" in neuse("jobs", "resume", job_id, status=2)
    assert "also an input" in neuse("jobs", "resume", job_id, "--buy-again", "-o", "red-2.mp4", status=2)
    assert neuse("jobs", "resume", job_id, "--buy-again", "-o", "out.mp4", "--json")["satisfied"]
    shown = neuse("jobs", "show", job_id, "--segments", "paid", "-o", "again.mp4", "--json")
    assert shown["segments"] == [f"paid/{job_id}-generation-1.mp4"] and (tmp_path / shown["segments"][0]).exists()
    assert (tmp_path / "again.mp4").read_bytes() == (tmp_path / "out.mp4").read_bytes()
    assert neuse("jobs", "list", "-n", "1", "--json")["jobs"][0]["job"] == job_id
    assert "satisfied" in neuse("jobs", "list").splitlines()[0]
    assert "(done)" in neuse("jobs", "cancel", job_id)
    assert neuse("gc", "--older-than", "1d", "--json")["removed_jobs"] == 0
