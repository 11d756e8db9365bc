"""What is known of a video once it has been probed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from neuse.v1 import media_pb2
from neuse_common.video.colour import Colour

TIME_SLACK_SECONDS = 1e-3  # Matroska and people both round times to milliseconds


@dataclass(frozen=True)
class Orientation:
    """What turns a stored picture upright: a transposition, then flips."""

    transposed: bool = False
    flipped_across: bool = False
    flipped_down: bool = False

    def upright(self, stored: NDArray[np.uint8]) -> NDArray[np.uint8]:
        turned = stored.swapaxes(0, 1) if self.transposed else stored
        return turned[:: -1 if self.flipped_down else 1, :: -1 if self.flipped_across else 1]


@dataclass(frozen=True)
class Keyframe:
    index: int
    seek_tick: int  # the earlier of its decoding and presentation times, since containers seek by either


@dataclass(frozen=True)
class Storage:
    """How the video stream is stored in the file."""

    stream: int | None  # None for WebP, which Pillow reads
    size: tuple[int, int]  # of the first frame, before pixel aspect and rotation
    colour: Colour
    orientation: Orientation = field(default_factory=Orientation)
    interlaced: bool = False
    # Each frame's timestamp. Empty where the file's cannot be trusted: frames are then counted from the start.
    ticks: Sequence[int] = ()
    keyframes: Sequence[Keyframe] = ()
    container: str = ""  # "mp4", "mov" or "webm", or empty for any other
    bits: int = 8  # for each sample
    has_subtitles: bool = False


@dataclass(frozen=True)
class Sound:
    stream: int
    sample_rate: int
    channels: int
    origin: float  # the file's own time at time 0, in seconds
    start: float  # seconds; negative if the sound starts before the picture
    end: float
    tracks: int = 1  # in the file, of which this is the default


@dataclass(frozen=True, eq=False)
class VideoProperties:
    width: int  # as displayed
    height: int
    duration: float  # seconds
    rate: Fraction  # where it varies, the usual one
    frame_times: Sequence[float] = field(repr=False)  # when each frame starts to show
    storage: Storage = field(repr=False)
    sound: Sound | None = None

    @property
    def has_audio(self) -> bool:
        return self.sound is not None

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
