"""What a call to an outside service needs: a valid address, a valid key and a TLS context."""

from __future__ import annotations

import os
import re
import ssl
from contextlib import suppress
from functools import cache
from types import ModuleType
from urllib.parse import urlsplit

from neuse.errors import NotConfigured


def checked_key(key: str, variable: str) -> str:
    """Return the key without the space around it. `variable` is where the user set it."""
    if not re.fullmatch(r"[!-~]*", key := key.strip()):
        raise NotConfigured(f"{variable} has spaces or other characters that no key has.")
    return key


def optional_key(variable: str) -> str:
    return checked_key(os.environ.get(variable, ""), variable)


def required_key(user: str, *variables: str) -> str:
    """Return the first of the environment variables that is set."""
    if not (key := next(filter(None, map(optional_key, variables)), "")):
        raise NotConfigured(f"{user} needs a key; set {variables[0]}.")
    return key


def checked_url(url: str, variable: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url := url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and re.fullmatch(r"\S+", url):
            return url.rstrip("/")
    raise NotConfigured(f"{variable} must be an address that starts with http:// or https://.")


def base_url(variable: str) -> str | None:
    """Return the address in an environment variable, if it is set."""
    url = os.environ.get(variable, "").strip()
    return checked_url(url, variable) if url else None


@cache
def tls_context(library: ModuleType) -> ssl.SSLContext:
    """Return the context of httpx or httpx2. Reading the certificates takes longer than a request to a local server."""
    context: ssl.SSLContext = library.create_ssl_context()
    return context
