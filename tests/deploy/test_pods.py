"""Each service started as its manifest says, and used as the examples and the manual show."""

import json
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from neuse.connection import Endpoint
from neuse.errors import BadInput
from neuse.v1.generator_pb2 import Order
from neuse_client import Client
from neuse_common import video
from tests.deploy.pods import render, running_pods
from tests.support.hosting import REPOSITORY, run_neuse, scrape
from tests.support.programs import require_program

pytestmark = pytest.mark.servers
TOKEN = "token-of-the-test"
DOUBLES = {"PYTHONPATH": str(REPOSITORY / "tests/support/plugins")}
SECRETS = {
    "neuse": {"NEUSE_TOKEN": TOKEN, "NEUSE_METRICS_TOKEN": "token-of-the-scraper"},
    "neuse-scorer": {"NEUSE_SCORER": "colours", **DOUBLES},
    "neuse-generator": {"NEUSE_GENERATORS": "instant", **DOUBLES},
}
SPEC = '"the picture is red" THEN "the picture is blue"'


def pods_of(folder, tmp_path, volumes=None):
    return running_pods(render(folder), SECRETS, tmp_path / "pods", lambda _: Path(sys.executable).parent, volumes)


def example(name, pod, *arguments, env=None):
    command = [sys.executable, REPOSITORY / f"examples/clients/{name}.py", pod.address("grpc"), *arguments]
    return subprocess.check_output(command, env={"NEUSE_TOKEN": TOKEN, **(env or {})}, text=True).splitlines()


def test_the_scorer_alone(tmp_path, painted):
    with pods_of("kubernetes/scorer", tmp_path) as pods:
        lines = example("scorer", pods["scorer"], painted("red blue"), "the picture is blue")
    assert lines == ["0.0 s: 0.02", "1.0 s: 0.02", "2.0 s: 0.98", "3.0 s: 0.98"]


def test_the_checker_alone_and_through_grpcurl(tmp_path):
    with pods_of("kubernetes/checker", tmp_path) as pods:
        assert example("checker", pods["checker"])[0] == "satisfied: False, weakest: a dog is visible"

        grpcurl, address = [require_program("grpcurl"), "-plaintext"], pods["checker"].address("grpc")
        assert subprocess.run([*grpcurl, address, "list"], env={}, capture_output=True).returncode
        grpcurl += ["-H", f"authorization: Bearer {TOKEN}"]
        assert "neuse.v1.CheckerService" in subprocess.check_output([*grpcurl, address, "list"], env={}, text=True)
        parse = ["-d", json.dumps({"spec": 'eventually "a dog"'}), address, "neuse.v1.CheckerService/Parse"]
        assert json.loads(subprocess.check_output([*grpcurl, *parse], env={}))["propositions"] == ["a dog"]

        healthcheck = [sys.executable, "-m", "neuse_common.healthcheck"]
        probes = {"NEUSE_PROBE_ADDRESS": pods["checker"].address("probes")}
        assert subprocess.run(healthcheck, env=probes).returncode == 0
    assert subprocess.run(healthcheck, env=probes).returncode == 1


def test_the_generator_and_the_editor_alone(tmp_path, painted):
    with pods_of("kubernetes/generator", tmp_path) as pods:
        assert example("generator", pods["generator"], "instant", "blue", tmp_path / "clip.mp4") == ["Price: $0.05"]
        example("editor", pods["generator"], tmp_path / "clip.mp4", painted("red"), tmp_path / "joined.mp4")
    assert video.probe(tmp_path / "joined.mp4").message().duration_seconds == pytest.approx(4, abs=0.01)


def assert_passes_calls_on(neuse, unseen, folder):
    """The orchestrator's address serves for the other services too, though each has a store of its own."""
    scores = neuse.scorer.score(unseen, ["the picture is blue"])
    assert neuse.checker.verify(scores, 'EVENTUALLY "the picture is blue"').verdict.satisfied
    assert neuse.editor.splice([(unseen, 1, 3)], folder / "middle.mp4").info.duration_seconds == pytest.approx(2)
    neuse.generator.submit("mine", Order(generator="instant", prompt="red", seconds=1))
    assert neuse.media.probe(neuse.generator.wait("mine").footage.digest).duration_seconds == pytest.approx(1)
    with pytest.raises(BadInput):
        neuse.checker.parse("THEN")


def test_all_four_under_mutual_tls(tmp_path, painted, ours):
    tls = {"NEUSE_TLS_CA": str(ours.ca), "NEUSE_TLS_CERT": str(ours.cert), "NEUSE_TLS_KEY": str(ours.key)}
    context = ssl.create_default_context(cafile=ours.ca)
    context.load_cert_chain(ours.cert, ours.key)
    flawed, fixed = painted("red"), tmp_path / "fixed.mp4"
    with pods_of("overlays/mutual-tls", tmp_path, {"/tls": ours.ca.parent}) as pods:
        prompt = "The picture is red, then the picture is blue."
        example("orchestrator", pods["orchestrator"], flawed, prompt, painted("red blue"), fixed, env=tls)
        env = {**tls, "NEUSE_TOKEN": TOKEN, "NEUSE_SERVER": pods["orchestrator"].address("grpc")}
        exports = ["--report", tmp_path / "report.html", "--compare", tmp_path / "compare.mp4"]
        result = run_neuse("fix", flawed, "--spec", SPEC, "-g", "instant", "-o", fixed, *exports, "--json", env=env)
        assert result.returncode == 0, result.stderr
        with Client(Endpoint(env["NEUSE_SERVER"], TOKEN, ours.ca, ours.cert, ours.key)) as neuse:
            assert_passes_calls_on(neuse, painted("green blue"), tmp_path)
        pages = [scrape(f"https://{pod.address('metrics')}", "token-of-the-scraper", context) for pod in pods.values()]

    for name, pod in pods.items():
        events = [json.loads(line) for line in pod.log.read_text().splitlines()]
        assert json.loads(result.stdout)["job"] in {event.get("job_id") for event in events}, name
        assert {event["level"] for event in events} <= {"info", "warning"}, name
        assert TOKEN not in pod.log.read_text()

    samples = [s for page in pages for family in text_string_to_metric_families(page) for s in family.samples]

    def total(name, **labels):
        found = [sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()]
        assert found, f"{name} is not served"
        return sum(found)

    assert total("neuse_scorer_queue_depth") == 0
    assert total("neuse_jobs_ended_total") == 2
    assert total("neuse_job_stage_seconds_count") > 0
    assert total("neuse_scorer_cache_lookups_total", result="hit") > 0
    assert total("neuse_generator_spent_dollars_total", generator="instant") > 0
