"""Finds, starts and stops the one daemon of a neuse home."""

from __future__ import annotations

import hashlib
import os
import re
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import grpc

import neuse
from neuse import plugins
from neuse.connection import Endpoint
from neuse.errors import NeuseError, NotConfigured, Unavailable, Unreachable
from neuse.statuses import error_from
from neuse.v1 import daemon_pb2, daemon_pb2_grpc

# A daemon keeps the environment that it started with, so it may serve only commands that agree with it on these.
# Plugins declare theirs.
_SETTING_PREFIXES = ("NEUSE_", "AWS_")
_NOT_SETTINGS = ("NEUSE_HOME", "NEUSE_SERVER", "NEUSE_BUDGET")
_MAX_SOCKET_PATH_BYTES = 100  # Linux allows 107, and macOS 103
_START_SECONDS = 120
_STOP_SECONDS = 60


class LocalDaemon:
    def __init__(self, home: Path | None = None) -> None:
        self.home = (home or Path(os.environ.get("NEUSE_HOME") or "~/.neuse")).expanduser().resolve()
        self.endpoint = Endpoint(f"unix:{self._make_folders() / 'daemon.sock'}")
        self.log_path = self.home / "daemon.log"

    def status(self) -> daemon_pb2.StatusResponse | None:
        """Return None if no daemon answers."""
        with self.endpoint.channel() as channel:
            try:
                stub = daemon_pb2_grpc.DaemonServiceStub(channel)
                return stub.Status(daemon_pb2.StatusRequest(), timeout=_STOP_SECONDS)
            except grpc.RpcError:
                return None

    def start(self, any_settings: bool = False) -> daemon_pb2.StatusResponse:
        """Return the status of a daemon with this process's version and settings, starting one if need be.

        An idle daemon that differs is replaced, and a busy one raises NotConfigured. With `any_settings`, any running
        daemon is accepted.
        """
        status = self.status()
        if status and (any_settings or status.fingerprint == fingerprint()):
            return status
        self._make_folders()  # the home may have been deleted since
        with self._lock(
            "start", _START_SECONDS + _STOP_SECONDS, Unavailable("Another command is stuck starting the daemon.")
        ):
            status = self.status()
            if status and (any_settings or status.fingerprint == fingerprint()):
                return status
            if status:
                self._stop(daemon_pb2.StopRequest(only_if_idle=True))
                print("Restarting the local daemon, which had another version or other settings.", file=sys.stderr)
            self._wait_for_exit()
            status = self._spawn()
        for job_id in status.recovered_jobs:
            print(f"Going on with the interrupted job {job_id}; `neuse jobs cancel {job_id}` ends it.", file=sys.stderr)
        return status

    def stop(self) -> list[str]:
        """Pause the unfinished jobs, stop the daemon, and return the jobs' ids."""
        return self._stop(daemon_pb2.StopRequest(pause_jobs=True))

    def _stop(self, request: daemon_pb2.StopRequest) -> list[str]:
        paused: list[str] = []
        with self.endpoint.channel() as channel:
            try:
                paused += daemon_pb2_grpc.DaemonServiceStub(channel).Stop(request).paused_jobs
            except grpc.RpcError as failure:
                if not isinstance(error := error_from(failure, "the local daemon"), Unreachable):
                    raise error from None
        self._wait_for_exit()
        return paused

    def run(self) -> None:
        """Run the daemon in this process, until it stops."""
        with self._lock("daemon", 1, NotConfigured(f"A daemon is already running for {self.home}.")):
            plugins.load("runtime", "daemon")(
                self.endpoint.address, os.environ.pop("_NEUSE_FINGERPRINT", fingerprint())
            )

    def _spawn(self) -> daemon_pb2.StatusResponse:
        if self.log_path.exists():
            self.log_path.replace(self.log_path.with_suffix(".previous.log"))
        # Each command applies its own NEUSE_BUDGET, and one that has none must not inherit this one's.
        inherited = {name: value for name, value in os.environ.items() if name != "NEUSE_BUDGET"}
        with self.log_path.open("wb") as log:
            process = subprocess.Popen(
                # -P keeps files in the user's folder from being imported in place of ours.
                [sys.executable, "-P", "-m", "neuse_client", "daemon", "run"],
                env={**inherited, "NEUSE_HOME": str(self.home), "_NEUSE_FINGERPRINT": fingerprint()},
                cwd=_folder_of_relative_settings() or self.home,  # the user's folder may be deleted or unmounted
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            if status := self.status():
                return status
            time.sleep(0.02)
        if process.poll() == NotConfigured.exit_code:
            raise NotConfigured(self.log_path.read_text().splitlines()[-1].removeprefix("Error: "))
        raise Unavailable(f"The local daemon did not start; see {self.log_path}.")

    def _wait_for_exit(self) -> None:
        stuck = Unavailable(f"The local daemon neither answers nor exits; see {self.log_path}.")
        with self._lock("daemon", _STOP_SECONDS, stuck):
            pass

    @contextmanager
    def _lock(self, name: str, seconds: float, on_timeout: NeuseError) -> Iterator[None]:
        from filelock import FileLock, Timeout  # slow to import, and a warm command takes no lock

        try:
            held = FileLock(self.home / f"{name}.lock").acquire(timeout=seconds, poll_interval=0.02)
        except Timeout:
            raise on_timeout from None
        with held:
            yield

    def _make_folders(self) -> Path:
        """Make the home and the socket's folder, and return the latter."""
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            return self._socket_folder()
        except OSError as error:
            raise NotConfigured(f"Cannot use {self.home} as NEUSE_HOME: {error.strerror}.") from None

    def _socket_folder(self) -> Path:
        folder = self.home / "run"
        # gRPC reads the address as a URI, in which these characters have a meaning.
        if len(bytes(folder / "daemon.sock")) > _MAX_SOCKET_PATH_BYTES or set("%?#") & set(str(folder)):
            folder = Path("/tmp", f"neuse-{os.getuid()}-{hashlib.sha256(bytes(self.home)).hexdigest()[:16]}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid != os.getuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
            raise NotConfigured(f"The daemon's socket folder {folder} is not private to you; remove it.")
        return folder


def fingerprint() -> str:
    """Return a hash of the installation and the settings. A command and its daemon must have the same one."""
    installation = neuse.__version__, neuse.__file__, sys.prefix
    return hashlib.sha256(repr((installation, _settings(), _folder_of_relative_settings())).encode()).hexdigest()


@cache
def _setting_prefixes() -> tuple[str, ...]:
    return *_SETTING_PREFIXES, *plugins.environment_prefixes()


def _settings() -> dict[str, str]:
    names = sorted(name for name in os.environ if name.startswith(_setting_prefixes()) and name not in _NOT_SETTINGS)
    return {name: os.environ[name] for name in names}


def _folder_of_relative_settings() -> Path | None:
    """Return the working folder if a setting is a relative path to something in it, and otherwise None."""
    values = [*_settings().values(), os.environ.get("PYTHONPATH", "")]
    parts = (part for value in values for part in re.split("[,=:]", value))
    relative = (part for part in parts if part and not Path(part).is_absolute())
    return Path.cwd() if any(map(os.path.exists, relative)) else None
