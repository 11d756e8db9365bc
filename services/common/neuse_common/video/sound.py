"""Reading a video's sound, aligned so that sample 0 plays with the first frame."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard
from numpy.typing import NDArray

from neuse_common.video import containers
from neuse_common.video.probing import probe

Samples = NDArray[np.float32]  # one row a channel

_LEAD_IN_SECONDS = 1.0  # a decoder needs some packets to settle, and sound may lie before its picture in the file
_GAP_SECONDS = 0.02  # a smaller error in a timestamp is rounding, and correcting for it would cause a click
_CLOCK_JUMP_SECONDS = 1.0
_NEVER_CLIP = {"rematrix_maxval": "1"}  # scales a downmix from 5.1


@dataclass(frozen=True)
class SoundFormat:
    rate: int
    channels: int  # 1 or 2

    @property
    def layout(self) -> str:
        return "mono" if self.channels == 1 else "stereo"


class SoundReader:
    """Reads a video's sound, forwards only. Any stretch with no sound is returned as silence."""

    def __init__(self, path: Path, sound_format: SoundFormat) -> None:
        self._path, self._format = path, sound_format
        self._blocks: Generator[tuple[int, Samples], None, None] | None = None
        self._block: tuple[int, Samples] | None = None

    def read(self, start: int, stop: int) -> Samples:
        if self._blocks is None:
            self._blocks = self._decode(start / self._format.rate - _LEAD_IN_SECONDS)
            self._block = next(self._blocks, None)
        samples = np.zeros((self._format.channels, stop - start), np.float32)
        while self._block is not None:
            position, block = self._block
            end = position + block.shape[1]
            if (low := max(position, start)) < (high := min(end, stop)):
                samples[:, low - start : high - start] = block[:, low - position : high - position]
            if end > stop:
                break
            self._block = next(self._blocks, None)
        return samples

    def close(self) -> None:
        if self._blocks:
            self._blocks.close()

    def _decode(self, from_seconds: float) -> Generator[tuple[int, Samples], None, None]:
        """Yield blocks of sound, each with the number of its first sample."""
        video = probe(self._path)
        if video.sound is None:
            return
        origin, counted = video.sound.origin, not video.storage.ticks
        with containers.open_container(self._path) as container:
            decoded = _decoded(container, video.sound.stream, -math.inf if counted else origin + from_seconds)
            position: int | None = None
            for frame in _converted(decoded, self._format):
                stated = (position or 0) if frame.time is None else round((frame.time - origin) * frame.rate)
                position = stated if position is None else position
                strayed = (stated - position) / frame.rate
                if counted and abs(strayed) > _CLOCK_JUMP_SECONDS:
                    origin += strayed
                elif abs(strayed) > _GAP_SECONDS:
                    position = stated
                yield position, np.asarray(frame.to_ndarray(), np.float32)
                position += frame.samples


def _converted(decoded: Iterator[av.AudioFrame], target: SoundFormat) -> Iterator[av.AudioFrame]:
    """Resample and mix down. Mono stays mono: `read` copies it to both channels, which keeps its loudness."""
    for (_, layout, _), run in groupby(decoded, key=lambda frame: (frame.format.name, frame.layout.name, frame.rate)):
        layout = "mono" if av.AudioLayout(layout).nb_channels == 1 else target.layout
        resampler = av.AudioResampler("fltp", layout, target.rate, options=_NEVER_CLIP, threads=1)
        for frame in chain(run, [None]):
            yield from resampler.resample(frame)


def _decoded(container: InputContainer, index: int, from_seconds: float) -> Iterator[av.AudioFrame]:
    """Decode from a time of the file's own clock, or a little before."""
    stream = container.streams[index]
    assert isinstance(stream, av.AudioStream)
    for other in container.streams:
        other.discard = Discard.default if other is stream else Discard.all
    from_tick = from_seconds / (stream.time_base or 1)
    if from_tick > (stream.start_time or 0) and container.format.name.startswith("mov"):  # others may land late
        container.seek(int(from_tick), stream=stream)
    for packet in container.demux(stream):
        if packet.pts is None or packet.pts + (packet.duration or 0) >= from_tick:
            with suppress(av.FFmpegError):
                yield from packet.decode()
