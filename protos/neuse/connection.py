"""How to reach a neuse server: addresses, tokens and TLS. Clients and services connect the same way."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

import grpc

CHUNK_BYTES = 1 << 20
JOB_ID_HEADER = "neuse-job-id"
MESSAGE_OPTIONS = (("grpc.max_receive_message_length", 64 << 20),)
_CHANNEL_OPTIONS = (
    *MESSAGE_OPTIONS,
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2000),
)


@dataclass(frozen=True)
class Endpoint:
    """A server's gRPC address (`HOST:PORT`, `dns:///NAME:PORT` or `unix:PATH`) and how to be trusted by it."""

    address: str
    token: str = field(default="", repr=False)
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None

    @classmethod
    def from_environment(cls, address: str) -> Endpoint:
        paths = [os.environ.get(f"NEUSE_TLS_{name}") for name in ("CA", "CERT", "KEY")]
        return cls(address, os.environ.get("NEUSE_TOKEN", ""), *(Path(path) if path else None for path in paths))

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """What to pass as `metadata=` on every call."""
        return (("authorization", f"Bearer {self.token}"),) if self.token else ()

    def channel(self) -> grpc.Channel:
        if credentials := self._credentials():
            return grpc.secure_channel(self.address, credentials, _CHANNEL_OPTIONS)
        return grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)

    def aio_channel(self) -> grpc.aio.Channel:
        if credentials := self._credentials():
            return grpc.aio.secure_channel(self.address, credentials, _CHANNEL_OPTIONS)
        return grpc.aio.insecure_channel(self.address, _CHANNEL_OPTIONS)

    def _credentials(self) -> grpc.ChannelCredentials | None:
        if self.tls_ca is None or self.address.startswith("unix:"):
            return None
        ca, key, cert = (path.read_bytes() if path else None for path in (self.tls_ca, self.tls_key, self.tls_cert))
        return grpc.ssl_channel_credentials(ca, key, cert)
