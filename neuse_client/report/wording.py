"""Numbers as people read them."""

from __future__ import annotations

from neuse.v1.media_pb2 import Cost


def percent(share: float) -> str:
    return f"{share:.0%}"


def seconds(value: float) -> str:
    return f"{value:.1f}\N{NO-BREAK SPACE}s"


def dollars(value: float) -> str:
    return f"${value:.4f}" if 0 < value < 0.01 else f"${value:,.2f}"


def cost(amount: Cost) -> str:
    if not amount.seconds:
        return dollars(amount.dollars) if amount.dollars else "Nothing"
    footage = f"{seconds(amount.seconds)} of footage"
    return f"{dollars(amount.dollars)} for {footage}" if amount.dollars else footage


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
