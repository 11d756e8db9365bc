"""The first step of every translation: split a prompt into its story and the rest. It needs no model and no grammar."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from neuse.errors import BadInput
from neuse_orchestrator.translators.structure.json_fields import read_json
from neuse_orchestrator.translators.structure.passages import Part, Passage, Piece, Role, Structure
from neuse_orchestrator.translators.structure.speech import without_speech
from neuse_orchestrator.translators.structure.text import read_text

MAX_PARTS = 32  # as many as a formula has statements

_PLAIN_MARKS = str.maketrans({
    **dict.fromkeys("\u2018\u2019", "'"), **dict.fromkeys("\u2010\u2011\u2013\u2212", "-"), "\u2014": " - ",
    "\u2192": " -> ", "\u2022": "\n- ", "\r": "\n", **dict.fromkeys("\u200b\ufeff\0", ""),
})  # fmt: skip
_QUOTES = str.maketrans(dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb\u300c\u300d", '"'))
_CUT = re.compile(
    r"(?i)\bcuts?(?: back)? to\b|\b(?:hard|smash|match|jump) cut|(?:^|\| )(?:[\w-]+ ){0,2}?"
    r"(?:dissolve|close-?up|(?:wide|medium|long|aerial|drone|reverse|macro)(?: shot|[,.:]|$)|(?:low|high).angle)"
)
_TITLE = re.compile(
    r"\A(?!Close|Wide|Medium)\"?(?:\(?(?:[A-Z][\w'-]*|of|the|and|&)\)? ?){1,6}\"?(?:(?:[.:]\s+|\n\s*"
    r"| - +)(?=[^\s\"])|\Z)"
)


def read_structure(prompt: str) -> Structure:
    text = unicodedata.normalize("NFKC", prompt).replace("\r\n", "\n")
    text = re.sub(r"(?<= )\u2014(?=[a-z]+ \d)", "--", text).translate(_PLAIN_MARKS)  # a phone turns -- into a dash
    text = re.sub(r"[^\S\n]{9,}", " " * 8, text).strip()
    structure = _assembled(read_json(text) or read_text(text.translate(_QUOTES)))
    if len(structure.parts) > MAX_PARTS:
        raise BadInput(f"The prompt has {len(structure.parts)} shots or steps, and the limit is {MAX_PARTS}.")
    for part in structure.parts:
        _find_story(part, structure)
        part.new_shot |= any(_CUT.search(one.text) for one in part.passages if one.role in (Role.STORY, Role.CAMERA))
        stories = [without_speech(one) if one.role is Role.STORY else [one] for one in part.passages]
        part.passages = [passage for story in stories for passage in story]
    _fill_in_times(structure.parts)
    return structure


def _assembled(pieces: Iterable[Piece]) -> Structure:
    outside = current = Part()
    parts: list[Part] = []
    for piece in pieces:
        if isinstance(piece, Passage):
            current.passages.append(piece)
        else:
            current = piece or outside
            parts += [piece] if piece else []
    parts = [part for part in parts if part.passages]
    if parts and outside.story and (parts[0].start or 0) > 0:  # the story begins before the first time is named
        opening = [passage for passage in outside.passages if passage.role is Role.STORY]
        parts.insert(0, Part(opening, start=0))
        outside.passages = [passage for passage in outside.passages if passage not in opening]
    if len(parts) < 2 and not (parts and parts[0].start):
        return Structure([Part(outside.passages + [passage for part in parts for passage in part.passages])])
    shared = [replace(one, role=Role.SUBJECT) if one.role is Role.STORY else one for one in outside.passages]
    # A field that only the last part has is a closing note on the whole video.
    usual = {passage.role for part in parts[:-1] for passage in part.passages} | {Role.STORY, Role.SPEECH, Role.CAMERA}
    for part in parts:
        moved = [one for one in part.passages if one.role is Role.NEGATIVE or one.role not in usual]
        if part.story:
            shared, part.passages = shared + moved, [one for one in part.passages if one not in moved]
    return Structure(parts, shared)


def _find_story(part: Part, structure: Structure) -> None:
    """Drop a shot's title. With no field for the action, the story is in those for the subject or the scene."""
    for roles in ((Role.SUBJECT, Role.SETTING, Role.UNKNOWN), (Role.CAMERA, Role.STYLE)):
        part.passages = part.passages if part.story else part.told_by(*roles).passages
    for index, passage in enumerate(part.passages if len(structure.parts) > 1 else ()):
        title = _TITLE.match(passage.text) if passage.role is Role.STORY else None
        if title and len(part.story) > title.end():
            named = Passage(Role.TECHNICAL, title[0].strip(" \n.:-"))
            part.passages[index : index + 1] = [named, replace(passage, text=passage.text[title.end() :])]
        if passage.role is Role.STORY:
            break


def _fill_in_times(parts: list[Part]) -> None:
    for earlier, part in pairwise([Part(start=0, end=0), *parts]):
        if part.start is None and (part.duration or part.end):
            part.start = earlier.end
        if part.end is None and part.start is not None and part.duration:
            part.end = part.start + part.duration
        if earlier.end is None and earlier.start is not None and (part.start or 0) > earlier.start:
            earlier.end = part.start
    starts = [part.start for part in parts if part.start is not None]
    for part in parts:
        if starts != sorted(starts) or (part.end is not None and part.end <= (part.start or 0)):
            part.start = part.end = None  # each shot counts from its own start, so only the order is known
