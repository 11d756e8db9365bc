"""Opening an untrusted file with FFmpeg, and saying why when that fails."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer
from av.stream import Disposition
from PIL import Image

from neuse.errors import BadInput
from neuse_common.video import limits

STILL_IMAGE = "This file is a still image, not a video."
CUT_OFF = "This file is cut off before its end, as by an interrupted download or recording."

# Formats that hold their own media. Playlists and scripts (hls, dash, concat and so on) name other files and URLs.
_VIDEO_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,ivf,yuv4mpegpipe,gif,apng"
_SOUND_FORMATS = "mp3,wav,flac,aac,aiff"  # opened only to say that they have no picture
_PIXEL_CAP = {"max_pixels": str(limits.MAX_PIXELS + 256 * limits.MAX_SIDE)}  # decoders count their padding too
_OPTIONS = {"format_whitelist": f"{_VIDEO_FORMATS},{_SOUND_FORMATS}", "protocol_whitelist": "file", **_PIXEL_CAP}
_OPTIONS["export_xmp"] = "1"  # gives a MOV's XMP record as a tag
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders drop WebM's transparency
_EBML, _EBML_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"  # Matroska and WebM
THREADED_FROM_PIXELS = 400 * 300  # below this, starting threads costs more than they save


def open_container(path: Path) -> InputContainer:
    try:
        return av.open(f"file:{path}", "r", options=_OPTIONS, metadata_errors="replace")
    except av.FFmpegError:
        raise BadInput(_why_unreadable(path)) from None


def picture_stream(container: InputContainer) -> av.VideoStream:
    """Return the stream that a player shows."""
    extras = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & extras]
    if not streams:
        if container.streams.video:
            raise BadInput("This file holds only sound and a cover picture, and no video.")
        raise BadInput("This file holds only sound, and no video." if container.streams.audio else CUT_OFF)
    stream = max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))
    if not stream.codec_context:
        raise BadInput("This video uses a codec that neuse cannot decode; convert it to H.264.")
    return stream


def open_decoder(stream: av.VideoStream, threaded: bool = True) -> av.VideoCodecContext:
    decoder = stream.codec_context
    if decoder.name in _ALPHA_DECODERS and "alpha_mode" in map(str.lower, stream.metadata):
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r"))
    decoder.options = dict(_PIXEL_CAP)
    decoder.thread_type = "AUTO"
    decoder.thread_count = 3 if threaded and stream.width * stream.height >= THREADED_FROM_PIXELS else 1
    return decoder


def decode(decoder: av.VideoCodecContext, packets: Iterator[av.Packet[av.VideoStream]]) -> Iterator[av.VideoFrame]:
    """Decode as players do, passing over a damaged packet."""
    for packet in packets:
        try:
            yield from decoder.decode(packet)
        except av.FFmpegError:
            continue


def packets_of(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet[av.VideoStream]]:
    """Yield the stream's packets, and then an empty one that flushes the decoder.

    Empty packets within the stream are dropped, since they would end decoding early.
    """
    yield from (packet for packet in container.demux(stream) if packet.size)
    yield end_packet()


def end_packet() -> av.Packet[av.VideoStream]:
    return cast("av.Packet[av.VideoStream]", av.Packet())


def delivery_format(path: Path) -> str:
    """Return "mp4", "mov" or "webm" if the file is one. FFmpeg calls MOV and MP4 the same, and so MKV and WebM."""
    with path.open("rb") as file:
        head = file.read(64)
    if head.startswith(_EBML):
        return "webm" if b"webm" in head else ""
    if head[4:8] == b"ftyp":
        return "mov" if head[8:10] == b"qt" else "mp4"
    return ""


def is_cut_off(path: Path) -> bool:
    """Whether the file ends before its header says. FFmpeg would play what there is, and the verdict would be wrong."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(512)
        file.seek(max(size - 64, 0))
        tail = file.read()
    if head.startswith(b"RIFF"):  # AVI and WebP
        return size < 8 + int.from_bytes(head[4:8], "little") < 0xFFFFFFFF
    if head.startswith(b"GIF8"):
        return b"\0;" not in tail and not tail.endswith(b"\0")
    if head.startswith(_EBML) and (rest := head.partition(_EBML_SEGMENT)[2]):
        width = 9 - rest[0].bit_length()  # the first set bit tells how many bytes the length takes
        unknown = (1 << 7 * width) - 1  # as a live recording leaves it
        length = int.from_bytes(rest[:width]) & unknown
        return length != unknown and len(head) - len(rest) + width + length > size
    return False


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(512)
    if not head:
        return "This file is empty."
    if head[4:8] == b"ftyp":
        return "This MP4 or MOV file has no index: it is cut off, as by an interrupted download or recording."
    if head.startswith((_EBML, b"GIF8")):
        return CUT_OFF
    if head.startswith((b"#EXTM3U", b"ffconcat")) or b"<MPD" in head:
        return "This file is a playlist that names other files, not a video."
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) or all(byte >= 32 or byte in b"\t\r\n" for byte in head):
        return "This file holds text, not a video; a failed download often leaves an error message in its place."
    try:
        Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF")).close()
    except (OSError, Image.DecompressionBombError):
        return "This file is not in a video format that neuse reads, such as MP4, MOV, WebM, MKV, AVI or GIF."
    return STILL_IMAGE
