"""Encoding pictures and sound as MP4, MOV or WebM, with colour tags."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from neuse_common.video.colour import Colour
from neuse_common.video.containers import THREADED_FROM_PIXELS
from neuse_common.video.planes import Size
from neuse_common.video.sound import Samples, SoundFormat


@dataclass(frozen=True)
class Encoding:
    """All names are FFmpeg's."""

    options: Mapping[str, str]  # of the picture's encoder
    container: str = "mp4"
    codec: str = "libx264"
    pixel_format: str = "yuv420p"
    sound_codec: str = "aac"
    sound_options: Mapping[str, str] = field(default_factory=lambda: {"aac_coder": "fast"})
    sound_bits_a_channel: int = 96_000  # each second
    sample_rate: int | None = None  # if the sound codec demands one

    @property
    def holds_xmp(self) -> bool:
        return self.container != "webm"


# One quantiser for every frame, with little rounded to zero, bounds the error whatever the picture: even pure
# grain stays above 45 dB, which a rate factor does not ensure. A slower preset then only makes the file a bit smaller.
FAITHFUL = Encoding(
    {
        "preset": "superfast",
        "tune": "psnr",
        "qp": "16",
        "x264-params": "ipratio=1:pbratio=1:deadzone-inter=8:deadzone-intra=6:dct-decimate=0",
    }
)
FOR_SHOWING = Encoding({"preset": "superfast", "crf": "20"})
QUICK_AND_SMALL = Encoding(
    {"preset": "ultrafast", "crf": "28", "x264-params": "cabac=1:deblock=0,0"}, sound_bits_a_channel=48_000
)
PRORES = Encoding({"profile": "3"}, "mov", "prores_aw", "yuv422p10le", "pcm_s24le", {})  # 3 is 422 HQ
VP9 = Encoding(
    {"crf": "12", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"},
    "webm",
    "libvpx-vp9",
    sound_codec="libopus",
    sound_options={},
    sample_rate=48_000,
)

_KEYFRAME_SECONDS = 2  # so that a player seeks at once
# FFmpeg writes these into an MP4 as players read them. Any other name needs QuickTime's kind of tags.
_COMMON_TAGS = {"title", "artist", "album", "date", "comment", "genre", "copyright", "description", "creation_time"}


@dataclass(frozen=True)
class PictureFormat:
    size: Size  # both even
    rate: Fraction
    colour: Colour


@dataclass(frozen=True)
class Soundtrack:
    format: SoundFormat
    read: Callable[[int, int], Samples]  # takes a start and a stop sample; the ranges are consecutive


def write_mp4(
    path: Path,
    pictures: Iterable[av.VideoFrame],
    picture_format: PictureFormat,
    soundtrack: Soundtrack | None = None,
    encoding: Encoding = FAITHFUL,
    tags: Mapping[str, str] | None = None,
) -> int:
    """Encode 8-bit 4:2:0 pictures, with sound for as long as they last, and return their number."""
    tags = tags or {}
    usual_tags = not tags or (encoding.container == "mp4" and {name.lower() for name in tags} <= _COMMON_TAGS)
    flags = "+faststart" if usual_tags else "+faststart+use_metadata_tags"
    options = {} if encoding.container == "webm" else {"movflags": flags}
    with av.open(f"file:{path}", "w", format=encoding.container, container_options=options) as container:
        container.metadata.update(tags)
        video = _add_video(container, picture_format, encoding)
        sound = _SoundEncoder(container, soundtrack, encoding) if soundtrack else None
        count, step, converter = 0, 1 / picture_format.rate, VideoReformatter()
        for picture in pictures:
            if picture.format.name != encoding.pixel_format:
                picture = _converted(picture, picture_format.colour, encoding.pixel_format, converter)
            picture.pts, picture.time_base, picture.duration = count, step, 1
            picture.pict_type = PictureType.NONE  # or the encoder would obey the source's frame types
            container.mux(video.encode(picture))
            count += 1
            if sound and count % max(round(picture_format.rate / 2), 1) == 0:
                sound.write_until(count * step)
        container.mux(video.encode(None))
        if sound:
            sound.write_until(count * step)
            sound.finish()
    return count


def _converted(picture: av.VideoFrame, colour: Colour, layout: str, converter: VideoReformatter) -> av.VideoFrame:
    """Convert the pixel format. The frame is tagged first, since ProRes reads the colour tags from each frame."""
    picture.colorspace, picture.color_range = colour.matrix, colour.range
    picture.color_primaries, picture.color_trc = colour.primaries, colour.transfer
    return converter.reformat(picture, format=layout)


def _add_video(container: OutputContainer, picture: PictureFormat, encoding: Encoding) -> av.VideoStream:
    stream = cast(av.VideoStream, container.add_stream(encoding.codec, picture.rate, dict(encoding.options)))
    encoder = stream.codec_context
    encoder.width, encoder.height = picture.size
    encoder.pix_fmt, encoder.time_base = encoding.pixel_format, 1 / picture.rate
    encoder.colorspace, encoder.color_range = picture.colour.matrix, picture.colour.range
    encoder.color_primaries, encoder.color_trc = picture.colour.primaries, picture.colour.transfer
    encoder.gop_size = round(_KEYFRAME_SECONDS * picture.rate)
    encoder.thread_type = "FRAME"
    encoder.thread_count = 0 if encoder.width * encoder.height >= THREADED_FROM_PIXELS else 1
    return stream


class _SoundEncoder:
    def __init__(self, container: OutputContainer, soundtrack: Soundtrack, encoding: Encoding) -> None:
        self._container, self._read, self._format = container, soundtrack.read, soundtrack.format
        stream = container.add_stream(
            encoding.sound_codec, self._format.rate, dict(encoding.sound_options), layout=self._format.layout
        )
        self._stream = cast(av.AudioStream, stream)
        self._stream.bit_rate = encoding.sound_bits_a_channel * self._format.channels
        self._written = 0

    def write_until(self, seconds: Fraction) -> None:
        stop = round(seconds * self._format.rate)
        if stop > self._written:
            frame = av.AudioFrame.from_ndarray(self._read(self._written, stop), "fltp", self._format.layout)
            frame.sample_rate, frame.pts = self._format.rate, self._written
            frame.time_base = Fraction(1, self._format.rate)
            self._container.mux(self._stream.encode(frame))
            self._written = stop

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))
