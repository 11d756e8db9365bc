"""Single frames as image files."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neuse.errors import BadInput
from neuse_common.video import Reader
from neuse_generator.editor.spans import Span

MAX_THUMBNAILS = 256
MAX_THUMBNAIL_BYTES = 3 << 20  # together, to fit in one gRPC message


def keyframe_png(span: Span, last: bool) -> bytes:
    with Reader(span.path) as reader:
        return _encoded(reader.frame(span.last if last else span.first).rgb(), "PNG", compress_level=1)


def thumbnails(path: Path, times: Sequence[float], height: int, checkpoint: Callable[[], None]) -> list[bytes]:
    """Return a JPEG for each time, in the order given. None is larger than the video."""
    if height < 1 or len(times) > MAX_THUMBNAILS or not all(0 <= time < math.inf for time in times):
        raise BadInput(f"Thumbnails need a height above 0, and at most {MAX_THUMBNAILS} times from 0 on.")
    with Reader(path) as reader:
        video = reader.properties
        height = min(height, video.height)
        width = max(round(video.width * height / video.height), 1)
        indices = [video.index_at(time) for time in times]
        jpegs: dict[int, bytes] = {}
        for index in sorted(set(indices)):
            checkpoint()
            jpegs[index] = _encoded(reader.frame(index).rgb(width, height), "JPEG", quality=80)
            if sum(len(jpegs.get(each, b"")) for each in indices) > MAX_THUMBNAIL_BYTES:
                raise BadInput("These thumbnails would not fit in one reply; ask for fewer or smaller ones.")
    return [jpegs[index] for index in indices]


def _encoded(pixels: NDArray[np.uint8], image_format: str, **options: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, image_format, **options)
    return file.getvalue()
