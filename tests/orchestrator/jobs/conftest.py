from contextlib import suppress

import pytest

from neuse_client.client import Client
from tests.support import servers
from tests.support.cluster import Cluster
from tests.support.providers.runway import RunwayProvider


@pytest.fixture(scope="package")
def _provider():
    with RunwayProvider() as provider:
        yield provider


@pytest.fixture
def provider(_provider):
    """A loopback Runway with empty books. Its address stays the same, so that the cluster can too."""
    _provider.answering.set()
    _provider.finishing.set()
    _provider.held = "running"
    for books in vars(_provider).keys() - {"_servers"}:
        if isinstance(getattr(_provider, books), list):
            setattr(_provider, books, [])
    return _provider


@pytest.fixture(scope="package")
def _cluster(tmp_path_factory, _provider):
    env = _provider.env | {"NEUSE_GENERATORS": "takes,instant,runway", "NEUSE_MAX_RUNNING_JOBS": "2"}
    with Cluster(tmp_path_factory.mktemp("cluster"), env) as cluster:
        yield cluster


@pytest.fixture
def cluster(_cluster, provider):
    _cluster.revive()
    return _cluster


@pytest.fixture
def client(cluster):
    with Client(cluster.address) as client:
        yield client


@pytest.fixture(scope="package")
def postgresql():
    with servers.postgresql() as server:
        yield server


@pytest.fixture(scope="package")
def seaweedfs():
    with servers.seaweedfs() as server:
        yield server


@pytest.fixture(scope="package", autouse=True)
def _head_start(request):
    """SeaweedFS stalls writes for its first 15 s, which can pass while other tests run."""
    if any("seaweedfs" in test.fixturenames for test in request.session.items):
        with suppress(pytest.skip.Exception):
            request.getfixturevalue("seaweedfs")
