"""Animated WebP, which ComfyUI writes and FFmpeg does not read."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path

import av
import numpy as np
from PIL import Image

from neuse.errors import BadInput
from neuse_common.video import limits
from neuse_common.video.containers import STILL_IMAGE


def is_webp(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(12)
    return head[:4] == b"RIFF" and head[8:] == b"WEBP"


def read_headers(path: Path) -> tuple[tuple[int, int], list[int]]:
    """Return the size, and each frame's length in milliseconds. Pillow would decode every frame to tell."""
    limits.check_bytes(path.stat().st_size, limits.MAX_WEBP_BYTES)
    size, lengths = (0, 0), []
    with path.open("rb") as file:
        end = 8 + _number(file.read(12)[4:8])
        while file.tell() < end and (header := file.read(8))[:4].strip(b"\0"):
            chunk_bytes = _number(header[4:])
            body = file.read(min(chunk_bytes, 16))
            if header[:4] == b"VP8X":
                size = _number(body[4:7]) + 1, _number(body[7:10]) + 1
            elif header[:4] == b"ANMF":
                milliseconds = _number(body[12:15])
                lengths.append(milliseconds if milliseconds > 10 else 100)  # as browsers play it
                limits.check_length(0, len(lengths))
            file.seek(chunk_bytes + chunk_bytes % 2 - len(body), os.SEEK_CUR)
    if len(lengths) < 2:
        raise BadInput(STILL_IMAGE)
    limits.check_pixels(*size)
    return size, lengths


def decode(path: Path, count: int) -> Generator[tuple[int, av.VideoFrame], None, None]:
    try:
        with Image.open(path, formats=("WEBP",)) as image:
            for index in range(count):
                image.seek(index)
                pixels = np.asarray(image)
                yield index, av.VideoFrame.from_ndarray(pixels, format="rgba" if image.mode == "RGBA" else "rgb24")
    except (OSError, EOFError):
        raise BadInput("This WebP file is damaged.") from None


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")
