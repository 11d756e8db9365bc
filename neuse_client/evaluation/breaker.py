"""A circuit breaker, so that a suite stops ordering when a provider or the scorer keeps failing."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

MAX_FAILURES = 3  # in a row
MAX_BILLED_FAILURES = 2


class Breaker:
    """Counts failures separately for each kind of work, so that good originals do not hide that every repair fails."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._active: Counter[str] = Counter()
        self._failures: dict[str, list[bool]] = {}  # since the last success: whether each was billed
        self.stop_reason = ""

    @contextmanager
    def turn(self, kind: str) -> Iterator[bool]:
        """Yield whether to go on. After a failure, work of that kind goes one at a time until one succeeds."""
        with self._changed:
            self._changed.wait_for(lambda: self.stop_reason or not (self._failures.get(kind) and self._active[kind]))
            self._active[kind] += 1
        try:
            yield not self.stop_reason
        finally:
            with self._changed:
                self._active[kind] -= 1
                self._changed.notify_all()

    def succeeded(self, kind: str) -> None:
        with self._changed:
            self._failures.pop(kind, None)

    def failed(self, kind: str, error: str, billed: bool) -> None:
        with self._changed:
            failures = self._failures.setdefault(kind, [])
            failures.append(billed)
            if len(failures) >= MAX_FAILURES or sum(failures) >= MAX_BILLED_FAILURES:
                self.stop(f"The suite was stopped after {len(failures)} failures in a row. The last: {error}")

    def stop(self, reason: str) -> None:
        with self._changed:
            self.stop_reason = self.stop_reason or reason
            self._changed.notify_all()
