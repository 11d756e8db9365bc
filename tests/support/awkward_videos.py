"""Write one three-second scene in many awkward but ordinary ways.

Usage: python -m tests.support.awkward_videos OUTDIR

Every playable file looks the same in a player: red, then green, then blue for a
second each, a white square at the top left, and along the bottom a bar code of
the frame's time (the first frame shown is time 0). `read_scene` reads it back.
Sound, where there is any, changes pitch each second (see `TONES_HZ`).

OUTDIR/expected.json maps each file name to its displayed width and height, the
duration and frame count of its picture and `has_audio`, or to `refuse: true`.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Rgb = tuple[int, int, int]
Pixels = NDArray[np.uint8]

WIDTH, HEIGHT, SECONDS = 320, 180, 3
# Far from clipping, so a wrong matrix or range moves every one of them.
BACKGROUNDS: tuple[Rgb, ...] = ((200, 60, 50), (50, 180, 70), (50, 70, 200))
TONES_HZ = (440, 660, 880, 1100)
SAMPLE_RATE = 48_000
CELLS = 18  # bar code: white, 12 bits of milliseconds, 4 check bits, black

# Luma weights of red and blue, and the code that names the standard in a file.
MATRICES = {"bt601": (0.299, 0.114, 6), "bt709": (0.2126, 0.0722, 1)}
ENCODER_OPTIONS = {
    "libx264": {"crf": "16", "preset": "veryfast", "g": "24", "bf": "0", "sc_threshold": "0"},
    "libx265": {"crf": "16", "preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "16", "b": "0", "deadline": "realtime", "cpu-used": "8"},
    "libsvtav1": {"crf": "16", "preset": "11"},
    "prores_ks": {"profile": "proxy", "qscale": "8", "flags": "+qscale"},
}


def _bar_code(milliseconds: int) -> list[bool]:
    check = (milliseconds + (milliseconds >> 4) + (milliseconds >> 8) + 5) % 16
    return [bit == "1" for bit in f"1{milliseconds:012b}{check:04b}0"]


def _region(rgb: Pixels, left: float, top: float, right: float, bottom: float) -> Pixels:
    """Return a view of a rectangle given as shares of the width and height."""
    height, width = rgb.shape[:2]
    return rgb[round(top * height) : round(bottom * height), round(left * width) : round(right * width)]


def draw_scene(seconds: float, width: int = WIDTH, height: int = HEIGHT) -> Pixels:
    """Draw the scene at a time. Times before 0 are black: nobody should see them."""
    rgb = np.zeros((height, width, 3), np.uint8)
    if seconds < 0:
        return rgb
    rgb[:] = np.tile(np.array(BACKGROUNDS[int(seconds)], np.uint8), (width, 1))
    _region(rgb, 0, 0, 0.125, 0.222)[:] = 255
    slide = 0.9 * seconds / SECONDS  # a moving block gives the encoder motion to predict
    _region(rgb, slide, 0.62, slide + 0.1, 0.76)[:] = 128
    for cell, bit in enumerate(_bar_code(round(seconds * 1000))):
        _region(rgb, cell / CELLS, 0.82, (cell + 1) / CELLS, 1)[:] = 255 * bit
    return rgb


def _read_upright(rgb: Pixels) -> tuple[float, Rgb] | None:
    if _region(rgb, 0.03, 0.05, 0.09, 0.17).mean(axis=(0, 1)).min() < 200:
        return None
    levels = [_region(rgb, (cell + 0.3) / CELLS, 0.87, (cell + 0.7) / CELLS, 0.96).mean() for cell in range(CELLS)]
    bits = [bool(level > 128) for level in levels]
    milliseconds = sum(bit << place for place, bit in enumerate(reversed(bits[1:13])))
    if bits != _bar_code(milliseconds) or any(64 < level < 192 for level in levels):
        return None
    red, green, blue = (round(value) for value in _region(rgb, 0.35, 0.25, 0.65, 0.5).mean(axis=(0, 1)))
    return milliseconds / 1000, (red, green, blue)


def read_scene(rgb_array: Pixels) -> tuple[float, Rgb, bool]:
    """Return (seconds, background_rgb, upright) for an RGB frame of the scene.

    The frame may be scaled, turned or mirrored; check its shape separately.
    Raises ValueError if it is garbled, cropped, padded or some other picture.
    """
    for mirrored in (False, True):
        for turns in range(4):
            found = _read_upright(np.rot90(rgb_array[:, ::-1] if mirrored else rgb_array, turns))
            if found:
                return *found, turns == 0 and not mirrored
    raise ValueError("this frame does not show the test scene")


@dataclass(frozen=True)
class Recipe:
    """One way to store the scene. The defaults make the clean reference."""

    name: str
    codec: str = "libx264"
    pix_fmt: str = "yuv420p"
    size: tuple[int, int] = (WIDTH, HEIGHT)  # as displayed
    fps: Fraction = Fraction(24)
    matrix: str | None = None  # None is BT.601 with no tag, as most generators write
    full_range: bool = False
    rotation: int = 0  # degrees the player turns the picture, counter-clockwise
    pixel_aspect: Fraction = Fraction(1)
    variable_rate: bool = False
    start: int = 0  # timestamp of the first frame, in seconds
    hidden_frames: int = 0  # lead-in that is stored but hidden by an edit list
    audio_seconds: int = 0
    cover_art: bool = False
    encoder: dict[str, str] = field(default_factory=dict)
    muxer: dict[str, str] = field(default_factory=dict)

    def frame_times(self) -> list[Fraction]:
        """Return when each visible frame starts, and last when the picture ends."""
        steps = list(range(round(SECONDS * self.fps) + 1))
        if self.variable_rate:  # a third of the rate in second 1, half in second 2
            steps = [step for step in steps if step % (1, 3, 2, 1)[int(step / self.fps)] == 0]
        return [step / self.fps for step in steps]


B_FRAMES = {"bf": "3", "b_strategy": "0"}
# As a relative path this reads as an option, and to FFmpeg as a protocol. Windows has no colons.
ODD_NAME = "-take2: café 日本 (1).mp4".replace(":", "" if os.name == "nt" else ":")
RECIPES = (
    Recipe("clean.mp4"),
    Recipe("vfr.mp4", variable_rate=True),
    Recipe("fps_29.97.mp4", fps=Fraction(30_000, 1001)),
    Recipe("fps_8.mp4", fps=Fraction(8)),
    Recipe("late_start.mp4", start=5),
    Recipe("edit_list.mp4", hidden_frames=12, encoder=B_FRAMES),
    Recipe("long_gop.mp4", encoder={**B_FRAMES, "g": "250"}),
    Recipe("open_gop.mp4", encoder={**B_FRAMES, "x264-params": "open-gop=1"}),
    Recipe("rotated_90.mp4", rotation=90),
    Recipe("rotated_180.mp4", rotation=180),
    Recipe("anamorphic.mp4", pixel_aspect=Fraction(4, 3)),
    Recipe("odd_size.webm", codec="libvpx-vp9", size=(321, 181)),
    Recipe("bt601.mp4", matrix="bt601"),
    Recipe("bt709.mp4", matrix="bt709"),
    Recipe("full_range.mp4", matrix="bt709", full_range=True),
    Recipe("yuv444.mp4", pix_fmt="yuv444p"),
    Recipe("hevc_10bit.mp4", codec="libx265", pix_fmt="yuv420p10le", matrix="bt709"),
    Recipe("prores.mov", codec="prores_ks", pix_fmt="yuv422p10le", matrix="bt709"),
    Recipe("av1.mp4", codec="libsvtav1"),
    Recipe("vp9.webm", codec="libvpx-vp9"),
    Recipe("no_duration.webm", codec="libvpx-vp9", muxer={"live": "1"}),
    Recipe("animated.gif", codec="pillow", fps=Fraction(25)),
    Recipe("animated.webp", codec="pillow", fps=Fraction(25)),
    Recipe("audio_aac.mp4", audio_seconds=3),
    Recipe("audio_longer.mp4", audio_seconds=4),
    Recipe("cover_art.mp4", cover_art=True),
    Recipe(ODD_NAME),
)


def _yuv_frame(rgb: Pixels, recipe: Recipe) -> av.VideoFrame:
    """Convert by hand, so that the files do not depend on the converter under test."""
    kr, kb, _ = MATRICES[recipe.matrix or "bt601"]
    luma = np.array([kr, 1 - kr - kb, kb])
    weights = (luma, ([0, 0, 1] - luma) / (2 - 2 * kb), ([1, 0, 0] - luma) / (2 - 2 * kr))
    spans, offsets = ((255, 255, 255), (0, 128, 128)) if recipe.full_range else ((219, 224, 224), (16, 128, 128))
    dtype, scale = ("<u2", 4) if recipe.pix_fmt.endswith("10le") else ("u1", 1)
    frame = av.VideoFrame(rgb.shape[1], rgb.shape[0], recipe.pix_fmt)
    for plane, weight, span, offset in zip(frame.planes, weights, spans, offsets, strict=True):
        sampled = rgb[:: round(frame.height / plane.height), :: round(frame.width / plane.width)]
        values = sampled.astype(np.float32) @ (weight * span / 255).astype(np.float32) + offset
        rows = np.zeros((plane.height, plane.line_size // np.dtype(dtype).itemsize), dtype)
        rows[:, : plane.width] = np.rint(values * scale)
        plane.update(rows.tobytes())
    return frame


def _mux_tones(container: av.container.OutputContainer, stream: av.AudioStream, seconds: int) -> None:
    clock = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    wave = np.concatenate([0.3 * np.sin(2 * np.pi * pitch * clock) for pitch in TONES_HZ[:seconds]])
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), format="fltp", layout="mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    container.mux(stream.encode(frame) + stream.encode(None))


def _add_audio(container: av.container.OutputContainer) -> av.AudioStream:
    return container.add_stream("aac", rate=SAMPLE_RATE, layout="mono", bit_rate=48_000)


def _add_cover(container: av.container.OutputContainer) -> av.VideoStream:
    stream = container.add_stream("png", width=400, height=400, pix_fmt="rgb24")
    stream.disposition = av.stream.Disposition.attached_pic
    return stream


def _mux_cover(container: av.container.OutputContainer, stream: av.VideoStream) -> None:
    frame = av.VideoFrame.from_image(Image.new("RGB", (stream.width, stream.height), "orange"))
    container.mux(stream.encode(frame) + stream.encode(None))


def _add_video(container: av.container.OutputContainer, recipe: Recipe) -> av.VideoStream:
    options = ENCODER_OPTIONS[recipe.codec] | recipe.encoder
    stream = container.add_stream(recipe.codec, rate=recipe.fps, options=options)
    assert isinstance(stream, av.VideoStream)
    context = stream.codec_context
    stored = (int(recipe.size[0] / recipe.pixel_aspect), recipe.size[1])
    context.width, context.height = stored[::-1] if recipe.rotation % 180 else stored
    context.pix_fmt, context.thread_count = recipe.pix_fmt, 1
    context.sample_aspect_ratio = recipe.pixel_aspect
    context.time_base = 1 / recipe.fps
    if recipe.matrix:
        context.colorspace = context.color_primaries = context.color_trc = MATRICES[recipe.matrix][2]
        context.color_range = 2 if recipe.full_range else 1
    if recipe.rotation:
        stream.set_display_rotation(recipe.rotation)
    return stream


def _write_video(path: Path, recipe: Recipe) -> None:
    times = [step / recipe.fps for step in range(-recipe.hidden_frames, 0)] + recipe.frame_times()
    ticks = [int((time + recipe.start) * recipe.fps) for time in times]
    lengths = {tick: following - tick for tick, following in itertools.pairwise(ticks)}
    with av.open(str(path), "w", container_options=recipe.muxer) as container:
        video = _add_video(container, recipe)
        audio = _add_audio(container) if recipe.audio_seconds else None
        cover = _add_cover(container) if recipe.cover_art else None
        packets = []
        for time, tick in zip(times, lengths, strict=False):
            rgb = draw_scene(float(time), int(recipe.size[0] / recipe.pixel_aspect), recipe.size[1])
            frame = _yuv_frame(np.rot90(rgb, -recipe.rotation // 90), recipe)
            frame.pts, frame.time_base = tick, 1 / recipe.fps
            if recipe.matrix:  # ProRes takes its tags from the frame
                frame.colorspace = frame.color_primaries = frame.color_trc = video.colorspace
            packets += video.encode(frame)
        for packet in packets + video.encode(None):
            packet.duration = lengths[packet.pts]  # or a slow last frame would be cut short
            container.mux(packet)
        if audio:
            _mux_tones(container, audio, recipe.audio_seconds)
        if cover:
            _mux_cover(container, cover)


def _write_animation(path: Path, recipe: Recipe) -> None:
    first, *rest = (Image.fromarray(draw_scene(float(time))) for time in recipe.frame_times()[:-1])
    first.save(path, save_all=True, append_images=rest, duration=int(1000 / recipe.fps), loop=0, quality=90, method=0)


def _write_unusable(folder: Path) -> list[str]:
    """Write the files that hold no playable picture and return their names."""
    clean = (folder / "clean.mp4").read_bytes()
    contents = {
        "empty.mp4": b"",
        "truncated.mp4": clean[: clean.rindex(b"moov") * 2 // 3],  # an interrupted download
        "text.mp4": b'{"error": "This download link has expired."}\n',
    }
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    sounds = {"audio_only.mp4": False, "audio_with_cover.mp4": True}
    for name, has_cover in sounds.items():
        with av.open(str(folder / name), "w") as container:
            audio = _add_audio(container)
            if has_cover:
                _mux_cover(container, _add_cover(container))
            _mux_tones(container, audio, SECONDS)
    return [*contents, *sounds]


def make_all(folder: Path) -> dict[str, dict[str, float | bool]]:
    """Write every file and expected.json into a folder; return the expectations.

    This runs in a child process. As root, SVT-AV1 switches the thread that calls it to real-time scheduling, and the
    threads that this one starts later inherit that and can starve the machine.
    """
    command = [sys.executable, "-P", __file__, str(folder)]
    subprocess.run(command, check=True, timeout=120, stdout=subprocess.DEVNULL)
    return json.loads((folder / "expected.json").read_text())


def _write_all(folder: Path) -> dict[str, dict[str, float | bool]]:
    os.environ.setdefault("SVT_LOG", "1")  # the AV1 encoder prints a banner otherwise
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    expected: dict[str, dict[str, float | bool]] = {}
    for recipe in RECIPES:
        if recipe.codec == "pillow":
            _write_animation(folder / recipe.name, recipe)
        elif recipe.codec in av.codecs_available:
            _write_video(folder / recipe.name, recipe)
        else:
            print(f"Skipped {recipe.name}: this PyAV has no {recipe.codec} encoder.")
            continue
        times = recipe.frame_times()
        expected[recipe.name] = {
            "width": recipe.size[0],
            "height": recipe.size[1],
            "duration": float(times[-1]),
            "frames": len(times) - 1,
            "has_audio": recipe.audio_seconds > 0,
        }
    expected |= {name: {"refuse": True} for name in _write_unusable(folder)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
    return expected


def main() -> None:
    parser = argparse.ArgumentParser(description="Write one scene in many awkward but ordinary ways.")
    parser.add_argument("outdir", type=Path, help="folder to write into")
    outdir = parser.parse_args().outdir
    print(f"Wrote {len(_write_all(outdir))} files and expected.json to {outdir}")


if __name__ == "__main__":
    main()
