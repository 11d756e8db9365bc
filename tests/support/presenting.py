"""Fixtures for the tests of reports and evaluations: one server with instant back ends, and a watchful browser."""

import threading
from contextlib import contextmanager

import av
import httpx
import numpy as np
import pytest
from PIL import Image

from neuse_client.client import Client
from tests.support.browser import chromium
from tests.support.hosting import served
from tests.support.plugins.painting import COLOURS, paint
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


@contextmanager
def running(site):
    """Run a WebServer on a thread, and yield an HTTP client that holds its token."""
    thread = threading.Thread(target=site.run)
    headers = {"Authorization": f"Bearer {site.token}"}
    with site, httpx.Client(base_url=site.origin, headers=headers, timeout=120, trust_env=False) as http:
        thread.start()
        try:
            yield http
        finally:
            site.stop()
            thread.join()


def encoded(path, colours, rate, size, sound=False):
    """Write an MP4 with one frame for each colour's name."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", rate=rate, width=size[0], height=size[1])
        audio = container.add_stream("aac", rate=8000, layout="mono") if sound else None
        for colour in colours:
            container.mux(video.encode(av.VideoFrame.from_image(Image.new("RGB", size, COLOURS[colour]))))
        container.mux(video.encode())
        if audio:
            hum = np.sin(np.arange(8000 * len(colours) // rate, dtype=np.float32) / 4)[None]
            samples = av.AudioFrame.from_ndarray(hum, format="fltp", layout="mono")
            samples.rate = 8000
            container.mux(audio.encode(samples) + audio.encode())
    return path


def painted(path, colours, seconds=2):
    path.write_bytes(paint(colours, seconds, (64, 36)))
    return path


def then(*colours):
    return " THEN ".join(f'"the picture is {colour}"' for colour in colours)
