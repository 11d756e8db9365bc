"""Services as processes of their own that can be killed and started again, for the tests and benchmarks of jobs."""

import json
import os
import signal
import subprocess
from pathlib import Path

from neuse.connection import Endpoint
from tests.support.hosting import NEUSE, free_address, wait_until_ready

# Doubles register as any plugin does, through a .dist-info folder on the path.
DOUBLES = Path(__file__).parent / "plugins"
# The pretend generators have prices, so their servers need a token and their jobs a cap.
MAY_SPEND = {"NEUSE_TOKEN": "token-of-the-tests", "NEUSE_BUDGET": "1000usd"}
SERVICES = ("orchestrator", "scorer", "checker", "generator")


def doubles_env():
    """Return an environment with the instant back ends, and none of the developer's settings or keys."""
    theirs = ("NEUSE_", "OPENAI_", "RUNWAYML_", "FAL_", "GOOGLE_", "GEMINI_", "AWS_")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return (
        clean
        | MAY_SPEND
        | {
            "PYTHONPATH": str(DOUBLES),
            "NEUSE_SCORER": "colours",
            "NEUSE_TRANSLATOR": "rules",
            "NEUSE_GENERATORS": "takes,instant,runway",
        }
    )


class Node:
    """One `neuse serve` with a home of its own. With no service named, it runs all four."""

    def __init__(self, home, service=None, env=None):
        self.home, self.service, self.env = home, service, env or {}
        self.address = free_address()
        self.process = None
        home.mkdir(parents=True, exist_ok=True)
        self._log = home.with_suffix(".log")

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*NEUSE, "serve", *filter(None, [self.service]), "--listen", self.address],
                env=doubles_env() | {"NEUSE_HOME": str(self.home), "NEUSE_BUDGET": ""} | self.env,
                stdout=log,
                stderr=log,
            )
        return self

    def ready(self):
        try:
            wait_until_ready(Endpoint(self.address), self.process)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.log[-3000:]}") from None
        return self

    def kill(self, number=signal.SIGKILL):
        if self.process:
            self.process.send_signal(number)
            self.process.wait(60)

    @property
    def log(self):
        return self._log.read_text()

    def events(self, name):
        """Return the whole lines of the log that report this event."""
        lines = (json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{"))
        return [line for line in lines if line["event"] == name]

    def calls(self, method, job_id):
        """Return the status of each call of a method that has ended for a job."""
        ours = (call for call in self.events("call") if call.get("job_id") == job_id)
        return [call["status"] for call in ours if call["method"].endswith(f"/{method}")]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()


def revive(nodes):
    """Start those that are not running, and wait until they are ready."""
    stopped = [node for node in nodes if node.process is None or node.process.poll() is not None]
    for node in [node.start() for node in stopped]:
        node.ready()


class Cluster(dict):
    """The four services by name. They share no store, so all media travels by gRPC."""

    def __init__(self, folder, env=None):
        super().__init__({name: Node(folder / name, name, dict(env or {})) for name in SERVICES})
        self["orchestrator"].env |= {f"NEUSE_{name.upper()}_ADDRESS": self[name].address for name in SERVICES[1:]}
        self.address = self["orchestrator"].address

    def revive(self):
        revive(self.values())

    def __enter__(self):
        self._inherited = set(os.environ)
        os.environ.update(MAY_SPEND)  # for this process's clients
        try:
            self.revive()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for node in self.values():
            node.kill()
        for name in MAY_SPEND.keys() - self._inherited:
            del os.environ[name]
