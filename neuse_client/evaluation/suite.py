"""Reading a suite: JSON Lines, a JSON array, a table as a spreadsheet saves it, or one prompt a line."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from neuse.errors import BadInput

MAX_BYTES = 64_000_000
MAX_ROWS = 100_000
HEADER_WITHIN_LINES = 50
# Each field's own name comes first, and wins where a suite has several of them.
COLUMNS = {
    "prompt": ("prompt", "prompts"),
    "video": ("video", "videos", "video_path", "video_file", "file", "filename", "file_name", "path"),
    "spec": ("spec", "formula"),
    "theme": ("theme", "category"),
    "complexity": ("complexity",),
    "takes": ("takes", "take"),
}
_KNOWN = {name for names in COLUMNS.values() for name in names}
_NO_DELIMITER = "\x1f"

Record = tuple[str, Mapping[str, Any]]  # where it is, for messages, and its cells by column


@dataclass(frozen=True)
class Row:
    number: int  # from 1, among the suite's rows
    place: str  # such as "line 7"
    prompt: str
    video: Path | None
    spec: str
    theme: str
    complexity: str
    takes: tuple[Path, ...]


@dataclass(frozen=True)
class Suite:
    path: Path
    rows: list[Row]
    unused_columns: list[str]


def read_suite(path: Path) -> Suite:
    text = read_text(path)
    try:
        records = [(place, cells) for place, cells in _records(text, path.suffix.lower()) if any(cells.values())]
        if not 0 < len(records) <= MAX_ROWS:
            raise BadInput(f"a suite needs between 1 and {MAX_ROWS:,} rows, and this has {len(records):,}.")
        rows = [_row(number, place, cells, path.parent) for number, (place, cells) in enumerate(records, 1)]
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return Suite(path, rows, sorted({name for _, cells in records for name in cells if name} - _KNOWN))


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise BadInput(f"Cannot read {path}: it is larger than {MAX_BYTES // 10**6} MB.")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"{path}: line {line} is not UTF-8 text; save the file as UTF-8 (in Excel, CSV UTF-8)."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadInput(f"{path}: line {line} has a null character, as UTF-16 does; save the file as UTF-8.")
    return re.sub(r"\r+\n?", lambda match: "\n" if "\n" in match[0] else "\n" * len(match[0]), text)


def _records(text: str, suffix: str) -> Iterator[Record]:
    text = re.sub(r"(?m)^```\w* *$", "", text)  # around a suite that was copied from a chat
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return _json_records(text)
    lines, is_table = text.split("\n"), suffix in (".csv", ".tsv")
    if header := _find_header(lines, is_table):
        return _table_records(lines, *header)
    if is_table:
        raise BadInput("there is no header with a `prompt` column; add one, or name a plain list of prompts .txt.")
    return ((f"line {number}", {"prompt": line.strip()}) for number, line in enumerate(lines, 1))


def _json_records(text: str) -> Iterator[Record]:
    """Accept any run of JSON values, so that pretty-printed objects and one whole array work too."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple)  # a dict would drop a repeated key silently
    position, line, space = 0, 1, re.compile(r"\s*")
    while (start := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BadInput(f"line {error.lineno} is not valid JSON ({error.msg.removesuffix(' at')}).") from None
        except (RecursionError, ValueError):
            raise BadInput(f"line {line} is nested too deeply, or has too long a number.") from None
        items = enumerate(value, 1) if isinstance(value, list) else [(0, value)]
        for number, item in items:
            place = f"item {number}" if number else f"line {line}"
            if not isinstance(item, str | tuple):
                raise BadInput(f'{place} must be an object such as {{"prompt": "A bird lands"}}.')
            yield place, {"prompt": item} if isinstance(item, str) else _cells(item, place)
        line += text.count("\n", start, position)


def _find_header(lines: Sequence[str], is_table: bool) -> tuple[int, str] | None:
    """Return the header's index and the delimiter. A title above it may well mention prompts, so most columns win."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    candidates = []
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for delimiter in ",;\t|":
            names = [_column(cell) for cell in line.split(delimiter)]
            known = _KNOWN.intersection(names)
            # In a list of prompts, one stray word is no header.
            is_plausible = is_table or len(known) > 1 or (index == first and (len(names) == 1 or delimiter == "\t"))
            if is_plausible and known.intersection(COLUMNS["prompt"] + COLUMNS["spec"]):
                candidates.append(((len(known), len(names)), index, delimiter if len(names) > 1 else _NO_DELIMITER))
    return max(candidates, key=lambda candidate: candidate[0])[1:] if candidates else None


def _table_records(lines: Sequence[str], header_index: int, delimiter: str) -> Iterator[Record]:
    text = io.StringIO("\n".join(lines[header_index:]))
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    while True:
        place = f"line {header_index + reader.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            raise BadInput(
                f'{place} has a stray quote; quote the whole cell and double those in it: """a"" OR ""b""".'
            ) from None
        header = header or cells
        if any(cells[len(header) :]):
            raise BadInput(
                f"{place} has more cells than the header; put quotes around a cell that holds {delimiter!r}."
            )
        if cells != header:  # joined files repeat it
            yield place, _cells(list(zip(header, cells, strict=False)), place)


def _column(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().strip("\"'").strip().casefold())


def _cells(pairs: Sequence[tuple[str, Any]], place: str) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in ((_column(name), value) for name, value in pairs):
        if name in _KNOWN and name in cells and cells[name] != value:
            raise BadInput(f"{place} has two different values for `{name}`; remove one of the columns.")
        cells[name] = value
    return cells


def _row(number: int, place: str, cells: Mapping[str, Any], folder: Path) -> Row:
    values = {field: next((cells[name] for name in names if name in cells), None) for field, names in COLUMNS.items()}
    takes = values.pop("takes")
    takes = takes if isinstance(takes, list) else _text(takes, "takes", place).split("|")
    text = {field: _text(value, field, place) for field, value in values.items()}
    if not text["prompt"] and not text["spec"]:
        raise BadInput(f"{place} has no `prompt`.")
    video = text.pop("video")
    paths = tuple(_path(folder, name) for take in takes if (name := _text(take, "takes", place)))
    text = {field: value.replace("\N{NO-BREAK SPACE}", " ") for field, value in text.items()}
    return Row(number, place, video=_path(folder, video) if video else None, takes=paths, **text)


def _text(value: Any, field: str, place: str) -> str:
    if value is None or value != value:  # pandas writes a missing cell as NaN
        return ""
    is_label = field in ("theme", "complexity") and isinstance(value, int | float)
    if not is_label and (not isinstance(value, str) or re.search(r"[\0\ud800-\udfff]", value)):
        raise BadInput(f"{place}: `{field}` must be text.")
    return f"{value:g}" if is_label else str(value).strip()


def _path(folder: Path, name: str) -> Path:
    return folder / name.replace("\\", "/")  # as Windows writes paths
