"""Serves Prometheus's default registry, in which each service declares its own metrics."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from typing import Any

import structlog
from prometheus_client import MetricsHandler

from neuse.addresses import host_and_port
from neuse.errors import NotConfigured
from neuse_common.serving.guard import Guard

log = structlog.get_logger()


@contextmanager
def serving_metrics(address: str, guard: Guard) -> Iterator[None]:
    """Serve `/metrics` in a thread. Metrics reveal usage and spending, so they need authentication as calls do."""
    guard.check(address)
    try:
        server = _MetricsServer(host_and_port(address), guard)
    except OSError as error:
        raise NotConfigured(f"Cannot serve metrics on {address}: {error.strerror}.") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), name="metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class _MetricsServer(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: tuple[str, int], guard: Guard) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.guard = guard
        super().__init__(address, _Handler)
        if context := guard.https_context():
            # Each handshake then runs in its request's thread, where a silent peer holds up no one else.
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("a scrape failed", exc_info=True)


class _Handler(MetricsHandler):
    server: _MetricsServer
    timeout = 10  # seconds

    def do_GET(self) -> None:
        if self.server.guard.admits(self.headers.get("Authorization", "")):
            super().do_GET()
        else:
            self.send_error(HTTPStatus.UNAUTHORIZED)
