import json
import os
import subprocess
import sys

import pytest

from tests.support.hosting import REPOSITORY, free_address
from tests.support.serving_fixtures import ours, painted, strangers  # noqa: F401


@pytest.fixture(autouse=True)
def _no_token(monkeypatch):
    monkeypatch.delenv("NEUSE_TOKEN")


@pytest.fixture
def scripted_process(tmp_path):
    """Starts the scripted server as a process, and does not wait for it."""
    started = []

    def start(**env):
        address, log = free_address(), tmp_path / "stderr"
        with log.open("wb") as file:
            command = [sys.executable, "-m", "tests.common.serving.scripted_server", address]
            process = subprocess.Popen(command, cwd=REPOSITORY, env={**os.environ, **env}, stderr=file)
        process.address, process.log = address, log
        process.events = lambda: [json.loads(line) for line in log.read_text().splitlines()]
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()
