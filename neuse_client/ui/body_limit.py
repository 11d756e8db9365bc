"""Refusing a body once it is known to be too large. Starlette's own refusal names no limit, and is no JSON."""

from __future__ import annotations

from http import HTTPStatus

from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2 << 20
_KEY = "neuse.max_body_bytes"


def allow_body(request: Request, max_bytes: int) -> None:
    """Give one request another limit, before its body is read."""
    request.scope[_KEY] = max_bytes


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        def check(size: int) -> None:
            if size > (limit := scope.get(_KEY, MAX_BODY_BYTES)):
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"This is larger than the limit of {limit:,} bytes"
                )

        async def receive_within_limit() -> Message:
            nonlocal received
            check(int(Headers(scope=scope).get("Content-Length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        await self._app(scope, receive_within_limit if scope["type"] == "http" else receive, send)
