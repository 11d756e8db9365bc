"""Counts what hosted models use in calls whose answers have no field for it, such as the wording of a continuation.

with collecting() as used:
    await translator.continuation(prompt, repair)  # calls count(Usage(...)) for each request
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from neuse.v1.media_pb2 import Usage

_collected: ContextVar[list[Usage]] = ContextVar("usage")


def count(usage: Usage) -> None:
    """Does nothing outside `collecting`."""
    _collected.get([]).append(usage)


@contextmanager
def collecting() -> Iterator[list[Usage]]:
    token = _collected.set([])
    try:
        yield _collected.get()
    finally:
        _collected.reset(token)


def totals(usage: Iterable[Usage]) -> list[Usage]:
    """Return one sum for each purpose and model."""
    sums: dict[tuple[str, str], Usage] = {}
    for used in usage:
        total = sums.setdefault((used.purpose, used.model), Usage(purpose=used.purpose, model=used.model))
        total.requests += used.requests
        total.input_tokens += used.input_tokens
        total.output_tokens += used.output_tokens
    return list(sums.values())
