"""Prompts written as JSON, which may be nested, hold lists of beats, or be slightly broken."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import json_repair

from neuse.errors import BadInput
from neuse_orchestrator.translators.structure.labels import role_of
from neuse_orchestrator.translators.structure.passages import Part, Passage, Piece, Role
from neuse_orchestrator.translators.structure.shot_headings import split_at_headings, times_in
from neuse_orchestrator.translators.structure.text import read_text

_START = re.compile(
    r"""(?:\[\s*)?\{\s*(?://.*\s*)?["'\u201c]?\w[\w :.-]*["'\u201d]?\s*:|\A\s*\[\s*"|\A\s*(?="\w+"\s*:)"""
)
_TIME_KEY = re.compile(
    r"(?i)(?:t|time(?:stamp|code|s)?|start|end|from|to|at|duration|length|sec(?:ond)?s?)(?:[_ ]?\w+)?"
)
_TIME_VALUE = re.compile(r"(?i)[\[(]?\d[\d:.,\s~-]*(?:(?:to|s|secs?|seconds?|秒)[\d:.\s~-]*){0,3}[\])]?")
_EMPTY = ("", "none", "null", "n/a", "no", "false", "true")
_DEEPEST = 30


def read_json(prompt: str) -> Iterator[Piece] | None:
    """Return None for a prompt that holds no JSON."""
    start = _START.search(prompt)
    if not start:
        return None
    body = prompt[start.start() :]
    after = re.search(r"(?<=[}\]])[^{}\[\]\"]*\Z", body)
    body = body[: after.start()] if after else body
    if not re.search(r'"\s*:', body):
        body = re.sub("[\u201c\u201d]", '"', body)  # a word processor curled them all
    try:
        value = json_repair.loads(body if body.lstrip()[0] in "[{" else f"{{{body}}}")
    except (ValueError, RecursionError):
        raise BadInput("The prompt looks like JSON but cannot be read as JSON; check its brackets.") from None
    around = read_text(prompt[: start.start()]), read_text(after[0] if after else "")
    return chain(around[0], _walk(value, "", None, 0), around[1])


def _walk(value: Any, key: str, role: Role | None, depth: int) -> Iterator[Piece]:
    if depth > _DEEPEST:
        raise BadInput(f"The prompt's JSON is nested more than {_DEEPEST} deep.")
    if role is Role.SPEECH and isinstance(value, dict) and (said := _said(value)):
        yield Passage(role, said)
        value = {name: item for name, item in value.items() if not isinstance(item, str)}
    if isinstance(value, dict):
        for name, item in value.items():
            headings = [piece for piece in split_at_headings(f"{name}:") if isinstance(piece, Part)]
            if headings and role in (None, Role.STORY, Role.SETTING):
                yield from (_timed(headings[0], item), *_walk(item, name, Role.STORY, depth + 1), None)
            elif not _is_time(name, item):
                yield from _walk(item, name, _role(name, item, role), depth + 1)
    elif isinstance(value, list):
        listed = role in (None, Role.STORY) and len(value) > 1
        for item in value:
            pieces = list(_walk(item, key, Role.STORY if listed else role, depth + 1))
            own = listed and not any(isinstance(piece, Part) for piece in pieces)
            part = _timed(Part(new_shot=bool(re.search("(?i)shot|scene|cut", key))), item)
            yield from (part, *pieces, None) if own else pieces
    elif str(value).strip().lower() in _EMPTY:
        if str(value).lower() != "true" and re.search("(?i)subtitle|caption|text|music|watermark|logo|dialog", key):
            yield Passage(Role.CONSTRAINT, f"no {key.replace('_', ' ')}")
    elif isinstance(value, str):
        yield from read_text(re.sub("[\u201c\u201d]", '"', value), role or (Role.UNKNOWN if key else Role.STORY))


def _role(key: str, value: Any, parent: Role | None) -> Role | None:
    role = role_of(key, None if parent is Role.STORY else parent)
    if isinstance(value, list) and re.search(r"(?i)(scene|shot|clip|segment|cut|frame)s$", key) and not parent:
        return Role.STORY
    if isinstance(value, dict) and role is Role.STORY and re.search("(?i)shot|visual|video|prompt", key):
        return None  # these group fields of every kind
    if isinstance(value, str) and key.lower() == "text" and parent is Role.STORY:
        return parent
    unknown_leaf = role is None and parent is Role.STORY and isinstance(value, str)
    return Role.UNKNOWN if unknown_leaf else role or parent


def _is_time(key: str, value: Any) -> bool:
    return bool(_TIME_KEY.fullmatch(key) and _TIME_VALUE.fullmatch(str(value).strip()))


def _timed(part: Part, fields: Any) -> Part:
    for key, value in fields.items() if isinstance(fields, dict) else ():
        times = times_in(str(value)) if _is_time(key, value) else []
        if len(times) > 1:
            part.start, part.end = min(times), max(times)
        elif times:
            kind = "duration" if re.match("(?i)dur|len|sec", key) else "end" if re.match("(?i)end|to", key) else "start"
            setattr(part, kind, times[0])
    return part


def _said(fields: dict[str, Any]) -> str:
    """Write {"character": "Troll", "line": "Hello"} as a line of a script."""
    texts = [item for item in fields.values() if isinstance(item, str) and item.strip().lower() not in _EMPTY]
    lines = [text for key, text in fields.items() if text in texts and re.search("(?i)line|text|dialog|speech", key)]
    line = max(lines or texts, key=len, default="")
    return line and f'{", ".join(text for text in texts if text != line)}: "{line}"'.removeprefix(": ")
