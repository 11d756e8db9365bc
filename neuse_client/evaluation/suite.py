"""Validates a suite's rows. Lines that may not be prompts, and columns that may be misnamed, are refused."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from neuse.errors import BadInput
from neuse_client.evaluation.suite_files import COLUMNS, KNOWN_COLUMNS, VIDEO_ENDING, Record, read_records

MAX_ROWS = 100_000

_COMMENT = re.compile(r"#(?!\d+$)|//|<!--")  # "#12" is a row's number
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|average|mean|count)"
    r"( (of )?(rows|prompts|videos|clips|cost))?([\s\d.,:;=$€%()]+(rows|prompts|videos|clips)?\)?)?",
    re.IGNORECASE,
)
# If one of these columns is misnamed, neuse would buy or translate something that the user did not intend. For each
# field: names that suggest that an unknown column was meant as that field, and a pattern for its cells.
_MISNAMED = {
    "video": (("video", "clip", "movie", "footage", "mp4"), rf"{VIDEO_ENDING}(\?\S*)?$"),
    "image": (("image", "img", "picture", "keyframe"), r"\.(png|jpe?g|webp|bmp|tiff?)(\?\S*)?$"),
    "spec": (("spec", "formula", "specification"), None),
}


@dataclass(frozen=True)
class Row:
    number: int  # from 1, among the suite's rows
    place: str  # such as "line 7"
    prompt: str
    video: Path | None
    image: Path | None  # what a generated video starts on
    spec: str
    theme: str
    complexity: str
    takes: tuple[Path, ...]


@dataclass(frozen=True)
class Suite:
    path: Path
    rows: list[Row]
    notes: list[str]  # for the user, on how it was read


def read_suite(path: Path) -> Suite:
    notes: list[str] = []
    try:
        filled = (record for record in read_records(path, notes) if any(record.cells.values()))
        records = list(islice(filled, MAX_ROWS + 1))
        if not 0 < len(records) <= MAX_ROWS:
            raise BadInput(
                f"a suite needs between 1 and {MAX_ROWS:,} rows, and this has {'more' if records else 'none'}."
            )
        rows = [_row(number, record, path.parent) for number, record in enumerate(records, 1)]
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    if unused := sorted({name for record in records for name, cell in record.cells.items() if cell} - KNOWN_COLUMNS):
        notes.append(f"Columns not used: {', '.join(map(repr, unused))}")
    return Suite(path, rows, notes)


def _row(number: int, record: Record, folder: Path) -> Row:
    place, cells = record.place, record.cells
    values = {field: _value(cells, names) for field, names in COLUMNS.items()}
    takes = values.pop("takes")
    takes = takes if isinstance(takes, list) else _text(takes, "takes", place).split("|")
    text = {field: _text(value, field, place) for field, value in values.items()}
    if not record.is_json:
        _refuse_other_lines(record, text["prompt"])
    if not text["prompt"] and not text["spec"]:
        raise BadInput(f"{place} has no `prompt`.")
    _refuse_misnamed_columns(record, text)
    video, image = (_path(folder, name) if (name := text.pop(field)) else None for field in ("video", "image"))
    paths = tuple(_path(folder, name) for take in takes if (name := _text(take, "takes", place)))
    text = {field: value.replace("\N{NO-BREAK SPACE}", " ") for field, value in text.items()}
    return Row(number, place, video=video, image=image, takes=paths, **text)


def _value(cells: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((cells[name] for name in names if cells.get(name) not in (None, "")), None)


def _refuse_other_lines(record: Record, prompt: str) -> None:
    """People write comments, totals and dividing lines among their prompts, and each would be bought as a video."""
    first_cell = next(cell for cell in record.cells.values() if cell)
    label = next((cell for cell in (prompt, first_cell) if _TOTAL.fullmatch(cell)), "")
    if comment := next((cell for cell in (prompt, first_cell) if _COMMENT.match(cell)), ""):
        kind, text = "a comment", comment
    elif label and (label == prompt or len(prompt.split()) < 3):  # beside a whole prompt, "count" is a theme
        kind, text = "a total", label
    elif prompt and not any(character.isalpha() for character in prompt):
        kind, text = "a number or a dividing line", prompt
    else:
        return
    raise BadInput(
        f"{record.place} looks like {kind} ({text[:40]!r}); remove it. In a .jsonl suite, any text can be a prompt."
    )


def _refuse_misnamed_columns(record: Record, given: Mapping[str, str]) -> None:
    for name, cell in record.cells.items():
        if name in KNOWN_COLUMNS or not cell or not isinstance(cell, str | int):
            continue
        for field, (_, pattern) in _MISNAMED.items():
            is_missing = not given[field] and not (field == "image" and given["video"])
            holds_one = pattern and re.search(pattern, str(cell).strip(), re.IGNORECASE)
            if is_missing and (holds_one or _is_named_like(name, field)):
                raise BadInput(
                    f"{record.place} has no `{field}`, but has {str(cell)[:40]!r} in the unknown column {name!r}; "
                    f"rename that column to `{field}`, or remove it."
                )


@cache
def _is_named_like(column: str, field: str) -> bool:
    stem = re.sub(r"_(path|file|filename|name|url|link)$", "", column)
    return bool(difflib.get_close_matches(stem, _MISNAMED[field][0], cutoff=0.8))


def _text(value: Any, field: str, place: str) -> str:
    if value is None or value != value:  # pandas writes a missing cell as NaN
        return ""
    if field in ("theme", "complexity"):
        if isinstance(value, list):  # VBench gives a prompt several dimensions
            return ", ".join(_text(item, field, place) for item in value if not isinstance(item, list))
        if isinstance(value, int | float):
            return f"{value:g}"
    if not isinstance(value, str) or re.search(r"[\0\ud800-\udfff]", value):
        raise BadInput(f"{place}: `{field}` must be text.")
    return value.strip()


def _path(folder: Path, name: str) -> Path:
    return folder / name.replace("\\", "/")  # as Windows writes paths
