"""Describing a file: one pass over its packets, and one decoded frame."""

from __future__ import annotations

from array import array
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream
from numpy.typing import NDArray

from neuse.errors import BadInput
from neuse_common.video import containers, limits, webp
from neuse_common.video.colour import RGB, Colour
from neuse_common.video.properties import Keyframe, Orientation, Sound, Storage, VideoProperties
from neuse_common.video.timing import schedule

_STILL_BRANDS = ("avif", "heic", "heix", "mif1")
_ANIMATIONS = ("gif", "apng")
_NO_PRESENTATION_TIMES = ("avi", "asf", "mpeg")
_JOINABLE = ("mpegts", "mpeg")  # such files may be joined end to end, each part with its own clock
_CLOCK_JUMP_SECONDS = 10
_PACKETS_TO_FIRST_FRAME = 2000  # a recording may start anywhere in a group of pictures


@dataclass
class _Packets:
    """What one pass over a file's packets found.

    The arrays describe the visible video packets in stored order, in ticks of the stream's time base.
    """

    presentation: array[int] = field(default_factory=lambda: array("q"))
    decoding: array[int] = field(default_factory=lambda: array("q"))
    lengths: array[int] = field(default_factory=lambda: array("q"))
    keys: list[int] = field(default_factory=list)  # positions in the arrays
    starts: dict[int, int] = field(default_factory=dict)  # by stream, each in its own ticks
    ends: dict[int, int] = field(default_factory=dict)
    last_is_partial: bool = False


@lru_cache(maxsize=256)
def probe(path: Path) -> VideoProperties:
    """Describe a file that never changes, such as a blob. Raises BadInput, naming the cause, if it is not playable."""
    limits.check_bytes(path.stat().st_size)
    if containers.is_cut_off(path):
        raise BadInput(containers.CUT_OFF)
    if webp.is_webp(path):
        size, lengths = webp.read_headers(path)
        times, duration, rate = schedule(np.cumsum([0, *lengths[:-1]]) / 1000, lengths[-1] / 1000)
        return VideoProperties(*size, duration, rate, times, Storage(None, size, RGB))
    try:
        with containers.open_container(path) as container:
            return _describe(container, path.stat().st_size, containers.delivery_format(path))
    except av.FFmpegError:
        raise BadInput("This file is damaged, and cannot be read to its end.") from None


def _describe(container: InputContainer, file_bytes: int, delivery_format: str) -> VideoProperties:
    if container.metadata.get("major_brand") in _STILL_BRANDS:
        raise BadInput(containers.STILL_IMAGE)
    stream = containers.picture_stream(container)
    tick = _tick(stream)
    limits.check_pixels(stream.width, stream.height)
    if container.format.name not in _JOINABLE:
        limits.check_length((stream.duration or 0) * tick)
    if any(entry.pos + entry.size > file_bytes for each in container.streams for entry in each.index_entries[-1:]):
        raise BadInput(containers.CUT_OFF)
    packets, first = _scan(container, stream)
    if packets.last_is_partial and container.format.name not in _JOINABLE:  # a broadcast may end anywhere
        raise BadInput(containers.CUT_OFF)
    if first is None or not packets.presentation:
        raise BadInput("This video's picture cannot be decoded: it is damaged, encrypted or larger than 8K.")
    if container.format.name in _ANIMATIONS and len(packets.presentation) == 1:
        raise BadInput(containers.STILL_IMAGE)

    presentation, lengths = np.array(packets.presentation), np.array(packets.lengths)
    counted = _counted_ticks(container, stream, packets)
    ticks = (
        np.unique(presentation[presentation >= min(first.pts or 0, presentation.max())]) if counted is None else counted
    )
    times, duration, rate = schedule(ticks * tick, int(lengths[presentation.argmax()]) * tick, stream.guessed_rate)
    size = (first.width, first.height)
    storage = Storage(
        stream.index,
        size,
        Colour.of(first, size),
        _orientation(first),
        first.interlaced_frame,
        ticks=array("q", ticks.tobytes()) if counted is None else (),
        keyframes=_keyframes(packets, ticks) if counted is None and container.format.name not in _ANIMATIONS else (),
        container=delivery_format,
        bits=first.format.components[0].bits,
        has_subtitles=bool(container.streams.subtitles),
    )
    width, height = max(round(first.width * (stream.sample_aspect_ratio or 1)), 1), first.height
    limits.check_pixels(width, height)
    if storage.orientation.transposed:
        width, height = height, width
    sound = _sound(container, packets, float(ticks[0] * tick), None if counted is None else duration)
    return VideoProperties(width, height, duration, rate, times, storage, sound)


def _scan(container: InputContainer, stream: av.VideoStream) -> tuple[_Packets, av.VideoFrame | None]:
    found = _Packets()

    def picture_packets() -> Iterator[av.Packet[av.VideoStream]]:
        for packet in container.demux():
            if not packet.size:
                continue
            index, length = packet.stream_index, packet.duration or 0
            shown = next(tick for tick in (packet.pts, packet.dts, found.ends.get(index, 0)) if tick is not None)
            found.starts.setdefault(index, shown)
            found.ends[index] = max(found.ends.get(index, shown), shown + length)
            found.last_is_partial = packet.is_corrupt
            if index != stream.index:
                continue
            if not packet.is_discard:  # an edit list hides it, though later frames may need it
                if packet.is_keyframe:
                    found.keys.append(len(found.presentation))
                found.presentation.append(shown)
                found.decoding.append(shown if packet.dts is None else packet.dts)
                found.lengths.append(length)
                limits.check_length(0, len(found.presentation))
            yield cast("av.Packet[av.VideoStream]", packet)

    packets = picture_packets()
    opening = chain(islice(packets, _PACKETS_TO_FIRST_FRAME), [containers.end_packet()])
    first = next(containers.decode(containers.open_decoder(stream, threaded=False), opening), None)
    deque(packets, maxlen=0)
    return found, first


def _counted_ticks(container: InputContainer, stream: av.VideoStream, packets: _Packets) -> NDArray[np.int64] | None:
    """Return evenly rebuilt timestamps if the file's own cannot identify its frames, and otherwise None.

    That happens with B-frames in a container that stores no presentation times, and in MPEG streams whose clock jumps.
    """
    decoding = np.array(packets.decoding)
    gaps = np.diff(decoding)
    broken = gaps <= 0
    if container.format.name in _JOINABLE:
        broken |= gaps * _tick(stream) > _CLOCK_JUMP_SECONDS
    unordered = container.format.name in _NO_PRESENTATION_TIMES and stream.codec_context.has_b_frames
    if not unordered and not (container.format.name in _JOINABLE and broken.any()):
        return None
    gaps[broken] = max(packets.lengths[0], 1) if broken.all() else np.median(gaps[~broken])
    start = packets.decoding[0] if container.format.name not in _JOINABLE else packets.presentation[0]
    return np.cumsum(np.concatenate([[start], gaps]), dtype=np.int64)


def _keyframes(packets: _Packets, ticks: NDArray[np.int64]) -> list[Keyframe]:
    keys = sorted((packets.presentation[position], packets.decoding[position]) for position in packets.keys)
    return [
        Keyframe(int(ticks.searchsorted(shown)), min(shown, decoded)) for shown, decoded in keys if shown > ticks[0]
    ]


def _orientation(frame: av.VideoFrame) -> Orientation:
    """Read the display matrix, which takes (x, y) to (ax + cy, bx + dy). Odd angles go to the nearest quarter turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


def _sound(container: InputContainer, packets: _Packets, origin: float, counted_end: float | None) -> Sound | None:
    streams = [each for each in container.streams.audio if each.codec_context and each.index in packets.ends]
    streams = [each for each in streams if each.sample_rate and each.channels]
    if not streams:
        return None
    stream = max(streams, key=lambda each: bool(each.disposition & Disposition.default))
    start, end = (reach[stream.index] * _tick(stream) - origin for reach in (packets.starts, packets.ends))
    return Sound(stream.index, stream.sample_rate, stream.channels, origin, start, counted_end or end, len(streams))


def _tick(stream: Stream) -> float:
    """Return the length of one step of a stream's timestamps, in seconds."""
    return float(stream.time_base or 0)
