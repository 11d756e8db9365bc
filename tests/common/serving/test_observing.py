"""Logs and metrics."""

import asyncio
import json
import socket
import ssl
import subprocess
import sys
import urllib.error

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse.connection import JOB_ID_HEADER, Endpoint
from neuse.errors import NeuseError, NotConfigured
from neuse.v1 import scorer_pb2, scorer_pb2_grpc
from neuse_client.connection import Connection
from neuse_common.redaction import redact
from tests.common.serving.scripted_server import order, scripted_server
from tests.support.hosting import free_address, scrape, wait_until_ready

SECRETS = {"NEUSE_TOKEN": "token-of-the-test", "RUNWAYML_API_SECRET": 'key-with-a-"-in-it'}
LEAKY = " ".join([*SECRETS.values(), "postgresql://me:p@ssw0rd@db/jobs", "https://files.test/a.mp4?signature=abc"])


def test_every_line_is_json_with_the_job_id_and_no_secret(scripted_process):
    process = scripted_process(**SECRETS)
    endpoint = Endpoint(process.address, SECRETS["NEUSE_TOKEN"])
    wait_until_ready(endpoint, process)
    with Connection(endpoint) as connection:
        request = scorer_pb2.ScoreRequest(propositions=["log", LEAKY])
        headers = (*endpoint.metadata, (JOB_ID_HEADER, "job-7"))
        list(scorer_pb2_grpc.ScorerServiceStub(connection.channel).Score(request, metadata=headers))
        for fate in ("crash", "UNAVAILABLE"):
            with pytest.raises(NeuseError) as raised:
                list(order(connection, fate, LEAKY))
    process.terminate()
    assert process.wait(60) == 0

    cleaned = "[hidden] [hidden] postgresql://me:[hidden]@db/jobs https://files.test/a.mp4?[hidden]"
    ours, theirs, warning, call = (event for event in process.events() if event.get("job_id") == "job-7")
    assert (ours["text"], theirs["event"], str(raised.value)) == (cleaned, f"theirs {cleaned}", cleaned)
    assert "careful" in warning["event"]
    assert (call["method"], call["status"]) == ("ScorerService/Score", "OK")
    [crash] = (event for event in process.events() if "exception" in event)
    assert crash["exception"].endswith(f"RuntimeError: {cleaned}")
    assert [event["status"] for event in process.events() if "status" in event] == ["OK", "INTERNAL", "UNAVAILABLE"]


@given(
    st.lists(
        st.lists(st.sampled_from(["https://", "a", ":", "@", "?", '"', "\\", "\n", "/", "é", "Bearer ", "ya29."])).map(
            "".join
        )
    )
)
def test_redaction_keeps_json_valid(texts):
    assert len(json.loads(redact(json.dumps(texts)))) == len(texts)


@pytest.mark.parametrize(
    "text",
    [
        "{{'authorization': 'Bearer {}'}}",
        "authorization: bearer {}",
        "the token ya29.{} has expired",
        "https://{}@host/path",
        "postgresql://me:{}@db/jobs",
        "https://host/a.mp4?signature={}",
    ],
)
def test_a_secret_that_is_in_no_variable_is_hidden_by_its_shape(text):
    assert "0123456789abcdef" not in redact(text.format("0123456789abcdef"))


def test_a_placeholder_key_garbles_no_words(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ollama")
    monkeypatch.setenv("VIDEOS_APIKEY", "k3y-42")
    assert redact("ollama refused k3y-42") == "ollama refused [hidden]"


def test_a_log_file_is_bounded(tmp_path):
    program = (
        "import sys, pathlib, structlog; from neuse_common.serving import logs; logs.MAX_FILE_BYTES = 2000;"
        "logs.configure_logs(pathlib.Path(sys.argv[1])); [structlog.get_logger().info('line', n=n) for n in range(500)]"
    )
    with (tmp_path / "daemon.log").open("wb") as log:
        subprocess.run([sys.executable, "-c", program, log.name], stderr=log, check=True)
    text = (tmp_path / "daemon.previous.log").read_text() + (tmp_path / "daemon.log").read_text()
    numbers = [json.loads(line)["n"] for line in text.splitlines()]
    assert numbers == list(range(numbers[0], 500))
    assert 2000 < len(text) < 4400


async def test_metrics_count_calls():
    address = free_address()
    async with scripted_server(metrics_address=address) as server:
        with Connection(server.address) as connection:
            work = order(connection, "hold")
            await asyncio.to_thread(next, work)
            assert 'neuse_calls_in_flight{method="ScorerService/Score"} 1.0' in scrape(f"http://{address}")
            server.scripted.released.set()
            await asyncio.to_thread(list, work)
        assert 'neuse_calls_total{method="ScorerService/Score",status="OK"}' in scrape(f"http://{address}")


async def test_metrics_on_an_open_address_need_a_token():
    with pytest.raises(NotConfigured, match="NEUSE_TOKEN"):
        async with scripted_server(metrics_address="0.0.0.0:7470"):
            pass


@pytest.mark.parametrize(("own_token", "right", "wrong"), [("", "calls", ""), ("metrics", "metrics", "calls")])
async def test_metrics_take_their_own_token_or_else_the_servers(own_token, right, wrong):
    address = free_address()
    async with scripted_server(metrics_address=address, token="calls", metrics_token=own_token):
        assert "neuse_calls" in scrape(f"http://{address}", right)
        with pytest.raises(urllib.error.HTTPError, match="401"):
            scrape(f"http://{address}", wrong)


async def test_metrics_under_mutual_tls(ours):
    address = free_address()
    context = ssl.create_default_context(cafile=ours.ca)
    async with scripted_server(metrics_address=address, tls_cert=ours.cert, tls_key=ours.key, tls_client_ca=ours.ca):
        with socket.create_connection(tuple(address.split(":"))):  # a silent peer holds up no one
            with pytest.raises(OSError):
                scrape(f"https://{address}", context=context)
            context.load_cert_chain(ours.cert, ours.key)
            assert "neuse_calls" in scrape(f"https://{address}", context=context)
