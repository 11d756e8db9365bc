"""The file formats of a suite, each read into records: JSON, a table, a workbook, or one prompt a line."""

from __future__ import annotations

import csv
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import chardet

from neuse.errors import BadInput

MAX_BYTES = 64_000_000
HEADER_WITHIN_LINES = 50
# Each field's own name comes first, and wins where a suite has several of them.
COLUMNS = {
    "prompt": ("prompt", "prompts", "prompt_en"),
    "video": ("video", "videos", "video_path", "video_file", "file", "filename", "file_name", "path", "video_list"),
    "image": ("image", "image_path", "image_file"),
    "spec": ("spec", "formula"),
    "theme": ("theme", "category", "dimension"),
    "complexity": ("complexity",),
    "takes": ("takes", "take"),
}
KNOWN_COLUMNS = {name for names in COLUMNS.values() for name in names}
VIDEO_ENDING = r"\.(mp4|m4v|mov|webm|mkv|avi|gif|mpe?g|wmv|mxf)"
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")  # those that Excel and Notepad write in Western locales
_NOT_TEXT = "not text in UTF-8, UTF-16 or Windows-1252; save it as .xlsx or as CSV UTF-8."
_NO_DELIMITER = "\x1f"


class Record(NamedTuple):
    place: str  # for messages, such as "line 7"
    cells: Mapping[str, Any]  # by column
    is_json: bool = False  # so it cannot be a comment, a heading or a total


def read_records(path: Path, notes: list[str]) -> Iterator[Record]:
    """Yield the file's records, empty ones too. `notes` gains what the user should know about how it was read."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        yield from _workbook_records(_read_bytes(path))
        return
    text, encoding = _decode(_read_bytes(path))
    if encoding == "Windows-1252" and (example := re.search(r".{0,30}[^\0-\x7f].{0,30}", text)):
        notes.append(f"Read as Windows-1252: {example[0]!r}. If that is garbled, save the file as UTF-8.")
    text = re.sub(r"(?m)^```\w* *$", "", text)  # around a suite that was copied from a chat
    lines, is_table = text.split("\n"), suffix in (".csv", ".tsv")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        yield from _json_records(text)
    elif header := _find_header(lines, is_table):
        yield from _table_records(_csv_rows(lines, *header), f"; put quotes around a cell that holds {header[1]!r}")
    elif is_table:
        raise BadInput("there is no header with a `prompt` column; add one, or name a plain list of prompts .txt.")
    else:
        yield from _line_records(lines)


def read_text(path: Path) -> str:
    try:
        return _decode(_read_bytes(path))[0]
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"cannot read it: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise BadInput(f"it is larger than {MAX_BYTES // 10**6} MB.")
    return content


def _decode(content: bytes) -> tuple[str, str]:
    """Return the text, with each line ending as one newline, and its encoding."""
    encoding = chardet.detect(content, max_bytes=MAX_BYTES, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        raise BadInput(f"it is {_NOT_TEXT}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadInput(f"line {line} has a null character, so it is {_NOT_TEXT}")
    return re.sub(r"\r+\n?", lambda end: "\n" if "\n" in end[0] else "\n" * len(end[0]), text), encoding


def _line_records(lines: Sequence[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if re.search(rf"(?i)\w{VIDEO_ENDING}\b", line):
            raise BadInput(
                f"line {number} names a video, but with no header each whole line is a prompt; "
                "save a table as .csv under a header such as `prompt,video`."
            )
        yield Record(f"line {number}", {"prompt": line.strip()})


def _json_records(text: str) -> Iterator[Record]:
    """Accept any run of JSON values, so that pretty-printed objects and one whole array work too."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple)  # a dict would drop a repeated key silently
    position, line, space = 0, 1, re.compile(r"\s*")
    while (start := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            is_comment = text.startswith(("#", "//"), error.pos)
            cause = "JSON has no comments" if is_comment else error.msg.removesuffix(" at")
            raise BadInput(f"line {error.lineno} is not valid JSON ({cause}).") from None
        except (RecursionError, ValueError):
            raise BadInput(f"line {line} is nested too deeply, or has too long a number.") from None
        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield from _json_item_records(item, f"item {number}")
        else:
            yield from _json_item_records(value, f"line {line}")
        line += text.count("\n", start, position)


def _json_item_records(item: Any, place: str) -> Iterator[Record]:
    if isinstance(item, str):
        item = (("prompt", item),)
    if not isinstance(item, tuple):
        raise BadInput(f'{place} must be an object such as {{"prompt": "A bird lands"}}.')
    if all(re.search(rf"(?i){VIDEO_ENDING}$", name) for name, _ in item):  # VBench's map of video to prompt
        for video, prompt in item:
            yield Record(f"the entry {video!r}", {"video": video, "prompt": prompt}, is_json=True)
        return
    cells = _cells(item, place)
    videos = cells.get("video_list")  # in VBench's *_full_info.json, the samples of one prompt
    for sample in [{"video_list": video} for video in videos or [""]] if isinstance(videos, list) else [{}]:
        yield Record(place, cells | sample, is_json=True)


def _workbook_records(content: bytes) -> Iterator[Record]:
    sheets = {}
    for title, rows in _sheets(content).items():
        ranks = [(_header_rank(row), index) for index, row in enumerate(rows[:HEADER_WITHIN_LINES])]
        rank, start = max(ranks, key=lambda candidate: candidate[0][0], default=((0, 0), 0))
        if rank[0]:
            sheets[title] = [(f"row {number}", row) for number, row in enumerate(rows[start:], start + 1)]
    if not sheets:
        raise BadInput("no sheet has a header with a `prompt` column; add one.")
    if len(sheets) > 1:
        raise BadInput(f"the sheets {' and '.join(map(repr, sheets))} each have prompts; save each as its own file.")
    return _table_records(sheets.popitem()[1], "; give each column a name")


def _sheets(content: bytes) -> dict[str, list[list[str]]]:
    """Return the cells of each visible sheet as text, with each formula's last result."""
    from openpyxl import load_workbook  # slow to import

    sheets: dict[str, list[list[str]]] = {}
    characters = 0
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # some programs state a wrong size
                sheets[sheet.title] = []
                for values in sheet.iter_rows(values_only=True):
                    cells = ["" if value is None else str(value).strip() for value in values]
                    sheets[sheet.title].append(cells)
                    characters += len(cells) + sum(map(len, cells))
                    if characters > MAX_BYTES:
                        raise BadInput(f"it holds more than {MAX_BYTES // 10**6} MB of text.")
    except BadInput:
        raise
    except Exception:  # openpyxl passes on whatever its zip and XML readers raise
        raise BadInput("it is damaged, has a password, or is no Excel workbook; save it again as .xlsx.") from None
    return sheets


def _header_rank(cells: Sequence[str]) -> tuple[int, int]:
    """Return a line's number of known columns, and of cells. The first is 0 unless it has a prompt or a spec column."""
    known = KNOWN_COLUMNS.intersection(map(_column, cells))
    return len(known) if known.intersection(COLUMNS["prompt"] + COLUMNS["spec"]) else 0, len(cells)


def _find_header(lines: Sequence[str], is_table: bool) -> tuple[int, str] | None:
    """Return the header's index and the delimiter. A title above it may well mention prompts, so most columns win."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    candidates = []
    for index, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        for delimiter in ",;\t|":
            cells = line.split(delimiter)
            known, width = _header_rank(cells)
            # In a list of prompts, the word "prompt" between two commas does not make a header.
            opens_the_file = index == first and (delimiter == "\t" or all(len(cell.split()) <= 2 for cell in cells))
            if known > 1 or (known and (is_table or opens_the_file)):
                candidates.append(((known, width), index, delimiter if width > 1 else _NO_DELIMITER))
    return max(candidates, key=lambda candidate: candidate[0])[1:] if candidates else None


def _csv_rows(lines: Sequence[str], header_index: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    text = io.StringIO("\n".join(lines[header_index:]))
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"line {header_index + reader.line_num + 1}"
        try:
            yield place, [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            raise BadInput(
                f'{place} has a stray quote; quote the whole cell and double those in it: """a"" OR ""b""".'
            ) from None


def _table_records(rows: Iterable[tuple[str, list[str]]], advice_on_extra_cells: str) -> Iterator[Record]:
    """The first row is the header."""
    header: list[str] = []
    for place, cells in rows:
        header = header or cells
        if any(cells[len(header) :]):
            raise BadInput(f"{place} has more cells than the header{advice_on_extra_cells}.")
        if [*map(_column, cells)] != [*map(_column, header)]:  # joined files repeat it
            # A column with no name keeps its cells, since they may be videos.
            names = [name or f"column {number}" for number, name in enumerate(header, 1)]
            yield Record(place, _cells(list(zip(names, cells, strict=False)), place))


def _column(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().strip("\ufeff\"'").strip().casefold())


def _cells(pairs: Sequence[tuple[str, Any]], place: str) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in ((_column(name), value) for name, value in pairs):
        if name in KNOWN_COLUMNS and name in cells and cells[name] != value:
            raise BadInput(f"{place} has two different values for `{name}`; remove one of the columns.")
        cells[name] = value
    return cells
