"""Two orchestrators and two scorers on a real PostgreSQL and a real S3 server."""

import signal
from contextlib import ExitStack

import pytest

from neuse.errors import Unavailable
from neuse_client.client import Client
from tests.orchestrator.jobs.helpers import CANCELLED, accepted, colours_of, paid_work, watch_until
from tests.support.cluster import Node, revive
from tests.support.hosting import free_address, run_neuse
from tests.support.providers.base import wait_for

pytestmark = pytest.mark.servers


def both(first, second):
    return f"ipv4:{first.address},{second.address}"


def logged(node, event):
    """Return the ids of the jobs about which a process logged an event."""
    return [line.get("job_id") for line in node.events(event)]


@pytest.fixture(scope="module")
def _nodes(tmp_path_factory, postgresql, seaweedfs, _provider):
    folder, env = tmp_path_factory.mktemp("replicas"), seaweedfs.new_store() | _provider.env
    names = ["orchestrator 1", "orchestrator 2", "scorer 1", "scorer 2", "checker", "generator"]
    nodes = {name: Node(folder / name, name.split()[0], env) for name in names}
    database = postgresql.new_database()
    for name in names[:2]:
        nodes[name].env = env | {
            "NEUSE_DATABASE_URL": database,
            "NEUSE_SCORER_ADDRESS": both(nodes["scorer 1"], nodes["scorer 2"]),
            "NEUSE_CHECKER_ADDRESS": nodes["checker"].address,
            "NEUSE_GENERATOR_ADDRESS": nodes["generator"].address,
            "NEUSE_MAX_RUNNING_JOBS": "2",
            "NEUSE_TAKEOVER_SECONDS": "3",
        }
    with ExitStack() as stack:
        yield {name: stack.enter_context(node) for name, node in nodes.items()}


@pytest.fixture
def nodes(_nodes, provider):
    revive(_nodes.values())
    return _nodes


@pytest.fixture
def clients(nodes):
    with Client(nodes["orchestrator 1"].address) as first, Client(nodes["orchestrator 2"].address) as second:
        yield first, second


def submit_four(client, provider, tmp_path):
    """Fill both orchestrators with jobs that await their footage."""
    provider.finishing.clear()
    ids = [client.jobs.submit(paid_work(client, tmp_path, seed=10 * number)).id for number in range(4)]
    for job_id in ids:
        watch_until(client, job_id, accepted)
    return ids


def test_replicas_share_the_work_and_answer_for_each_other(nodes, clients, provider, tmp_path):
    ids = submit_four(clients[0], provider, tmp_path)
    started = [set(logged(nodes[f"orchestrator {n}"], "job started")) & set(ids) for n in (1, 2)]
    assert len(started[0]) == len(started[1]) == 2
    theirs = started[1].pop()
    watch_until(clients[0], theirs, lambda job: "runway" in job.progress.stage.lower())
    assert clients[0].jobs.cancel(theirs).state == CANCELLED and len(provider.cancels) == 1
    provider.finishing.set()
    clients[1].jobs.resume(theirs)
    for client in clients:
        results = [client.wait(job_id) for job_id in ids]
        assert all(result.satisfied for result in results)
        assert colours_of(client, results[0].outcome.video.digest, tmp_path) == ["red", "blue"]
    assert all(any(nodes[f"scorer {n}"].calls("Score", job_id) for job_id in ids) for n in (1, 2))
    assert len(provider.creates) == 5


def test_jobs_are_let_go_while_the_database_is_down_and_finish_after(nodes, clients, postgresql, provider, tmp_path):
    ids = submit_four(clients[0], provider, tmp_path)
    postgresql.stop()
    try:
        provider.finishing.set()
        with pytest.raises(Unavailable, match="job database"):
            clients[0].jobs.get(ids[0])
        wait_for(lambda: set(logged(nodes["orchestrator 1"], "letting go of a job")) & set(ids))
    finally:
        postgresql.start()
    assert all(clients[1].wait(job_id).satisfied for job_id in ids) and len(provider.creates) == 4


def test_a_frozen_replica_loses_its_jobs_and_changes_nothing_when_it_thaws(nodes, clients, provider, tmp_path):
    frozen, other = nodes["orchestrator 1"], nodes["orchestrator 2"]
    ids = submit_four(clients[1], provider, tmp_path)
    frozen.process.send_signal(signal.SIGSTOP)
    try:
        provider.finishing.set()
        ended = [clients[1].wait(job_id).job for job_id in ids]
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    fresh = clients[0].jobs.submit(paid_work(clients[0], tmp_path))
    assert clients[0].wait(fresh.id).satisfied
    assert [clients[0].jobs.get(job_id) for job_id in ids] == ended
    assert set(ids) <= set(logged(other, "job ended")) and not set(ids) & set(logged(frozen, "job ended"))
    assert len(provider.creates) == 5


def test_one_orchestrator_and_one_scorer_are_lost_for_good(nodes, provider, tmp_path):
    with Client(both(nodes["orchestrator 1"], nodes["orchestrator 2"])) as client:
        ids = submit_four(client, provider, tmp_path)
        nodes["orchestrator 1"].kill()
        nodes["scorer 1"].kill()
        provider.finishing.set()
        results = [client.wait(job_id) for job_id in ids]
        assert all(result.satisfied for result in results) and len(provider.creates) == 4
        assert colours_of(client, results[0].outcome.video.digest, tmp_path) == ["red", "blue"]

        collected = client.jobs.collect_garbage(0, include_paid=True)
        assert collected.removed_jobs >= 4 and collected.removed_blobs > 0 and not list(client.jobs.list())


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [
        ("mysql://neuse:secret-1@{}/jobs", 2, "postgresql://"),
        ("postgres://neuse:secret-1@{}/jobs", 3, "refused"),
    ],
)
def test_a_database_that_cannot_be_used_is_named_without_its_password(tmp_path, url, status, words):
    env = {"NEUSE_HOME": str(tmp_path), "NEUSE_DATABASE_URL": url.format(free_address())}
    done = run_neuse("serve", "orchestrator", "--listen", free_address(), env=env)
    assert done.returncode == status and words in done.stderr.splitlines()[-1]
    assert "secret-1" not in done.stderr and "Traceback" not in done.stderr
