"""What a caller is told when a call fails, and what becomes of the work."""

import asyncio
import signal

import grpc
import pytest
from prometheus_client import REGISTRY

import neuse.connection
from neuse import errors
from neuse.connection import Endpoint
from neuse.statuses import error_from
from neuse.v1.scorer_pb2 import ScoreRequest
from neuse.v1.scorer_pb2_grpc import ScorerServiceStub
from neuse_client.client import JobFailed
from neuse_client.connection import Connection
from neuse_client.services import CheckerClient, ScorerClient
from tests.common.serving.scripted_server import order, scripted_server
from tests.support.hosting import free_address, wait_until_ready

KINDS = [kind for kind in errors.NeuseError.__subclasses__() if kind is not JobFailed]


async def failure_of(address, *words, **options):
    with Connection(address, **options) as connection, pytest.raises(errors.NeuseError) as raised:
        await asyncio.to_thread(list, order(connection, *words))
    return raised.value


@pytest.mark.parametrize("kind", [errors.NeuseError, *(k for k in KINDS if k is not errors.Unauthenticated)])
async def test_each_error_arrives_as_it_was_raised(kind):
    async with scripted_server() as server:
        error = await failure_of(server.address, kind.status, "Stream removed: 鳥 is 100% gone")
    assert (type(error), str(error)) == (kind, "Stream removed: 鳥 is 100% gone")


@pytest.mark.parametrize("reason", ["", errors.Reason.OVER_BUDGET, "FROM_A_NEWER_SERVER"])
async def test_a_reason_travels_apart_from_the_message(reason):
    async with scripted_server() as server:
        error = await failure_of(server.address, "INVALID_ARGUMENT", "No budget hotel, please.", reason)
    assert error.reason == reason


async def test_an_asyncio_caller_also_tells_an_answer_from_none():
    async with scripted_server() as server:
        for address, kind in ((server.address, errors.Unavailable), (free_address(), errors.Unreachable)):
            async with Endpoint(address).aio_channel() as channel:
                call = ScorerServiceStub(channel).Score(ScoreRequest(propositions=["UNAVAILABLE", "Down."]))
                with pytest.raises(grpc.RpcError) as raised:
                    [response async for response in call]
            assert type(error_from(raised.value, "the scorer")) is kind


async def test_an_unforeseen_error_keeps_its_text_to_the_server():
    async with scripted_server() as server:
        error = await failure_of(server.address, "crash", "something private")
    assert "RuntimeError" in str(error)
    assert "private" not in str(error)


async def test_a_full_disk_is_overload():
    async with scripted_server() as server:
        assert type(await failure_of(server.address, "fill the disk")) is errors.Overloaded


async def test_a_long_message_keeps_its_status_and_its_ends():
    async with scripted_server() as server:
        error = await failure_of(server.address, "INVALID_ARGUMENT", f"The text {'鳥' * 50_000} is wrong.")
    assert type(error) is errors.BadInput
    assert str(error).startswith("The text 鳥")
    assert str(error).endswith("鳥 is wrong.")


async def test_an_oversized_request_is_bad_input():
    async with scripted_server() as server:
        assert type(await failure_of(server.address, "hold", "x" * (65 << 20))) is errors.BadInput


async def test_a_service_that_the_server_lacks():
    async with scripted_server() as server:
        with Connection(server.address) as connection, pytest.raises(errors.NotConfigured, match="does not run"):
            await asyncio.to_thread(CheckerClient(connection).info)


async def test_a_server_that_is_down_is_unreachable():
    address = free_address()
    error = await failure_of(address, "hold")
    assert type(error) is errors.Unreachable
    assert str(error).startswith(f"Cannot reach the server at {address}: Connection refused")


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "silent"])
def test_a_server_lost_during_a_call_is_unreachable(scripted_process, monkeypatch, fate):
    hasty = [(name, value and 200) for name, value in neuse.connection.KEEPALIVE_OPTIONS]
    process = scripted_process()
    wait_until_ready(Endpoint(process.address), process)
    monkeypatch.setattr(neuse.connection, "KEEPALIVE_OPTIONS", hasty)
    with Connection(process.address) as connection:
        responses = order(connection, "hold")
        next(responses)
        process.send_signal(fate)
        with pytest.raises(errors.Unreachable):
            next(responses)


async def test_closing_ends_calls_without_inviting_a_retry():
    async with scripted_server() as server:
        connection = Connection(server.address)
        responses, scorer = order(connection, "hold"), ScorerClient(connection)
        await asyncio.to_thread(next, responses)
        connection.close()
        for call in (lambda: next(responses), scorer.info):
            with pytest.raises(errors.NeuseError, match="has been closed"):
                await asyncio.to_thread(call)


async def test_a_deadline_stops_the_work():
    labels = {"method": "ScorerService/Score", "status": "DEADLINE_EXCEEDED"}
    before = REGISTRY.get_sample_value("neuse_calls_total", labels) or 0
    async with scripted_server() as server:
        assert type(await failure_of(server.address, "hold", timeout=1)) is errors.TimedOut
        await server.scripted.work_stopped.wait()
    assert REGISTRY.get_sample_value("neuse_calls_total", labels) == before + 1


@pytest.mark.parametrize("work", ["hold", "chatter"])
async def test_cancelling_stops_the_work(work, caplog):
    async with scripted_server() as server:
        with Connection(server.address) as connection:
            responses = order(connection, work)
            await asyncio.to_thread(next, responses)
            responses.close()
            await server.scripted.work_stopped.wait()
            assert server.calls.in_flight == 0
            await asyncio.to_thread(ScorerClient(connection).info)
    assert not caplog.records
