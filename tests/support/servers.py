"""A real PostgreSQL and a real S3 server (SeaweedFS), on loopback. Tests that use them carry the marker `servers`.

with postgresql() as server, seaweedfs() as s3:
    env = {"NEUSE_DATABASE_URL": server.new_database(), **s3.new_store()}
"""

import itertools
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import obstore
import psycopg
from obstore.store import S3Store

from tests.support.programs import require_program

KEYS = {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_REGION": "us-east-1"}
SEAWEED = [
    *("server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"),
    *("-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock"),
    *("-s3", "-s3.config=s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"),
]


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_until_serving(process, log, attempt, errors):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(*errors):
            return attempt()
        time.sleep(0.1)
    raise TimeoutError(f"{process.args[0]} did not start:\n{log.read_text()[-2000:]}")


class PostgreSql:
    def __init__(self, folder):
        self._folder, self._names = folder, itertools.count()
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
        [self.port] = free_ports(1)
        if self._user:
            folder.chmod(0o777)
        command = [require_program("initdb"), "-D", "data", "-U", "neuse", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, **self._user)

    def start(self):
        command = [require_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        log = self._folder / "postgres.log"
        with log.open("ab") as file:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=file, stderr=file, **self._user)
        wait_until_serving(self._process, log, lambda: self._execute("SELECT 1"), [psycopg.OperationalError])

    def stop(self):
        self._process.send_signal(signal.SIGINT)  # ends the sessions instead of waiting for them
        self._process.wait(60)

    def new_database(self):
        """Return the URL of an empty database."""
        name = f"test{next(self._names)}"
        self._execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://neuse@127.0.0.1:{self.port}/{name}"

    def _execute(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


class SeaweedFs:
    BUCKET = "neuse"

    def __init__(self, folder):
        self._folder, self._names = folder, itertools.count()
        parts = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        self._ports = dict(zip(parts, free_ports(len(parts)), strict=True))
        self.endpoint = f"http://127.0.0.1:{self._ports['-s3.port']}"
        credentials = [{"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def start(self):
        command = [require_program("weed"), *SEAWEED, *(f"{flag}={port}" for flag, port in self._ports.items())]
        log = self._folder / "weed.log"
        with log.open("ab") as file:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=file, stderr=file)
        store = S3Store(
            self.BUCKET,
            endpoint=self.endpoint,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
            **{name.lower(): value for name, value in KEYS.items()},
        )
        errors = [obstore.exceptions.BaseError, OSError]
        wait_until_serving(self._process, log, lambda: obstore.put(store, "ready", b"ready"), errors)

    def stop(self):
        self._process.kill()
        self._process.wait(60)
        for flag, port in self._ports.items():  # it has no option to put these elsewhere
            Path(f"/tmp/seaweedfs-{flag[1:].partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    def new_store(self):
        """Return the environment for an empty store."""
        url = f"s3://{self.BUCKET}/store{next(self._names)}"
        return {"NEUSE_STORE_URL": url, "AWS_ENDPOINT_URL": self.endpoint, **KEYS}


@contextmanager
def _running(kind):
    with tempfile.TemporaryDirectory(prefix="neuse-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            if hasattr(server, "_process"):
                server.stop()


def postgresql():
    return _running(PostgreSql)


def seaweedfs():
    return _running(SeaweedFs)
