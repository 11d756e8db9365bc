"""Checks the user's marks against the formula and the video."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Mark


def matched_marks(marks: Iterable[Mark], propositions: Sequence[str]) -> list[Mark]:
    """Return the marks with their statements spelt as in the formula. Case, spacing and a full stop may differ."""
    matched = []
    for mark in marks:
        alike = [text for text in propositions if _plain(text) == _plain(mark.proposition)]
        if not alike:
            listed = ", ".join(f'"{text}"' for text in propositions)
            raise BadInput(f'A mark names "{mark.proposition}", but the statements are {listed}.')
        start = mark.start_seconds
        if not 0 <= start <= (mark.end_seconds if mark.HasField("end_seconds") else start):
            raise BadInput(f'The mark on "{mark.proposition}" must start at 0 or later, and not after its end.')
        matched.append(Mark())
        matched[-1].CopyFrom(mark)
        matched[-1].proposition = mark.proposition if mark.proposition in alike else alike[0]
    return matched


def check_within(marks: Iterable[Mark], duration: float) -> None:
    for mark in marks:
        if mark.start_seconds > duration:
            raise BadInput(
                f'The mark on "{mark.proposition}" starts at {mark.start_seconds:g} s, '
                f"but the video ends at {duration:g} s."
            )


def _plain(statement: str) -> str:
    return " ".join(statement.casefold().split()).removesuffix(".")
