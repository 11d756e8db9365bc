"""How to reach a neuse server: addresses, tokens and TLS. Clients and services connect the same way."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from neuse import addresses, tls
from neuse.errors import NotConfigured

CHUNK_BYTES = 1 << 20
JOB_ID_HEADER = "neuse-job-id"
TLS_SCHEME = "tls://"

Options = list[tuple[str, int | str]]
MESSAGE_OPTIONS: Options = [("grpc.max_receive_message_length", 64 << 20)]
# A call can be silent for minutes, so only pings tell a lost machine from a busy one.
KEEPALIVE_OPTIONS: Options = [
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
_BALANCING_OPTIONS: Options = [
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
]
_RECONNECT_OPTIONS: Options = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.use_local_subchannel_pool", 1),  # a new channel must not inherit a failed one's back-off
]


@dataclass(frozen=True)
class Endpoint:
    """A server's address (`HOST:PORT`, `dns:///NAME:PORT` or `unix:PATH`) and the credentials for it.

    A network connection uses TLS if any TLS file is given, or if the address starts with `tls://`.
    """

    address: str
    token: str = field(default="", repr=False)
    tls_ca: Path | None = None  # None trusts the system's authorities
    tls_cert: Path | None = None
    tls_key: Path | None = None

    @classmethod
    def from_environment(cls, address: str) -> Endpoint:
        paths = [os.environ.get(f"NEUSE_TLS_{name}") for name in ("CA", "CERT", "KEY")]
        return cls(address, os.environ.get("NEUSE_TOKEN", ""), *(Path(path) if path else None for path in paths))

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """What to pass as `metadata=` on every call."""
        return (("authorization", authorization(self.token)),) if self.token else ()

    def channel(self) -> grpc.Channel:
        if self._uses_tls:
            return grpc.secure_channel(self._target, self._credentials(), self._options())
        return grpc.insecure_channel(self._target, self._options())

    def aio_channel(self) -> grpc.aio.Channel:
        if self._uses_tls:
            return grpc.aio.secure_channel(self._target, self._credentials(), self._options())
        return grpc.aio.insecure_channel(self._target, self._options())

    @property
    def _target(self) -> str:
        return self.address.removeprefix(TLS_SCHEME)

    @property
    def _uses_tls(self) -> bool:
        asked = self.address.startswith(TLS_SCHEME) or any((self.tls_ca, self.tls_cert, self.tls_key))
        return asked and not addresses.is_socket(self._target)

    def _credentials(self) -> grpc.ChannelCredentials:
        trusted = tls.read_authorities(self.tls_ca, "NEUSE_TLS_CA") if self.tls_ca else tls.read_system_authorities()
        key, cert = tls.read_identity(self.tls_cert, self.tls_key) if self.tls_cert or self.tls_key else (None, None)
        return grpc.ssl_channel_credentials(trusted, key, cert)

    def _options(self) -> Options:
        # A proxy in `https_proxy` must get neither local calls nor an unencrypted token.
        may_use_proxy = not addresses.is_local(self._target) and self._uses_tls
        network = [] if addresses.is_socket(self._target) else [*KEEPALIVE_OPTIONS, *_BALANCING_OPTIONS]
        return [*MESSAGE_OPTIONS, *_RECONNECT_OPTIONS, *network, ("grpc.enable_http_proxy", int(may_use_proxy))]


def authorization(token: str, setting: str = "NEUSE_TOKEN") -> str:
    """Return the header value for a token. One that was read from a file often ends in a newline."""
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise NotConfigured(f"{setting} must be one line of printable ASCII characters.")
    return f"Bearer {token}"
