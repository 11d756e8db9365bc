"""Asking the user, on a terminal only, before a job or a suite spends money or paid footage is deleted."""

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
    """Whether stdin is a terminal. A script must not hang on a question, nor answer it with its piped input."""
    return bool(sys.stdin and sys.stdin.isatty())


def agree(question: str, refusal: str, yes: bool, reason: str = "") -> None:
    """Return if `yes` is set or the user says yes on a terminal. Otherwise raise BadInput with the refusal."""
    if yes:
        return
    with suppress(click.Abort):
        if can_ask() and click.confirm(question, err=True):
            return
    raise BadInput(refusal, reason=reason)
