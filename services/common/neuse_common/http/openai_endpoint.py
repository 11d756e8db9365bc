"""OpenAI, or a server that speaks its API: which key goes there, and its failures as one sentence each.

endpoint = OpenAIEndpoint("LLM", "NEUSE_LLM", model, base_url, api_key, timeout_seconds)
async with endpoint.client(max_retries=1) as client:
    with endpoint.explained("a chat completion"):
        reply = await client.chat.completions.create(...)
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2
import openai
from pydantic import SecretStr, ValidationError

from neuse.errors import NeuseError, NotConfigured, Overloaded, Unavailable
from neuse_common.http import access
from neuse_common.redaction import HIDDEN, redact

OPENAI_URL = "https://api.openai.com/v1"
CONNECT_SECONDS = 10
_NO_KEY = "unused"  # the SDK insists on a key, and local servers ignore it


@dataclass(frozen=True)
class OpenAIEndpoint:
    noun: str  # its name in error messages, such as "LLM"
    prefix: str  # error messages name the settings PREFIX_BASE_URL and PREFIX_API_KEY
    model: str
    base_url: str  # if empty, OPENAI_BASE_URL and the other OPENAI_* variables apply
    api_key: SecretStr
    timeout_seconds: float

    @property
    def url(self) -> str:
        if self.base_url:
            return access.checked_url(self.base_url, f"{self.prefix}_BASE_URL")
        return access.base_url("OPENAI_BASE_URL") or OPENAI_URL

    def key(self) -> str:
        url, key = self.url, access.checked_key(self.api_key.get_secret_value(), f"{self.prefix}_API_KEY")
        if not self.base_url:
            key = key or access.optional_key("OPENAI_API_KEY")
        if not key and url == OPENAI_URL:
            raise NotConfigured(f"The {self.noun} needs {self.prefix}_API_KEY, or a server in {self.prefix}_BASE_URL.")
        return key or _NO_KEY

    def client(
        self, max_retries: int, on_retry: Callable[[openai.RetryEvent], None] | None = None
    ) -> openai.AsyncOpenAI:
        withheld = []
        # OpenAI's organisation, project and custom headers must not go to another server.
        if self.base_url:
            custom = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").split("\n")]
            withheld = ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
        headers = dict.fromkeys(withheld, openai.omit) | {"Authorization": f"Bearer {self.key()}"}
        return openai.AsyncOpenAI(
            api_key=self.key(),
            base_url=self.url,
            timeout=httpx2.Timeout(self.timeout_seconds, connect=CONNECT_SECONDS),
            max_retries=max_retries,
            on_retry=on_retry,
            default_headers=headers,  # type: ignore[arg-type]  # the SDK honours `omit` here, but types it out
            # A redirect would take the request, and every header but the key, to a server that nobody chose.
            http_client=openai.DefaultAsyncHttpxClient(verify=access.tls_context(httpx2), follow_redirects=False),
        )

    @contextmanager
    def explained(self, expected: str) -> Iterator[None]:
        """Turn the SDK's errors into ours. `expected` names what a good reply is."""
        try:
            yield
        except openai.APIError as error:
            raise self._failure(error) or self.unexpected(expected) from None
        except (json.JSONDecodeError, UnicodeDecodeError, ValidationError):
            raise self.unexpected(expected) from None

    def unexpected(self, expected: str) -> Unavailable:
        return Unavailable(f"The {self.noun} endpoint did not answer with {expected}; check its base URL.")

    def _failure(self, error: openai.APIError) -> NeuseError | None:
        it = f"The {self.noun} endpoint"
        match error:
            case openai.APITimeoutError() if not isinstance(error.__cause__, httpx2.ConnectTimeout):
                return Unavailable(f"{it} did not answer within {self.timeout_seconds:g} seconds.")
            case openai.APIConnectionError():
                return Unavailable(f"{it} cannot be reached; check {self.prefix}_BASE_URL.")
            case openai.AuthenticationError() | openai.PermissionDeniedError():
                return NotConfigured(f"{it} refused the key; check {self.prefix}_API_KEY.")
            case openai.NotFoundError():
                return NotConfigured(f"{it} has no model {self.model}; check its name and the base URL.")
            case openai.RateLimitError():
                return Overloaded(f"{it} is over its rate limit or its quota; try again later.")
            case openai.APIStatusError(body={"message": str(said)}):
                said = redact(said if self.key() == _NO_KEY else said.replace(self.key(), HIDDEN))
                return Unavailable(f"{it} failed with {error.status_code}: {brief(said) or 'no reason given'}.")
            case openai.APIStatusError():
                return Unavailable(f"{it} failed with {error.status_code}.")
        return None


def brief(text: str) -> str:
    """Return the first line of a server's message, shortened so that it can be quoted in an error."""
    return text.strip().partition("\n")[0][:200].rstrip(".:")
