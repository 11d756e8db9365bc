"""Access control for a server: its token, its certificates, and the addresses on which it needs neither."""

from __future__ import annotations

import hashlib
import hmac
import ssl
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from neuse import addresses, tls
from neuse.connection import authorization
from neuse.errors import NotConfigured
from neuse_common.settings import Settings


@dataclass(frozen=True)
class Guard:
    """The default admits everyone, without TLS."""

    header: str = field(default="", repr=False)  # the `authorization` that a caller must send
    cert: Path | None = None
    key: Path | None = None
    client_ca: Path | None = None

    @classmethod
    def for_calls(cls, settings: Settings) -> Guard:
        token = settings.token.get_secret_value()
        return cls(token and authorization(token), settings.tls_cert, settings.tls_key, settings.tls_client_ca)

    @classmethod
    def for_metrics(cls, settings: Settings) -> Guard:
        """Use NEUSE_METRICS_TOKEN if it is set, so that a scraper need not hold the token that can spend money."""
        if token := settings.metrics_token.get_secret_value():
            header = authorization(token, "NEUSE_METRICS_TOKEN")
            return cls(header, settings.tls_cert, settings.tls_key, settings.tls_client_ca)
        return cls.for_calls(settings)

    @property
    def uses_tls(self) -> bool:
        return any((self.cert, self.key, self.client_ca))

    def check(self, address: str) -> None:
        """Refuse an address or certificates that a server must not start with."""
        if addresses.is_socket(address):
            return
        addresses.host_and_port(address)
        if self.uses_tls:
            self.grpc_credentials()
        if not addresses.is_local(address) and self.open_at(address):
            raise NotConfigured(
                f"Other machines could reach {address}, so set NEUSE_TOKEN, "
                "or NEUSE_TLS_CERT, NEUSE_TLS_KEY and NEUSE_TLS_CLIENT_CA for mutual TLS."
            )

    def open_at(self, address: str) -> bool:
        """Whether anyone who can reach the address may call. A Unix socket is protected by its file permissions."""
        return not (self.header or self.client_ca or addresses.is_socket(address))

    def admits(self, header: str) -> bool:
        # Comparing digests, which all have one length, keeps the timing from revealing the token's length.
        given, wanted = (hashlib.sha256(text.encode(errors="replace")).digest() for text in (header, self.header))
        return not self.header or hmac.compare_digest(given, wanted)

    def grpc_credentials(self) -> grpc.ServerCredentials:
        clients = tls.read_authorities(self.client_ca, "NEUSE_TLS_CLIENT_CA") if self.client_ca else None
        return grpc.ssl_server_credentials([tls.read_identity(self.cert, self.key)], clients, clients is not None)

    def https_context(self) -> ssl.SSLContext | None:
        if self.cert is None:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        if self.client_ca:
            context.load_verify_locations(self.client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
        return context
