"""A web server on loopback, which answers only its own page and programs that hold its token.

The token travels in the Authorization header alone. A cookie would also go to every other port of this machine, and an
address ends up in logs and referrers. The page is handed it after the `#` of its address, which no request carries.
"""

from __future__ import annotations

import secrets
import socket
from pathlib import Path
from typing import Any, Self

import uvicorn
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from neuse import __version__
from neuse.errors import BadInput, NeuseError, NotAllowed, Unauthenticated
from neuse_client.report.html import environment
from neuse_client.ui.body_limit import BodyLimit
from neuse_client.ui.errors import error_response, handle_errors

_SHUTDOWN_SECONDS = 1  # a stream of progress would otherwise hold the server until its job has ended
_RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def render(template: str, **values: Any) -> str:
    return environment(__package__).get_template(template).render(values)


class WebServer:
    """Listens from the moment it is made. Add routes to `app`, then call `run`."""

    def __init__(self, page_template: str, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise BadInput(f"Cannot listen on port {port}: {error.strerror}.") from None
        # asyncio sets this only on sockets of its own making. Without it each answer waits 40 ms for an ACK.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port: int = self._socket.getsockname()[1]
        self.token = secrets.token_hex(24)
        self.app = FastAPI(title="neuse", version=__version__, docs_url=None, redoc_url=None)
        self.app.add_middleware(BodyLimit)
        self.app.add_middleware(_Guard, port=self.port, token=self.token)
        self.app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
        self.app.get("/", include_in_schema=False)(lambda: HTMLResponse(render(page_template)))
        handle_errors(self.app)
        config = uvicorn.Config(
            self.app, log_level="error", ws="none", server_header=False, timeout_graceful_shutdown=_SHUTDOWN_SECONDS
        )
        self._server = uvicorn.Server(config)

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def url(self) -> str:
        """The address to open in a browser. It holds the token."""
        return f"{self.origin}/#token={self.token}"

    def run(self) -> None:
        """Serve until Ctrl-C or `stop`."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._socket.close()


class _Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (error_response(refusal) if refusal else self._app)(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> NeuseError | None:
        # Another host name means that someone has pointed their own domain at this machine.
        host = headers.get("Host")
        if host not in self._hosts or headers.get("Origin", f"http://{host}") != f"http://{host}":
            return NotAllowed(f"This server answers only its own page and programs, at http://{self._hosts[0]}.")
        if path == "/" or path.startswith("/static/"):  # the empty page and its scripts hold nothing private
            return None
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(token.encode(), self._token):
            return None
        return Unauthenticated("The token is missing or wrong; send the one that neuse printed, as a Bearer token.")
