"""The `neuse` command in this process, on a real local daemon of its own, with a loopback Runway."""

import json
import os
import signal
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from unittest.mock import patch

from click.testing import CliRunner

from neuse.errors import NeuseError
from neuse_client.cli.main import neuse
from neuse_client.client import Client
from neuse_client.local_daemon import LocalDaemon
from tests.support.cluster import doubles_env

WITHOUT_KEY = {"RUNWAYML_API_SECRET": None}
DAY_SECONDS = 86400


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str
    reason: str = ""

    @property
    def json(self):
        return json.loads(self.stdout)


class Terminal:
    """It has no standing budget. Running in this process saves a second for each command."""

    def __init__(self):
        self.daemon, self.client = LocalDaemon(), Client()

    def __call__(self, *arguments, env=None, answer=None):
        """With an `answer`, the command has a terminal on which the user types that."""
        with patch("neuse_client.cli.approval.can_ask", lambda: answer is not None):
            done = CliRunner().invoke(neuse, list(map(str, arguments)), answer, env, standalone_mode=False)
        if isinstance(error := done.exception, NeuseError):
            return Ran(error.exit_code, done.stdout, f"{done.stderr}Error: {error}", error.reason)
        if error:
            raise error
        return Ran(done.return_value or 0, done.stdout, done.stderr)

    def kill_daemon(self):
        if status := self.daemon.status():
            os.kill(status.pid, signal.SIGKILL)

    def age_store(self, days=40, spare_seconds=0):
        """Make the stored files look old, but for those written in the last `spare_seconds`."""
        now = time.time()
        for path in (self.daemon.home / "store").rglob("*"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime <= now - spare_seconds:
                    os.utime(path, (now - days * DAY_SECONDS,) * 2)


@contextmanager
def terminal(home, provider):
    env = doubles_env() | provider.env | {"NEUSE_HOME": str(home), "NEUSE_BUDGET": ""}
    with patch.dict(os.environ, env, clear=True):
        opened = Terminal()
        try:
            yield opened
        finally:
            opened.client.close()
            opened.daemon.stop()
