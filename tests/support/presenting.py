"""Fixtures for the tests of reports and evaluations: one server with instant back ends, and a watchful browser."""

import pytest

from neuse_client.client import Client
from tests.support.browser import chromium
from tests.support.hosting import served
from tests.support.plugins.painting import paint
from tests.support.providers.runway import RunwayProvider


@pytest.fixture(scope="session")
def runway():
    with RunwayProvider() as provider:
        yield provider


@pytest.fixture(scope="session")
def server(tmp_path_factory, runway):
    env = runway.env | {
        "NEUSE_SCORER": "colours",
        "NEUSE_GENERATORS": "takes,instant,runway",
        "NEUSE_KEYFRAME_EDITORS": "tint",
    }
    with served(tmp_path_factory.mktemp("home"), env=env) as process:
        yield process.address


@pytest.fixture(scope="session")
def client(server):
    with Client(server) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that fails its test on any script error, blocked resource or dialog."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    page.close()
    assert not faults


def painted(path, colours, seconds=2):
    path.write_bytes(paint(colours, seconds, (64, 36)))
    return path


def then(*colours):
    return " THEN ".join(f'"the picture is {colour}"' for colour in colours)
