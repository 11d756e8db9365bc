"""Helpers for paid providers: HTTP clients that never resend, downloads, and the classification of errors."""

from __future__ import annotations

import traceback
from collections.abc import AsyncGenerator, Iterator, Mapping
from types import ModuleType
from typing import Any

import structlog

from neuse.errors import BadInput, NeuseError, NotConfigured, Overloaded, Unavailable
from neuse_common.http.access import tls_context
from neuse_common.redaction import redact
from neuse_generator.settings import GeneratorSettings

log = structlog.get_logger()
CONNECT_SECONDS = 15
MAX_QUOTED_LENGTH = 400
# A gateway may answer these after it has passed the request on.
INCONCLUSIVE_STATUSES = (408, 409, 499)
# By name, since the SDKs are built on two HTTP libraries.
NEVER_SENT = ("ConnectError", "ConnectTimeout", "UnsupportedProtocol", "InvalidURL")


def http_client(
    library: ModuleType, headers: Mapping[str, str] | None = None, timeout_seconds: float | None = None
) -> Any:
    """Return an AsyncClient of httpx or httpx2 that needs no closing.

    A redirect would send an order again, and a reused connection that has gone stale would leave its outcome unknown.
    """
    return library.AsyncClient(
        headers=headers,
        verify=tls_context(library),
        follow_redirects=False,
        limits=library.Limits(max_keepalive_connections=0),
        timeout=library.Timeout(
            timeout_seconds or GeneratorSettings.load().provider_timeout_seconds, connect=CONNECT_SECONDS
        ),
    )


async def download(url: str, headers: Mapping[str, str] | None = None) -> AsyncGenerator[bytes]:
    """Yield a file. The headers go to the URL's own origin alone, whatever it redirects to."""
    import httpx2  # the local daemon starts without it

    def origin(address: httpx2.URL) -> object:
        return address.scheme, address.host, address.port

    async def authorize(request: httpx2.Request) -> None:
        for name, value in (headers or {}).items():
            request.headers.pop(name, None)
            if origin(request.url) == origin(httpx2.URL(url)):
                request.headers[name] = value

    client = http_client(httpx2)
    client.event_hooks = {"request": [authorize]}
    async with client, client.stream("GET", url, follow_redirects=True) as response:
        if not response.is_success:
            raise Unavailable(f"the link answered HTTP {response.status_code}")
        async for chunk in response.aiter_bytes():
            yield chunk


async def inline(content: bytes) -> AsyncGenerator[bytes]:
    """Yield a file that came inside a reply."""
    yield content


def quoted(text: str) -> str:
    """Return a provider's message as one short line with no secrets, to be quoted in an error."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in redact(text)).split())
    return line.rstrip(".") if len(line) <= MAX_QUOTED_LENGTH else line[:MAX_QUOTED_LENGTH] + "…"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _response(error: Exception) -> Any:
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response for response in responses if hasattr(response, "status_code")), None)


def status_of(error: Exception) -> int | None:
    return None if (response := _response(error)) is None else int(response.status_code)


def retry_after(error: Exception) -> float:
    """Return the seconds that a throttled caller was asked to wait."""
    header = _response(error).headers.get("retry-after", "")
    return float(header) if header.isdecimal() else 0


def describe(error: Exception) -> str:
    response = _response(error)
    return quoted(str(error) or type(error).__name__) if response is None else describe_reply(response)


def describe_reply(response: Any) -> str:
    try:
        words = "; ".join(_messages(response.json()))
    except ValueError:
        words = ""
    return quoted(f"HTTP {response.status_code} {words or response.text}")


def _messages(body: object) -> Iterator[str]:
    """Yield the parts of an error's JSON that are meant for people, wherever its provider puts them."""
    if isinstance(body, str):
        yield body
    elif isinstance(body, list):
        for item in body:
            yield from _messages(item)
    elif isinstance(body, dict):
        yield from _messages([body.get(key) for key in ("error", "message", "detail", "msg", "issues")])


def refusal(provider: str, error: Exception) -> NeuseError | None:
    """Return what to tell the caller if an error proves that an order created nothing, and else None."""
    status, words = status_of(error), describe(error)
    if isinstance(error, NotConfigured | BadInput | Unavailable):  # the plugin's own, raised before it sent anything
        return error
    if any(type(cause).__name__ in NEVER_SENT for cause in _causes(error)):
        return Unavailable(f"Cannot reach {provider} ({words}).")
    if status == 429:
        return Overloaded(f"{provider} is taking no more orders for now ({words}); try again later.")
    if status in (401, 402, 403):
        return NotConfigured(f"{provider} refused the key or the account ({words}).")
    if status in (301, 307, 308, 404, 405):
        return NotConfigured(f"{provider} has no such model or address ({words}).")
    if status and 400 <= status < 500 and status not in INCONCLUSIVE_STATUSES:
        return BadInput(f"{provider} refused the order ({words}).")
    return None


def log_error(event: str, error: BaseException) -> None:
    log.warning(event, error=redact("".join(traceback.format_exception(error))))
