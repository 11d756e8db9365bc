"""The scorer over gRPC, with the `colours` back end held at a gate."""

import asyncio
import threading
from contextlib import asynccontextmanager

import grpc
import pytest

from neuse import plugins
from neuse.v1.scorer_pb2 import ScoreRequest, ScorerServiceInfoRequest
from neuse.v1.scorer_pb2_grpc import ScorerServiceStub
from neuse_common.serving.service import Host
from neuse_common.settings import Settings
from neuse_scorer.service import Scorer
from tests.support.hosting import hosted

RED, BLUE = "the picture is red", "the picture is blue"


class Gate:
    def __init__(self):
        self.open, self.asked, self.loads, self.contexts = threading.Event(), [], [], []


@pytest.fixture
def gate(monkeypatch):
    monkeypatch.setenv("NEUSE_SCORER", "colours")
    colours, gate = plugins.load("scorers", "colours"), Gate()
    log_odds = colours.log_odds

    def held(self, queries, context):
        gate.asked.append(queries[0].propositions[0])
        gate.contexts.append(context)
        gate.open.wait(60)
        return log_odds(self, queries, context)

    monkeypatch.setattr(colours, "log_odds", held)
    monkeypatch.setattr(colours, "load", gate.loads.append)
    yield gate
    gate.open.set()


@asynccontextmanager
async def scoring(home, video):
    async with hosted(home, "scorer") as server, grpc.aio.insecure_channel(server.host.own_address) as channel:
        digest = await server.host.store.put_bytes(video.read_bytes())
        stub = ScorerServiceStub(channel)
        stub.score = lambda text, **more: stub.Score(ScoreRequest(digest=digest, propositions=[text], **more))
        yield stub


async def updates(call):
    return [update async for update in call]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


async def test_progress_comes_first_and_the_model_loads_only_when_needed(tmp_path, clean, gate):
    gate.open.set()
    async with scoring(tmp_path, clean) as stub:
        info = await stub.Info(ScorerServiceInfoRequest())
        assert (info.backend, info.calibration, gate.loads) == ("colours", "uncalibrated", [])
        *progress, last = await updates(stub.score(RED))
    assert progress[-1].progress.done == progress[-1].progress.total > 0
    assert last.scores.tracks[0].confidences[0] > 0.9
    assert len(gate.loads) == 1


async def test_a_shared_server_loads_the_model_before_it_is_ready(tmp_path, gate):
    scorer = Scorer(Host(Settings(home=tmp_path), private=False, services=("scorer",), own_address=""))
    await scorer.start()
    await scorer.stop()
    assert len(gate.loads) == 1


async def test_no_cache_neither_reads_nor_writes(tmp_path, clean, gate):
    gate.open.set()
    counts = []
    async with scoring(tmp_path, clean) as stub:
        for no_cache in (True, False, True, False):
            gate.asked.clear()
            await updates(stub.score(RED, no_cache=no_cache))
            counts.append(len(gate.asked))
    assert counts == [counts[0]] * 3 + [0]


async def test_calls_take_turns_and_a_cached_one_does_not_wait(tmp_path, clean, gate, monkeypatch):
    monkeypatch.setenv("COLOURS_SECONDS_PER_FRAME", "0.02")
    async with scoring(tmp_path, clean) as stub:
        gate.open.set()
        cached = (await updates(stub.score("the picture is green")))[-1]
        gate.open.clear()
        gate.asked.clear()
        calls = [stub.score(text, samples_per_second=8) for text in (RED, BLUE)]
        for call in calls:
            await call.read()
        assert await updates(stub.score("the picture is green")) == [cached]
        gate.open.set()
        assert [await call.code() async for call in drained(calls)] == [grpc.StatusCode.OK] * 2
    assert set(gate.asked[: gate.asked.count(RED)]) == {RED, BLUE}


async def drained(calls):
    for call in calls:
        while await call.read() is not grpc.aio.EOF:
            pass
        yield call


async def test_a_full_queue_refuses_and_cancelling_stops_the_work_and_frees_its_place(
    tmp_path, clean, gate, monkeypatch
):
    monkeypatch.setenv("NEUSE_SCORER_MAX_CALLS", "1")
    async with scoring(tmp_path, clean) as stub:
        first = stub.score(RED)
        await until(lambda: gate.asked)
        assert await stub.score(BLUE).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        first.cancel()
        await until(gate.contexts[0].cancelled.is_set)
        gate.open.set()
        assert (await updates(stub.score(BLUE)))[-1].HasField("scores")
    assert gate.asked.count(RED) == 1


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("NEUSE_SCORER", "nonesuch", "no scorer called 'nonesuch'"),
        ("NEUSE_SCORER_MODEL", "/no/such/folder", "neither a folder nor a Hugging Face name"),
        ("NEUSE_SCORER_MODEL", "HOME", "lacks config.json"),
    ],
)
async def test_a_wrong_setting_is_named(tmp_path, clean, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value.replace("HOME", str(tmp_path)))
    async with scoring(tmp_path, clean) as stub:
        with pytest.raises(grpc.aio.AioRpcError, match=message):
            await updates(stub.score(RED))
