"""Keeps secrets out of logs and error messages, where libraries like to quote URLs and headers."""

from __future__ import annotations

import json
import os
import re

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"(?<!TLS)_(KEY|TOKEN|SECRET)$|PASSWORD$")
_SHORTEST_SECRET = 8  # characters; hiding a placeholder such as "none" would garble ordinary words
_URL_PASSWORD = re.compile(r'(://[^\s/:"\\]{0,256}:)[^\s/"\\]{1,1024}(?=@)')
_URL_QUERY = re.compile(r'(://[^\s?"\\]{1,1024}\?)[^\s"\'\\]+')  # a signed link is as good as a key


def redact(text: str) -> str:
    """Hide the environment's keys and tokens, and the passwords and queries of URLs. JSON stays valid."""
    secrets = (os.environ.get(name, "").strip() for name in os.environ if _SECRET_NAME.search(name))
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(json.dumps(secret)[1:-1], HIDDEN).replace(secret, HIDDEN)
    return _URL_QUERY.sub(rf"\1{HIDDEN}", _URL_PASSWORD.sub(rf"\1{HIDDEN}", text))
