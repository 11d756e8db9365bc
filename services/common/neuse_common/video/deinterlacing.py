"""Deinterlacing with FFmpeg's bwdif filter, which gives one progressive frame for each interlaced one."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby

import av
import av.filter


def deinterlaced(numbered: Iterator[tuple[int, av.VideoFrame]]) -> Iterator[tuple[int, av.VideoFrame]]:
    for layout, run in groupby(numbered, key=lambda pair: _layout_of(pair[1])):
        graph = av.filter.Graph()
        graph.threads = 1  # the codecs already use the cores
        steps = (("buffer", layout), ("bwdif", "mode=send_frame:deint=interlaced"), ("buffersink", None))
        graph.link_nodes(*(graph.add(*step) for step in steps)).configure()
        numbers: deque[int] = deque()  # the filter looks one frame ahead
        for index, frame in chain(run, [(-1, None)]):
            numbers.append(index)
            graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    whole = graph.vpull()
                    yield numbers.popleft(), whole


def _layout_of(frame: av.VideoFrame) -> str:
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
        f":colorspace={frame.colorspace}:range={frame.color_range}:time_base=1/1"
    )
