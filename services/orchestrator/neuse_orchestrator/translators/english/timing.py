"""Phrases that say when: "in the second half", "during the last second", "at 3 s", "0:02-0:04"."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from neuse_orchestrator.translators.windows import WHOLE_VIDEO, Window

OPENING = Window("%", 0, 20, vague=True)
CLOSING = Window("%", 80, 100, vague=True)

_COUNTS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_PARTS = {"half": 2, "third": 3, "quarter": 4}
_NUMBER = rf"(?:\d{{1,2}}:\d\d|\d{{1,4}}(?:\.\d+)?|{'|'.join(_COUNTS)})"
_ORDINAL = rf"(?:{'|'.join(_ORDINALS)}|\d{{1,2}}(?:st|nd|rd|th))"
_SECONDS = r"[ -]?(?:seconds?|secs?|s)\b"
_ABOUT = r"(?:about |around )?"
_AT = rf"(?:at|around|by) (?:the |{_ABOUT})"
_VIDEO = r"(?:the|this) (?:whole |entire )?(?:video|clip|scene|shot|sequence|footage)"
_OF_VIDEO = rf"(?: (?:of|into|through) {_VIDEO})?"
_NOT_A_PLACE = rf"(?: of {_VIDEO}|(?! of\b))"
_DURING = r"(?:(?:only )?(?P<during>in|during|at|within|for|throughout|over|on|by) the (?:very )?|^(?=.*seconds?$))"


def _number(text: str) -> float:
    for names in (_COUNTS, _ORDINALS):
        if text in names:
            return names.index(text) + 1
    minutes, _, seconds = text.rstrip("stndrh").rpartition(":")
    return 60 * float(minutes or 0) + float(seconds)


def _share(found: re.Match[str]) -> Window:
    parts = _PARTS[found["part"]]
    place = {"last": parts, "final": parts, "latter": parts, "middle": (parts + 1) / 2}.get(found["place"])
    place = min(parts, place or _number(found["place"]))
    return Window("%", round(100 * (place - 1) / parts), round(100 * place / parts))


def _edge_seconds(found: re.Match[str]) -> Window:
    seconds = _number(found["n"] or ("2" if "seconds" in found[0] else "1"))
    return Window("s", 0, seconds) if found["edge"] in ("first", "opening") else Window("end", -seconds, 0)


def _span(found: re.Match[str]) -> Window:
    start, end = sorted((_number(found["a"]), _number(found["b"])))
    return Window("s", start, end)


def _from(offset: float, length: float) -> Callable[[re.Match[str]], Window]:
    return lambda found: Window("s", _number(found["n"]) + offset, _number(found["n"]) + offset + length)


_PHRASES: list[tuple[str, Callable[[re.Match[str]], Window]]] = [
    (rf"{_DURING}(?P<place>{_ORDINAL}|last|final|latter|middle) (?P<part>half|third|quarter){_NOT_A_PLACE}", _share),
    (rf"{_DURING}(?P<edge>first|opening|last|final) (?:(?P<n>{_NUMBER})|few|couple of)?{_SECONDS}", _edge_seconds),
    (rf"{_DURING}(?P<n>{_ORDINAL}) second", _from(-1, 1)),
    (rf"(?:(?:from|between) )?(?P<a>{_NUMBER})(?:{_SECONDS})? ?(?:-|to|and) ?(?P<b>{_NUMBER}){_SECONDS}", _span),
    (r"(?:(?:from|between) )?(?P<a>\d{1,2}:\d\d) ?(?:-|to|and) ?(?P<b>\d{1,2}:\d\d)(?! ?[ap]m)", _span),
    (rf"{_AT}(?P<n>{_NUMBER}(?={_SECONDS})|00?:\d\d)(?:{_SECONDS})?(?: mark)?", _from(0, 0.5)),
    (rf"after {_ABOUT}(?P<n>{_NUMBER}){_SECONDS}", _from(0, float("inf"))),
    (rf"(?:within|before) (?P<n>{_NUMBER}){_SECONDS}", lambda found: Window("s", 0, _number(found["n"]))),
    (
        rf"(?:halfway|midway)(?: through{_NOT_A_PLACE}(?! (?:the|an?) )| through {_VIDEO}|(?=,))"
        rf"|(?:in|at) the (?:middle|midpoint) of {_VIDEO}(?<!scene)(?<!shot)",
        lambda _: Window("%", 40, 60),
    ),
    (
        rf"(?:at|in) the (?:very )?(?:start|beginning|outset){_NOT_A_PLACE}|in the (?:first|opening) (?:frame|moment)s?"
        rf"|(?:{_VIDEO}|^it) (?:begins|starts|opens)(?: (?:with|on|as|by showing))?"
        r"|^(?:begin|start|open)(?:s|ing)? (?:with|on)",
        lambda _: OPENING,
    ),
    (
        rf"(?:at|by|near|towards?) the (?:very )?end{_NOT_A_PLACE}"
        r"|(?:in|at) the (?:very )?(?:last|final) (?:frame|moment)s?"
        rf"|{_VIDEO} (?:ends|closes|finishes|concludes) (?:with|on|as)"
        r"|(?:^|(?<=and )|(?<=, )|(?<=then ))end(?:s|ing)? with",
        lambda _: CLOSING,
    ),
    (
        rf"(?:throughout|for|during|all through) {_VIDEO}|throughout(?=[,.]|$| and\b)|always"
        r"|(?:for )?the (?:whole|entire) time|at all times|all the time|in every frame|from start to (?:finish|end)",
        lambda _: WHOLE_VIDEO,
    ),
]
_COMPILED = [(re.compile(rf"(?i)\b(?:{pattern})\b{_OF_VIDEO}"), read) for pattern, read in _PHRASES]
DURATION = re.compile(rf"(?i) ?\bfor {_ABOUT}{_NUMBER}{_SECONDS}")


def take_time(text: str) -> tuple[str, Window | None]:
    """Return the text without its phrase of time, and the window that the phrase names."""
    lowered = "".join(character.lower()[0] for character in text)  # of the same length
    for pattern, read in _COMPILED:
        if found := pattern.search(lowered):
            window = read(found)
            whole = window.whole or found.groupdict().get("during") in ("for", "throughout")
            rest = f"{text[: found.start()].rstrip()} {text[found.end() :].lstrip()}"
            return rest.strip(), replace(window, whole=whole)
    return text, None
