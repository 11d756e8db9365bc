"""Asking the user before anything is bought. Every command that spends asks in the same way."""

from __future__ import annotations

import sys
from contextlib import suppress

import click

from neuse.errors import BadInput

yes_option = click.option(
    "-y",
    "--yes",
    is_flag=True,
    help="Accept the most that this can spend, and a doubtful reading, without being asked.",
)


def can_ask() -> bool:
    """A script must neither wait for an answer, nor give one by accident with the lines of its input."""
    return bool(sys.stdin and sys.stdin.isatty())


def agree(question: str, refusal: str, yes: bool, reason: str = "") -> None:
    """Return if `yes` is set or the user says yes on a terminal. Otherwise raise BadInput with the refusal."""
    if yes:
        return
    with suppress(click.Abort):
        if can_ask() and click.confirm(question, err=True):
            return
    raise BadInput(refusal, reason=reason)
