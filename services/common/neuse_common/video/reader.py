"""Getting frames by number or by time, decoding as little as that takes."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer

from neuse.errors import BadInput
from neuse_common.video import containers, webp
from neuse_common.video.colour import Colour
from neuse_common.video.deinterlacing import deinterlaced
from neuse_common.video.frame import Converter, Frame
from neuse_common.video.probing import probe
from neuse_common.video.properties import TIME_SLACK_SECONDS, Keyframe

Numbered = tuple[int, av.VideoFrame]

_SEEK_FROM_FRAMES = 12  # a seek that saves fewer is slower than decoding on
_LONGEST_DAMAGE_SECONDS = 1.0


class Reader:
    """Random access to a video's frames, fastest in rising order. Memory use does not grow with the length."""

    def __init__(self, path: Path) -> None:
        self.properties = probe(path)
        self._path = path
        self._storage = self.properties.storage
        self._converter = Converter()
        self._decoded: Generator[Numbered, None, None] | None = None
        self._wanted = 0
        self._shown: Frame | None = None  # the latest frame at or before the wanted one
        self._ahead: Frame | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stop()
        self._converter = Converter()  # the old one holds buffers

    def _stop(self) -> None:
        if self._decoded:
            self._decoded.close()
        self._decoded = self._shown = self._ahead = None

    def frame(self, index: int) -> Frame:
        """Return a frame by its number. As in a player, the one before stands in for one that is damaged."""
        keyframes = self._storage.keyframes
        passed = bisect_right(keyframes, index, key=lambda keyframe: keyframe.index)
        keyframe = keyframes[passed - 1] if passed else None
        jump = keyframe is not None and keyframe.index > self._wanted + _SEEK_FROM_FRAMES
        if self._decoded is None or index < self._wanted or jump:
            self._restart(keyframe)
        self._advance(index)
        # With gradual refresh, a picture is whole only some time after the packet that is marked as the keyframe.
        for earlier in (keyframes[passed - 2] if passed > 1 else None, None):
            if self._shown is None and keyframe is not None:
                self._restart(earlier)
                self._advance(index)
        seconds, shown = self.properties.frame_times[index], self._shown
        if shown is None or (index > shown.index + 1 and seconds - shown.seconds > _LONGEST_DAMAGE_SECONDS):
            raise BadInput(f"This video is damaged: its picture cannot be decoded at {seconds:.1f} s.")
        return Frame(index, seconds, shown.decoded, shown.colour, self.properties, self._converter)

    def _advance(self, index: int) -> None:
        assert self._decoded is not None
        self._wanted = index
        while self._shown is None or self._shown.index < index:
            if self._ahead is None:
                if (numbered := next(self._decoded, None)) is None:
                    return
                number, decoded = numbered
                colour, seconds = Colour.of(decoded, self._storage.size), self.properties.frame_times[number]
                self._ahead = Frame(number, seconds, decoded, colour, self.properties, self._converter)
            if self._ahead.index > index:
                return
            self._shown, self._ahead = self._ahead, None

    def _restart(self, keyframe: Keyframe | None) -> None:
        self._stop()
        count = len(self.properties.frame_times)
        self._decoded = webp.decode(self._path, count) if self._storage.stream is None else self._decode(keyframe)

    def _decode(self, keyframe: Keyframe | None) -> Generator[Numbered, None, None]:
        ticks = self._storage.ticks
        for seek in (True, False) if keyframe else (False,):
            with containers.open_container(self._path) as container:
                stream = containers.picture_stream(container)
                packets = self._packets_from(keyframe, container, stream, seek)
                if packets is None:
                    continue
                decoder = containers.open_decoder(stream)
                if ticks and decoder.name == "h264" and not self._storage.interlaced:
                    packets = self._skipping(packets, decoder)
                decoded = containers.decode(decoder, packets)
                if ticks:
                    numbered = _by_timestamp(decoded, ticks, keyframe.index if keyframe else 0)
                else:
                    numbered = zip(range(len(self.properties.frame_times)), decoded, strict=False)
                yield from deinterlaced(numbered) if self._storage.interlaced else numbered
                return

    def _packets_from(
        self, keyframe: Keyframe | None, container: InputContainer, stream: av.VideoStream, seek: bool
    ) -> Iterator[av.Packet[av.VideoStream]] | None:
        """Return the packets from a keyframe on, or None if a seek went past it, as it may where there is no index."""
        packets = containers.packets_of(container, stream)
        if keyframe is None:
            return packets
        with suppress(av.FFmpegError):
            if seek:
                container.seek(keyframe.seek_tick, stream=stream)
            tick = self._storage.ticks[keyframe.index]
            for packet in packets:
                if packet.is_keyframe and packet.pts is not None and packet.pts >= tick:
                    return chain([packet], packets) if packet.pts == tick else None
        return None

    def _skipping(
        self, packets: Iterator[av.Packet[av.VideoStream]], decoder: av.VideoCodecContext
    ) -> Iterator[av.Packet[av.VideoStream]]:
        """Have the decoder pass over frames before the wanted one that no other frame refers to."""
        for packet in packets:
            unwanted = packet.pts is not None and packet.pts < self._storage.ticks[self._wanted]
            decoder.skip_frame = "NONREF" if unwanted else "DEFAULT"
            yield packet


def _by_timestamp(decoded: Iterator[av.VideoFrame], ticks: Sequence[int], first: int) -> Iterator[Numbered]:
    """Give each frame its index. Those before `first` are dropped: in an open GOP they need pictures we skipped."""
    for frame in decoded:
        index = len(ticks) if frame.pts is None else bisect_left(ticks, frame.pts)
        if first <= index < len(ticks) and ticks[index] == frame.pts:
            yield index, frame


def frames(path: Path, start: float = 0, end: float = math.inf) -> Iterator[Frame]:
    """Yield each frame that shows during [start, end), as a stream."""
    with Reader(path) as reader:
        stop = bisect_left(reader.properties.frame_times, end - TIME_SLACK_SECONDS)
        yield from map(reader.frame, range(reader.properties.index_at(start), stop))


def frames_at(path: Path, times: Iterable[float]) -> Iterator[Frame]:
    """Yield the frame that shows at each time, taking each time only when its frame is asked for."""
    with Reader(path) as reader:
        for seconds in times:
            yield reader.frame(reader.properties.index_at(seconds))
