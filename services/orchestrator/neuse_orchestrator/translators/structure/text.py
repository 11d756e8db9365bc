"""Prompts written as text: vendors' flags and weights, labelled fields, and the headings of a shot list."""

from __future__ import annotations

import re
from collections.abc import Iterator

from neuse_orchestrator.translators.structure.labels import role_of
from neuse_orchestrator.translators.structure.passages import Part, Passage, Piece, Role
from neuse_orchestrator.translators.structure.shot_headings import split_at_headings

_FLAG = re.compile(
    r"(?<!\S)(?:--?(?:no|neg|negative)(?=[ :=]) *[:=]?(?P<negative>(?:(?! --?[a-z]).)+)"
    r"|-camera(?: (?:zoom|pan|rotate|in|out|up|down|left|right|cw|ccw))+"
    r"|(?:--[a-z][\w-]*|-(?:ar|motion|fps|gs|seed)\b)(?:[ =](?:[\d:./]+\w*|true|false|high|low|raw|\w+(?= --| *$)))?"
    r"|<(?:lora|lyco|embedding):[^>]*>|#[a-z]\w+|https?://\S+)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = (
    r"^[ \t]*(?:#+ *|\*\*)([^\n:*]{1,40})(?:\*\*)?[ \t]*$|^[ \t]*\[([^\n\]:]{1,30})\]:?|【([^】]{1,30})】:?|<(\w+)>"
    r"|^((?:[A-Z][a-z]+(?: & | )?){1,3})$(?=\n\S)"
)
_TABLE = re.compile(r"^(\|.*)\n\|[-:| ]+\n((?:\|.*\n?)+)", re.MULTILINE)
_MARKUP = [
    (r"\(+([^():\n]+):\s?\d\.\d+\)+|\({2,}([^()\n]+)\){2,}", r"\1\2"),  # weights
    (r"::-?[\d.]*", ","),
    (r"</\w+>|```\w*|^[-=_|: ]{3,}$", "\n"),
    (r"\*+(?! )|(?<=\S)\*+|^#+ |@", ""),
    (r"【(.*?)】", r"[\1]"),
]
_LABEL = re.compile(
    r"(?:^[ \t]*(?:[-*] +)?|(?<=[.!?;。|,\])\"]) *|(?P<open>[(\[])|(?<= )(?=negative prompt))"
    r"(?P<label>[^\W\d][\w/&'-]*(?: [\w/&'-]+){0,3})(?: ?\([^()\n]*\))? ?:(?!\d\d?\b)[ \t]*",
    re.MULTILINE | re.IGNORECASE,
)
_NO_LABEL = re.compile(
    r"(?i)^(?:an?|the|s?he|it|they) \w+ |^镜头."
    r"|\b(?:wide|low|high|close|medium|slow|static|aerial|tracking|handheld|cut|pov|lapse)\b"
)
_BULLET = re.compile(r"^[ \t]*(?:[-*]|[a-h][.)])[ \t]+(.*?)\.?[ \t]*$", re.MULTILINE)
_SENTENCE_END = r"(?<=[.!?。])(?<!\b\w\.)\s+(?=(?:[^\"]*\"[^\"]*\")*[^\"]*$)"


def read_text(text: str, role: Role = Role.STORY) -> Iterator[Piece]:
    """`role` is that of the text which has no label."""
    flags = list(_FLAG.finditer(text))
    text = re.sub(_HEADING, _as_label, _TABLE.sub(_as_fields, _FLAG.sub("", text)), flags=re.MULTILINE)
    for pattern, replacement in _MARKUP:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    for piece in split_at_headings(text) if role is Role.STORY else [text]:
        yield from [piece] if isinstance(piece, Part) else _fields(piece, role, one_line="\n" not in text.strip())
    yield from (Passage(Role.NEGATIVE, flag["negative"].strip(' "')) for flag in flags if flag["negative"])
    yield from (Passage(Role.TECHNICAL, flag[0]) for flag in flags if not flag["negative"])


def _as_fields(table: re.Match[str]) -> str:
    """Write each row of a Markdown table as a shot, with its columns' headings for labels."""
    headings, *rows = (re.split(r" *\| *", row.strip("| ")) for row in [table[1], *table[2].splitlines()])
    lines = []
    for number, row in enumerate(rows, 1):
        cells = list(zip(headings, row, strict=False))
        lines.append(
            f"Step {number}" + "".join(f" [{cell}]" for name, cell in cells if re.match("(?i)time|sec|dur", name))
        )
        lines += [f"{name}: {cell}" for name, cell in cells if re.search(r"[^\W\d]{2}", cell) and role_of(name)]
    return "\n".join([*lines, ""])


def _as_label(heading: re.Match[str]) -> str:
    name = heading[heading.lastindex or 0]
    is_a_label = role_of(name) and not re.search(r"\d", name) and len(name.replace("&", "").split()) <= 2
    return f"\n{name}: " if is_a_label else heading[0]


def _fields(text: str, default: Role, one_line: bool) -> Iterator[Passage]:
    role, label, position = default, None, 0
    heading: tuple[Role, int] | None = None  # a label with nothing after it, and its indent
    for following in (*_LABEL.finditer(text), None):
        next_role: Role | None = default
        if following:
            opens_line = text[: following.start()][-1:] in "\n"
            indent = len(following[0]) - len(following[0].lstrip(" \t-*"))
            heading = heading if heading and (not opens_line or indent > heading[1]) else None
            next_role = _role(following, heading[0] if heading else None, text)
            if not next_role:
                continue
            if not heading and text[following.end() :][:1] == "\n":
                heading = next_role, indent
        value = text[position : following.start() if following else None]
        own, rest = _value(value, role, label, one_line) if label else (value, "")
        for found_role, found in ((role, own), (default, rest)):
            if re.search(r"\w", found):
                bullet = (
                    r"Then \1." if found_role is Role.STORY and label and found is own else r"\1."
                )  # listed actions
                yield Passage(found_role, _BULLET.sub(bullet, found).strip(" \t\n,;|"))
        if following and next_role:
            role, label, position = next_role, following, following.end()


def _role(label: re.Match[str], parent: Role | None, text: str) -> Role | None:
    """A sentence can have a colon too, as in "A man sings in the light:", and so can a line of speech."""
    if _NO_LABEL.search(label["label"]) or text.count('"', 0, label.start("label")) % 2:
        return None
    role = role_of(label["label"], parent)
    if text[label.end() :][:1] == '"' and role in (None, Role.SPEECH, Role.SUBJECT):
        return None  # it stays, as the speaker's name
    return role or parent


def _value(text: str, role: Role, label: re.Match[str], one_line: bool) -> list[str]:
    """Split what follows a label into its value, and the unlabelled text after that."""
    if role is Role.STORY and not label["open"]:
        return [text, ""]
    if label["open"] or text[:1] == "\n":
        ending = r"[)\]]" if label["open"] else r"(?<=\S)[ \t]*\n[ \t]*\n"
    else:
        one_sentence = role in (Role.STYLE, Role.CAMERA) or (one_line and role not in (Role.NEGATIVE, Role.SPEECH))
        ending = rf"\n|{_SENTENCE_END}" if one_sentence else r"\n"
    return [*re.split(ending, text, maxsplit=1), ""][:2]
