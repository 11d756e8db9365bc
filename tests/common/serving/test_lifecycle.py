"""Readiness, draining, and replicas that come and go."""

import asyncio
import json
import signal
import socket
import struct
import subprocess
import time
from unittest import mock

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from neuse import addresses
from neuse.connection import Endpoint
from neuse.errors import Unreachable
from neuse.v1 import generator_pb2, generator_pb2_grpc
from neuse_client.connection import Connection
from neuse_client.local_daemon import LocalDaemon
from neuse_client.services import CheckerClient, ScorerClient
from neuse_common.serving import hosting
from neuse_common.serving.service import Service
from neuse_common.storage.blobs import BlobStore
from tests.common.serving.scripted_server import order, scripted_server
from tests.support.hosting import NEUSE, free_address, hosted, wait_until_ready

SERVING, NOT_SERVING = health_pb2.HealthCheckResponse.SERVING, health_pb2.HealthCheckResponse.NOT_SERVING


async def health_of(address, service=""):
    async with Endpoint(address).aio_channel() as channel:
        request = health_pb2.HealthCheckRequest(service=service)
        return (await health_pb2_grpc.HealthStub(channel).Check(request, wait_for_ready=True, timeout=60)).status


async def test_readiness_waits_for_the_model_and_liveness_does_not():
    async with scripted_server(loaded=False) as server:
        assert await health_of(server.address, "liveness") == SERVING
        assert await health_of(server.address) == NOT_SERVING
        assert await health_of(server.address, "neuse.v1.ScorerService") == NOT_SERVING
        server.scripted.loaded.set()
        await asyncio.to_thread(wait_until_ready, Endpoint(server.address))
        assert await health_of(server.address, "neuse.v1.ScorerService") == SERVING


async def test_a_drain_finishes_work_and_ends_watches():
    probes = free_address()
    async with scripted_server(drain_seconds=600, probe_address=probes) as server:
        with Connection(server.address) as connection:
            work = order(connection, "hold")
            stub = generator_pb2_grpc.GeneratorServiceStub(connection.channel)
            watch = connection.stream(stub.Wait, generator_pb2.WaitRequest())
            health = health_pb2_grpc.HealthStub(connection.channel).Watch(health_pb2.HealthCheckRequest())
            for responses in (work, watch, health):
                await asyncio.to_thread(next, responses)

            server.stopping.set()
            with pytest.raises(Unreachable, match="shutting down"):
                await asyncio.to_thread(next, watch)
            with pytest.raises(Unreachable):
                await asyncio.to_thread(ScorerClient(connection).info)
            assert (await health_of(probes), await health_of(probes, "liveness")) == (NOT_SERVING, SERVING)

            server.scripted.released.set()
            assert (await asyncio.to_thread(next, work)).scores.duration_seconds == 1
            await server.running


async def test_a_drain_has_a_limit():
    async with scripted_server(drain_seconds=0.2) as server:
        with Connection(server.address) as connection:
            work = order(connection, "hold")
            await asyncio.to_thread(next, work)
            server.stopping.set()
            with pytest.raises(Unreachable):
                await asyncio.to_thread(next, work)
            await server.scripted.work_stopped.wait()


class Idle(Service):
    grpc_names, handles_media = (), False

    def register(self, server):
        pass


async def test_services_in_one_process_reach_each_other_while_draining():
    async with scripted_server(beside=Idle, drain_seconds=600) as server:
        with Connection(server.address) as outside, Connection(server.host.own_address) as inside:
            work = order(outside, "hold")
            await asyncio.to_thread(next, work)
            server.stopping.set()
            while await health_of(server.address) == SERVING:
                pass
            await asyncio.sleep(0.05)
            with pytest.raises(Unreachable, match="shutting down"):
                await asyncio.to_thread(ScorerClient(outside).info)
            assert await asyncio.to_thread(ScorerClient(inside).info)


async def test_sigterm_while_the_model_loads(scripted_process):
    process = scripted_process(PUPPET_START="slow")
    assert await health_of(process.address, "liveness") == SERVING
    process.terminate()
    assert process.wait(60) == 0
    assert [event["event"] for event in process.events()] == ["listening", "draining", "stopped"]


def test_a_failed_start_ends_the_process_in_one_sentence(scripted_process):
    process = scripted_process(PUPPET_START="fail")
    assert process.wait(60) == 2
    assert process.log.read_text().splitlines()[-1] == "Error: There is no such model."


def test_a_second_signal_ends_the_drain(scripted_process):
    process = scripted_process(NEUSE_DRAIN_SECONDS="600")
    wait_until_ready(Endpoint(process.address), process)
    with Connection(process.address) as connection:
        work = order(connection, "hold")
        next(work)
        process.send_signal(signal.SIGINT)
        while "draining" not in process.log.read_text():
            time.sleep(0.02)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert {event["level"] for event in process.events()} == {"info"}


def test_serve_announces_itself_as_json_once_ready():
    address = free_address()
    with subprocess.Popen(
        [*NEUSE, "serve", "checker", "--listen", address, "--json"], stdout=subprocess.PIPE
    ) as server:
        try:
            announced = json.loads(server.stdout.readline())
        finally:
            server.terminate()
    assert announced == {"services": ["checker"], "address": address, "pid": server.pid}


@pytest.mark.parametrize(("name", "collects"), [("generator", True), ("checker", False)])
async def test_a_media_service_alone_collects_its_own_garbage(tmp_path, monkeypatch, name, collects):
    collect = mock.AsyncMock()
    monkeypatch.setattr(BlobStore, "collect_forever", collect)
    async with hosted(tmp_path, name):
        assert collect.await_count == collects


class Names(asyncio.DatagramProtocol):
    """Answers every DNS question with `addresses`, as a cluster does for a headless Service."""

    def __init__(self, *addresses):
        self.addresses = list(addresses)

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, sender):
        question = query[12 : query.index(0, 12) + 5]
        found = self.addresses if question[-4:-2] == b"\0\1" else []
        records = [struct.pack(">HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(address) for address in found]
        header = query[:2] + struct.pack(">HHHHH", 0x8180, 1, len(records), 0, 0)
        self.transport.sendto(header + question + b"".join(records), sender)


async def test_a_new_replica_gets_calls_and_none_fails(monkeypatch):
    options = [
        (name, 300 if name == "grpc.max_connection_age_ms" else value) for name, value in hosting.NETWORK_OPTIONS
    ]
    monkeypatch.setattr(hosting, "NETWORK_OPTIONS", options)
    loop = asyncio.get_running_loop()
    dns, names = await loop.create_datagram_endpoint(lambda: Names("127.0.0.1"), local_addr=("127.0.0.1", 0))
    port = addresses.host_and_port(free_address())[1]
    async with scripted_server(f"127.0.0.1:{port}") as old, scripted_server(f"127.0.0.2:{port}") as new:
        with Connection(f"dns://127.0.0.1:{dns.get_extra_info('sockname')[1]}/scorer.test.:{port}") as connection:
            long_call = order(connection, "hold")
            await asyncio.to_thread(next, long_call)
            names.addresses.append("127.0.0.2")
            answered = [None]
            while set(answered[-2:]) != {old.host.own_address, new.host.own_address}:
                answered.append((await asyncio.to_thread(ScorerClient(connection).info)).model)
            old.scripted.released.set()
            assert (await asyncio.to_thread(next, long_call)).HasField("scores")
    dns.close()


def test_a_connection_outlives_the_local_daemon(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUSE_HOME", str(tmp_path))
    daemon = LocalDaemon()
    try:
        with Connection() as connection:
            checker = CheckerClient(connection)
            checker.info()
            daemon.stop()
            time.sleep(1.1)  # a pause, after which the connection looks for the daemon again
            assert checker.info().version
    finally:
        daemon.stop()
