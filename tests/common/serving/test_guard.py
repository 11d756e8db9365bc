"""Addresses, tokens and TLS."""

import asyncio
import socket
import stat

import grpc
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from neuse import addresses
from neuse.connection import Endpoint
from neuse.errors import NotConfigured, Unauthenticated, Unreachable
from neuse_client.connection import Connection
from neuse_client.services import ScorerClient
from neuse_common.serving.guard import Guard
from neuse_common.settings import Settings
from tests.common.serving.scripted_server import scripted_server
from tests.support.hosting import free_address, run_neuse, wait_until_ready


async def info(endpoint):
    with Connection(endpoint) as connection:
        return await asyncio.to_thread(ScorerClient(connection).info)


@pytest.mark.parametrize(
    "address", ["127.0.0.1:1", "127.8.9.1:1", "[::1]:1", "LocalHost:1", "unix:/a b", "dns:///localhost:1"]
)
def test_local_addresses(address):
    assert addresses.is_local(address)


@pytest.mark.parametrize(
    "address",
    ["0.0.0.0:1", "[::]:1", "localhost.example:1", "127.0.0.1.example:1", "dns:1", "ipv4:127.0.0.1:1,192.0.2.1:1"],
)
def test_other_addresses(address):
    assert not addresses.is_local(address)


@pytest.mark.parametrize("address", ["", "7450", ":7450", "localhost", "localhost:99999", "http://localhost:1"])
def test_malformed_addresses(address):
    with pytest.raises(NotConfigured, match="HOST:PORT"):
        Endpoint(address).channel()


def test_an_open_address_needs_a_token_or_client_certificates(ours):
    identity = {"tls_cert": ours.cert, "tls_key": ours.key}
    for enough in ({"token": "t"}, {**identity, "tls_client_ca": ours.ca}):
        Guard.for_calls(Settings(**enough)).check("0.0.0.0:7450")
    for too_little in ({}, identity, {"metrics_token": "t"}):
        with pytest.raises(NotConfigured, match="NEUSE_TOKEN"):
            Guard.for_calls(Settings(**too_little)).check("0.0.0.0:7450")


@pytest.mark.parametrize(
    ("env", "named"),
    [
        ({"NEUSE_LISTEN": "0.0.0.0:7452"}, "NEUSE_TOKEN"),
        ({"NEUSE_DRAIN_SECONDS": "soon"}, "NEUSE_DRAIN_SECONDS"),
        ({"NEUSE_TLS_CERT": "absent.crt", "NEUSE_TLS_KEY": "absent.key"}, "absent.key"),
    ],
)
def test_serve_refuses_in_one_sentence(env, named):
    result = run_neuse("serve", "checker", env=env)
    assert result.returncode == 2
    [sentence] = result.stderr.splitlines()
    assert named in sentence


def test_a_second_replica_refuses_a_store_of_its_own():
    result = run_neuse("serve", "generator", "--listen", free_address(), env={"NEUSE_REPLICA": "1"})
    assert result.returncode == 2
    assert "NEUSE_STORE_URL" in result.stderr


def test_bad_credentials_are_named(ours, strangers):
    for settings, named in [
        ({"token": " \n"}, "NEUSE_TOKEN"),
        ({"token": "two\nlines"}, "NEUSE_TOKEN"),
        ({"tls_cert": ours.cert}, "Set both"),
        ({"tls_client_ca": ours.ca}, "Set both"),
        ({"tls_cert": ours.cert, "tls_key": strangers.key}, "not a PEM certificate and its"),
        ({"tls_cert": ours.cert, "tls_key": ours.key, "tls_client_ca": ours.key}, "NEUSE_TLS_CLIENT_CA"),
    ]:
        with pytest.raises(NotConfigured, match=named):
            Guard.for_calls(Settings(**settings)).check("127.0.0.1:7450")
    with pytest.raises(NotConfigured, match="NEUSE_TLS_CA"):
        Endpoint("127.0.0.1:7450", tls_ca=ours.key).channel()


async def test_the_token_covers_all_but_health():
    async with scripted_server(token="the-token\n") as server:
        assert await info(Endpoint(server.address, "the-token"))
        for address in (server.address, server.host.own_address):
            for wrong in ("", "the-toke", "the-token2"):
                with pytest.raises(Unauthenticated, match="NEUSE_TOKEN"):
                    await info(Endpoint(address, wrong))
        await asyncio.to_thread(wait_until_ready, Endpoint(server.address))
        with Endpoint(server.address).channel() as channel, pytest.raises(grpc.RpcError) as raised:
            await asyncio.to_thread(ProtoReflectionDescriptorDatabase(channel).get_services)
        assert raised.value.code() == grpc.StatusCode.UNAUTHENTICATED


async def test_tls(ours, strangers, monkeypatch):
    async with scripted_server(tls_cert=ours.cert, tls_key=ours.key) as server:
        assert await info(Endpoint(server.address, tls_ca=ours.ca))
        for distrustful in (Endpoint(server.address, tls_ca=strangers.ca), f"tls://{server.address}"):
            with pytest.raises(Unreachable, match="not from an authority in NEUSE_TLS_CA"):
                await info(distrustful)
        with pytest.raises(Unreachable):
            await info(server.address)
        monkeypatch.setenv("SSL_CERT_FILE", str(ours.ca))
        assert await info(f"tls://{server.address}")


async def test_a_client_that_wants_tls_never_does_without(ours):
    async with scripted_server() as server:
        with pytest.raises(Unreachable):
            await info(Endpoint(server.address, tls_cert=ours.cert, tls_key=ours.key))


async def test_a_certificate_for_another_name_is_refused(ours):
    address = free_address().replace("127.0.0.1", "127.0.0.9")
    async with scripted_server(address, tls_cert=ours.cert, tls_key=ours.key):
        with pytest.raises(Unreachable, match="for another name"):
            await info(Endpoint(address, tls_ca=ours.ca))


async def test_mutual_tls_with_a_plain_port_for_probes_alone(ours, strangers):
    probes = free_address()
    async with scripted_server(
        tls_cert=ours.cert, tls_key=ours.key, tls_client_ca=ours.ca, probe_address=probes
    ) as server:
        assert await info(Endpoint(server.address, "", ours.ca, ours.cert, ours.key))
        for identity in ((), (strangers.cert, strangers.key)):
            with pytest.raises(Unreachable):
                await info(Endpoint(server.address, "", ours.ca, *identity))
        await asyncio.to_thread(wait_until_ready, Endpoint(probes))
        with pytest.raises(NotConfigured, match="does not run"):
            await info(probes)


async def test_a_proxy_variable_does_not_capture_local_calls(ours, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("grpc_proxy", "https_proxy", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        async with scripted_server() as plain, scripted_server(tls_cert=ours.cert, tls_key=ours.key) as secure:
            assert await info(plain.address)
            assert await info(Endpoint(secure.address, tls_ca=ours.ca))
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


async def test_a_socket_is_private(tmp_path):
    async with scripted_server(f"unix:{tmp_path}/s") as server:
        assert await info(server.address)
        assert stat.S_IMODE((tmp_path / "s").stat().st_mode) == 0o600


@pytest.mark.parametrize("kind", ["port", "socket"])
async def test_an_address_in_use_stays_with_its_server(kind, tmp_path):
    async with scripted_server(f"unix:{tmp_path}/s" if kind == "socket" else None) as first:
        with pytest.raises(NotConfigured, match="in use"):
            async with scripted_server(first.address):
                pass
        assert (await info(first.address)).model == first.host.own_address
