"""What a file says about itself besides its pictures: tags, an XMP record, and whether it is signed."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

from PIL import Image

from neuse_common.video import containers, webp

# MP4 and MOV keep these in boxes of the type `uuid`, at the top level.
_C2PA = UUID("d8fec3d6-1b0e-483c-9297-5828877ec481").bytes
_XMP = UUID("be7acfcb-97a9-42e8-9c71-999491e3afac").bytes
_MOST_XMP_BYTES = 16 << 20
_MOST_BOXES = 100_000
# These describe the source's own encoding, and would be false of the result.
_OF_THE_ENCODING = {"major_brand", "minor_version", "compatible_brands", "encoder", "duration", "timecode"}


@dataclass
class Tags:
    text: dict[str, str] = field(default_factory=dict)
    xmp: bytes = b""
    signed: bool = False  # with a C2PA manifest


def merged_tags(paths: Iterable[Path]) -> Tags:
    """Return the tags of all sources. Where several have one tag, the first wins."""
    merged = Tags()
    names = set(_OF_THE_ENCODING)  # in lower case, since Matroska writes every name in capitals
    for path in dict.fromkeys(paths):
        tags = _of_webp(path) if webp.is_webp(path) else _of_container(path)
        merged.text |= {name: value for name, value in tags.text.items() if name.lower() not in names}
        names |= {name.lower() for name in tags.text}
        merged.xmp, merged.signed = merged.xmp or tags.xmp, merged.signed or tags.signed
    return merged


def append_xmp(path: Path, xmp: bytes) -> None:
    """Add an XMP record to an MP4 or MOV file, which FFmpeg cannot do. Appending it keeps the index's offsets valid."""
    with path.open("ab") as file:
        file.write(struct.pack(">I4s16s", 24 + len(xmp), b"uuid", _XMP) + xmp)


def _of_container(path: Path) -> Tags:
    with containers.open_container(path) as container:
        tags, has_boxes = Tags(dict(container.metadata)), container.format.name.startswith("mov")
    if not has_boxes:
        return tags
    tags.xmp = tags.text.pop("xmp", "").encode()  # QuickTime's place for it, which FFmpeg reads
    with path.open("rb") as file:
        for name, size in _uuid_boxes(file):
            tags.signed |= name == _C2PA
            if name == _XMP and size <= _MOST_XMP_BYTES:
                tags.xmp = file.read(size)
    return tags


def _uuid_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Yield each such box's UUID and the size of its content, with the file at that content."""
    start = 0
    for _ in range(_MOST_BOXES):
        file.seek(start)
        size, kind = int.from_bytes(file.read(4)), file.read(4)
        if size == 1:
            size = int.from_bytes(file.read(8))
        if not 8 <= size < 1 << 40:  # 0 means that the box runs to the file's end
            return
        start += size
        if kind == b"uuid":
            yield file.read(16), max(start - file.tell(), 0)


def _of_webp(path: Path) -> Tags:
    """ComfyUI keeps its prompt and workflow in EXIF fields, each as a name, a colon and JSON."""
    with Image.open(path, formats=["WEBP"]) as image:
        fields = [value.partition(":") for value in image.getexif().values() if isinstance(value, str)]
        return Tags({name: value for name, _, value in fields if value.startswith("{")}, image.info.get("xmp", b""))
