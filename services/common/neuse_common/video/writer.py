"""Encoding H.264 and AAC into a fast-start MP4 with colour tags."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from neuse_common.video.colour import Colour
from neuse_common.video.planes import Size
from neuse_common.video.sound import Samples, SoundFormat

# One quantiser for every frame, with little rounded to zero, bounds the error whatever the picture: even pure
# grain stays above 45 dB, which a rate factor does not ensure. A slower preset then only makes the file a bit smaller.
FAITHFUL = {
    "preset": "superfast",
    "tune": "psnr",
    "qp": "16",
    "x264-params": "ipratio=1:pbratio=1:deadzone-inter=8:deadzone-intra=6:dct-decimate=0",
}
FOR_SHOWING = {"preset": "superfast", "crf": "20"}
QUICK_AND_SMALL = {"preset": "ultrafast", "crf": "28", "x264-params": "cabac=1:deblock=0,0"}

_THREADED_FROM_PIXELS = 400 * 300
_KEYFRAME_SECONDS = 2  # so that a player seeks at once
_SOUND_BITS_A_CHANNEL = 96_000


@dataclass(frozen=True)
class PictureFormat:
    size: Size  # both even
    rate: Fraction
    colour: Colour


@dataclass(frozen=True)
class Soundtrack:
    format: SoundFormat
    read: Callable[[int, int], Samples]  # asked for ranges of samples that follow each other


def write_mp4(
    path: Path,
    pictures: Iterable[av.VideoFrame],
    picture_format: PictureFormat,
    soundtrack: Soundtrack | None = None,
    quality: dict[str, str] = FAITHFUL,
) -> int:
    """Encode 4:2:0 pictures, with sound for as long as they last, and return their number."""
    with av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
        video = _add_video(container, picture_format, quality)
        sound = _SoundEncoder(container, soundtrack, quality is QUICK_AND_SMALL) if soundtrack else None
        count, step = 0, 1 / picture_format.rate
        for picture in pictures:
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


def _add_video(container: OutputContainer, picture: PictureFormat, quality: dict[str, str]) -> av.VideoStream:
    stream = container.add_stream("libx264", rate=picture.rate, options=dict(quality))
    encoder = stream.codec_context
    encoder.width, encoder.height = picture.size
    encoder.pix_fmt, encoder.time_base = "yuv420p", 1 / picture.rate
    encoder.colorspace, encoder.color_range = picture.colour.matrix, picture.colour.range
    encoder.color_primaries, encoder.color_trc = picture.colour.primaries, picture.colour.transfer
    encoder.gop_size = round(_KEYFRAME_SECONDS * picture.rate)
    encoder.thread_type = "FRAME"
    encoder.thread_count = 0 if encoder.width * encoder.height >= _THREADED_FROM_PIXELS else 1
    return stream


class _SoundEncoder:
    def __init__(self, container: OutputContainer, soundtrack: Soundtrack, small: bool) -> None:
        self._container, self._read, self._format = container, soundtrack.read, soundtrack.format
        self._stream = container.add_stream(
            "aac", rate=self._format.rate, layout=self._format.layout, options={"aac_coder": "fast"}
        )
        self._stream.bit_rate = _SOUND_BITS_A_CHANNEL * self._format.channels // (2 if small else 1)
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
