import pytest

from neuse_client.ui.app import make_server
from tests.support.presenting import browser, client, page, running, runway, server  # noqa: F401

MAX_UPLOAD_BYTES = 6_000_000


@pytest.fixture
def site(client, tmp_path):  # noqa: F811
    return make_server(client, tmp_path / "ui", MAX_UPLOAD_BYTES)


@pytest.fixture
def http(site):
    with running(site) as http:
        yield http
