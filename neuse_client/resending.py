"""Retrying an idempotent call for a few seconds, when its server cannot be reached."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from neuse.errors import Unreachable

Result = TypeVar("Result")

PAUSE_SECONDS = 0.25
_RESEND_SECONDS = 3  # enough for another replica, or a restarted daemon, to take the call


def resending(call: Callable[[], Result]) -> Result:
    deadline = None
    while True:
        try:
            return call()
        except Unreachable:
            deadline = deadline or time.monotonic() + _RESEND_SECONDS
            if time.monotonic() > deadline:
                raise
            time.sleep(PAUSE_SECONDS)
