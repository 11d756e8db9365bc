"""The format that an output's name asks for."""

from __future__ import annotations

from pathlib import Path

from neuse.errors import BadInput
from neuse.v1 import editor_pb2
from neuse_client.files import StrPath

_FORMATS = {
    ".mp4": editor_pb2.VIDEO_FORMAT_MP4,
    ".mov": editor_pb2.VIDEO_FORMAT_MOV,
    ".webm": editor_pb2.VIDEO_FORMAT_WEBM,
}


def format_of(path: StrPath) -> editor_pb2.VideoFormat.ValueType:
    if (suffix := Path(path).suffix.lower()) not in _FORMATS:
        raise BadInput(f"Cannot write {path}: end the name in .mp4 (H.264), .mov (ProRes) or .webm (VP9).")
    return _FORMATS[suffix]
