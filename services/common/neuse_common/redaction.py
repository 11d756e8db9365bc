"""Keeps secrets out of logs and error messages, where libraries and providers like to quote URLs and headers."""

from __future__ import annotations

import json
import os
import re

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"((?<!TLS_)KEY|TOKEN|SECRET|PASSWORD)$")  # NEUSE_TLS_KEY is a path
# No pattern matches a quote or a backslash, so JSON stays valid. Each keeps its first group.
_SECRET_PATTERNS = [
    re.compile(r'(://[^\s/:"\\]{0,256}:)[^\s/"\\]{1,1024}(?=@)'),  # a URL's password
    re.compile(r'(://)[^\s/:@"\\]{1,1024}(?=@)'),  # a URL's user with no password, which is often a token
    re.compile(r'(://[^\s?"\\]{1,1024}\?)[^\s"\'\\]+'),  # a URL's query, since a signed link is as good as a key
    re.compile(r"(Bearer )[\w.~+/=-]{16,}", re.IGNORECASE),
    re.compile(r"()ya29\.[\w.-]+"),  # Google's access tokens, which are in no variable
]


def redact(text: str) -> str:
    """Hide the environment's keys, any access token, and the credentials and queries of URLs."""
    secrets = (value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= (8 if secret.isalpha() else 6):  # hiding a placeholder such as "none" would garble words
            text = text.replace(json.dumps(secret)[1:-1], HIDDEN).replace(secret, HIDDEN)
    for pattern in _SECRET_PATTERNS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text
