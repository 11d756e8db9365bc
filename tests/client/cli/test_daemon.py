import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.client.cli.conftest import Shell


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path, tmp_path / ("a long name " * 10) / "home", NEUSE_SCORER="colours")
    yield shell
    shell("daemon", "stop")


def test_one_daemon_serves_a_home_until_it_dies_or_its_settings_change(shell):
    assert shell.json("daemon", "status")["pid"] is None
    with ThreadPoolExecutor() as pool:
        (first,) = set(pool.map(lambda _: shell.json("daemon", "start")["pid"], range(3)))

    os.kill(first, signal.SIGKILL)
    assert shell.json("spec", "A dog appears.")["propositions"] == ["a dog is visible"]
    second = shell.json("daemon", "status")["pid"]
    assert second != first

    changed = shell("spec", "A dog appears.", NEUSE_IDLE_SECONDS="2")
    assert changed.returncode == 0 and "other settings" in changed.stderr
    third = shell.json("daemon", "status")["pid"]
    assert third != second
    assert _exits(third)


def test_a_busy_daemon_is_not_replaced(shell):
    slow = "generate", "--spec", 'EVENTUALLY "the picture is red"', "-g", "instant", "--model", "slow", "--detach"
    job = shell.json(*slow)["job"]
    refused = shell("spec", "A dog appears.", NEUSE_IDLE_SECONDS="999")
    assert refused.returncode == 2 and "other settings" in refused.stderr
    assert shell.json("jobs", "show", job)["state"] in ("queued", "running")


def test_the_daemon_leaves_the_users_folder_unless_a_setting_is_relative_to_it(shell):
    def folder(**env):
        assert shell("daemon", "start", **env).returncode == 0
        return psutil.Process(shell.json("daemon", "status")["pid"]).cwd()

    (shell.folder / "my-model").mkdir()
    assert folder() == shell.env["NEUSE_HOME"]
    assert folder(NEUSE_SCORER_MODEL="my-model") == str(shell.folder)


def test_a_bad_setting_is_named(shell):
    done = shell("spec", "A dog appears.", NEUSE_IDLE_SECONDS="soon")
    assert done.returncode == 2 and "NEUSE_IDLE_SECONDS" in done.stderr


def test_help_imports_nothing_slow():
    program = (
        "import sys; from neuse_client.cli.main import neuse; "
        "neuse(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "check" in modules and not {"grpc", "rich", "torch", "numpy"} & set(modules)


def _exits(pid):
    process = psutil.Process(pid)
    for _ in range(600):
        try:
            process.wait(0.1)
        except psutil.TimeoutExpired:
            if process.status() != psutil.STATUS_ZOMBIE:
                continue
        return True
    return False
