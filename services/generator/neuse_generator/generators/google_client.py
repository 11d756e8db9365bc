"""Google's SDK, with its resends turned off."""

from __future__ import annotations

import httpx2
from google.genai import types

from neuse_generator.generators import providers
from neuse_generator.settings import GeneratorSettings


def http_options(base_url: str | None, timeout_multiple: int = 1) -> types.HttpOptions:
    return types.HttpOptions(
        base_url=base_url,
        timeout=round(GeneratorSettings.load().provider_timeout_seconds * timeout_multiple * 1000),
        retry_options=types.HttpRetryOptions(attempts=1),
        # Left to itself, the SDK prefers aiohttp if that is installed, and follows redirects.
        httpx_async_client=providers.http_client(httpx2),
    )
