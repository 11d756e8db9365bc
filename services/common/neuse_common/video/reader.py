"""Decoding with PyAV."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from neuse.errors import BadInput
from neuse.v1 import media_pb2

TIME_SLACK_SECONDS = 1e-3


@dataclass(frozen=True)
class VideoProperties:
    width: int  # as displayed
    height: int
    duration: float  # seconds
    rate: Fraction
    has_audio: bool
    frame_times: tuple[float, ...]  # when each frame starts to show

    def index_at(self, seconds: float) -> int:
        """Return the number of the frame that shows at a time."""
        return max(bisect_right(self.frame_times, seconds + TIME_SLACK_SECONDS) - 1, 0)

    def message(self) -> media_pb2.VideoInfo:
        return media_pb2.VideoInfo(
            width=self.width,
            height=self.height,
            duration_seconds=self.duration,
            frames_per_second=float(self.rate),
            has_audio=self.has_audio,
        )


@dataclass(frozen=True)
class Frame:
    """A decoded frame. Converting it is most of the cost of reading, so that waits until asked."""

    index: int
    seconds: float
    decoded: av.VideoFrame

    def rgb(self, width: int | None = None, height: int | None = None) -> NDArray[np.uint8]:
        """Return upright RGB pixels, stretched to the given size or else at the displayed one."""
        return np.asarray(self.decoded.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA"))


@lru_cache(maxsize=64)
def probe(path: Path) -> VideoProperties:
    """Describe a file that never changes, such as a blob. Raises BadInput, naming the cause, if it is not playable."""
    try:
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            times = sorted(float(p.pts * p.time_base) for p in container.demux(stream) if p.pts is not None)
            rate = stream.guessed_rate or Fraction(24)
            shown = tuple(time - times[0] for time in times)
            has_audio = bool(container.streams.audio)
            return VideoProperties(stream.width, stream.height, shown[-1] + float(1 / rate), rate, has_audio, shown)
    except (av.FFmpegError, IndexError):
        raise BadInput("This file is not a playable video.") from None


def frames(path: Path, start: float = 0, end: float = math.inf) -> Iterator[Frame]:
    """Yield each frame that shows during [start, end), as a stream."""
    properties = probe(path)
    first = properties.index_at(start)
    with av.open(str(path)) as container:
        for index, (seconds, decoded) in enumerate(
            zip(properties.frame_times, container.decode(video=0), strict=False)
        ):
            if seconds >= end - TIME_SLACK_SECONDS:
                return
            if index >= first:
                yield Frame(index, seconds, decoded)


def frames_at(path: Path, times: Iterable[float]) -> Iterator[Frame]:
    """Yield the frame that shows at each time. The times may not fall."""
    properties = probe(path)
    stream = frames(path)
    frame = next(stream)
    for seconds in times:
        while frame.index < properties.index_at(seconds):
            frame = next(stream)
        yield frame
