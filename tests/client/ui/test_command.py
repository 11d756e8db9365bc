import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.hosting import NEUSE, REPOSITORY, free_address, run_neuse
from tests.support.presenting import painted
from tests.support.programs import require_program


def test_the_command_prints_one_line_when_ready_and_never_logs_the_token(server):
    command = [*NEUSE, "ui", "--json", "--server", server]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready = json.loads(process.stdout.readline())
            assert ready["url"] == f"{ready['api']}/#token={ready['token']}"
            assert ready["api"].startswith("http://127.0.0.1:")
            with httpx.Client(base_url=ready["api"], trust_env=False, timeout=60) as http:
                assert http.get("/v1/jobs", headers={"Authorization": f"Bearer {ready['token']}"}).status_code == 200
                assert http.get("/v1/jobs", params={"token": ready["token"]}).status_code == 401

            taken = run_neuse("ui", "--port", ready["api"].rpartition(":")[2], "--server", server)
            assert (taken.returncode, "Cannot listen on port" in taken.stderr) == (2, True)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0


def test_the_command_fails_at_once_without_its_server():
    done = run_neuse("ui", "--json", "--server", free_address())
    assert (done.returncode, list(json.loads(done.stdout))) == (3, ["error"])


@pytest.mark.servers
def test_the_curl_session_repairs_a_take(server, tmp_path):
    folders = [Path(sys.executable).parent, *(require_program(name).parent for name in ("curl", "jq"))]
    env = os.environ | {"NEUSE_SERVER": server, "PATH": os.pathsep.join(map(str, [*folders, *os.get_exec_path()]))}
    takes = painted(tmp_path / "my shot.mp4", "red"), painted(tmp_path / "other.mp4", "red blue")
    prompt = "The picture is red, and then the picture is blue."
    command = ["sh", REPOSITORY / "examples" / "curl_session.sh", *takes, prompt, tmp_path / "fixed.mp4"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=200)

    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    assert [(line["file"], line["satisfied"]) for line in lines[:2]] == [("other.mp4", True), ("my shot.mp4", False)]
    assert (lines[-1]["state"], lines[-1]["satisfied"]) == ("done", True)
    assert b"ftyp" in (tmp_path / "fixed.mp4").read_bytes()[:12]
