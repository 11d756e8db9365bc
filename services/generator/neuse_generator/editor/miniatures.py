"""Every frame of a stretch of video as a tiny grey picture, for searching."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from neuse_common.video import Reader
from neuse_common.video.colour import Colour
from neuse_common.video.planes import planes_of
from neuse_generator.editor.likeness import SIDE

_KEPT_BYTES = 64 << 20  # twenty minutes of video; one video is searched for each of many takes
_kept: OrderedDict[tuple[Path, int, int], NDArray[np.uint8]] = OrderedDict()
_lock = threading.Lock()


def miniatures(path: Path, first: int, last: int, checkpoint: Callable[[], None]) -> NDArray[np.uint8]:
    """Return the brightness of frames `first` to `last`, each stretched to a square. The file never changes."""
    with _lock:
        pictures = _kept.pop((path, first, last), None)
    if pictures is None:
        pictures = np.empty((last + 1 - first, SIDE, SIDE), np.uint8)
        with Reader(path) as reader:
            for index, picture in enumerate(pictures, first):
                checkpoint()
                picture[:] = planes_of(reader.frame(index).yuv((SIDE, SIDE), Colour(), "area"))[0]
    with _lock:
        _kept[path, first, last] = pictures
        while len(_kept) > 2 and sum(each.nbytes for each in _kept.values()) > _KEPT_BYTES:
            _kept.popitem(last=False)
    return pictures
