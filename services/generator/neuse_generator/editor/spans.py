"""Which frames a clip means.

A cut moves forward to the source's next frame boundary. So a frame belongs to the clip in which it starts, and two
clips that meet at any time share no frame and miss none.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Clip
from neuse_common.video import VideoProperties, probe
from neuse_common.video.properties import TIME_SLACK_SECONDS


@dataclass(frozen=True)
class Span:
    """A clip on its source's frame grid. It has no length if the clip lies between two boundaries."""

    path: Path
    video: VideoProperties
    start: Fraction  # seconds
    end: Fraction
    continues_previous: bool
    repeats_keyframe: bool  # its source's frame 0 should look just like the previous clip's last frame
    stretched: bool = False  # that frame was stretched to this source's shape, and not padded

    @classmethod
    def of(cls, clip: Clip, path: Path, name: str = "The clip") -> Span:
        video = probe(path)
        start, end = clip.start_seconds, clip.end_seconds
        if not 0 <= start < end:
            raise BadInput(
                f"{name} runs from {start:g} s to {end:g} s; it must start at 0 or later, and end after that."
            )
        if start >= video.duration or end >= video.duration + 1 / video.rate:
            raise BadInput(f"{name} runs to {end:g} s, past the end of its video at {video.duration:g} s.")
        steps = max(round(video.duration * video.rate), 1)
        first, stop = (min(math.ceil((time - TIME_SLACK_SECONDS) * video.rate), steps) for time in (start, end))
        repeats_keyframe = clip.continues_previous and not clip.first_frame_edited
        return cls(path, video, first / video.rate, stop / video.rate, clip.continues_previous, repeats_keyframe)

    @property
    def first(self) -> int:
        return min(self.video.index_at(float(self.start + 1 / self.video.rate / 2)), self.last)

    @property
    def last(self) -> int:
        return self.video.index_at(float(self.end - 1 / self.video.rate / 2))

    @property
    def reaches_end(self) -> bool:
        return self.last == len(self.video.frame_times) - 1

    def runs_on_from(self, other: Span) -> bool:
        """Whether there is no cut between the two at all."""
        return self.path == other.path and self.start == other.end

    def index_for(self, position: int, count: int, rate: Fraction) -> int:
        """Return the source frame for one of the `count` frames that show the clip at `rate`.

        Positions before 0 and from `count` on reach into the footage around the clip.
        """
        if position == count - 1:
            return self.last  # at any rate, since a continuation was generated from it
        index = self.video.index_at(float(self.start + position / rate + 1 / max(rate, self.video.rate) / 2))
        return min(max(index, self.first), self.last) if 0 <= position < count else index
