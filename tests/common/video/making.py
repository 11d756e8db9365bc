"""Small videos of any kind, written and read back without the code under test."""

from fractions import Fraction
from functools import cache

import av
import numpy as np

from tests.support import awkward_videos as awkward

PLAYABLE = [recipe.name for recipe in awkward.RECIPES]
X264 = {"crf": "12", "preset": "veryfast", "g": "24", "bf": "3", "b_strategy": "0", "sc_threshold": "0"}


@cache
def awkward_blobs(base):
    """Return {name: (path, expectations)}. As in the store, no path has an extension."""
    folder = base / "awkward"
    expected = awkward.make_all(folder)
    return {
        name: ((folder / name).rename(folder / f"blob:{number}"), facts)
        for number, (name, facts) in enumerate(expected.items())
    }


def scene(start=0, stop=72, size=(320, 180)):
    return [awkward.draw_scene(step / 24, *size) for step in range(start, stop)]


def tones(rate=48_000, channels=1):
    """Three seconds whose pitch changes each second."""
    clock = np.arange(rate) / rate
    wave = np.concatenate([0.3 * np.cos(2 * np.pi * pitch * clock) for pitch in awkward.TONES_HZ[:3]])
    return np.tile(wave, (channels, 1)).astype(np.float32)


def write(
    path,
    pictures,
    *,
    container="mp4",
    codec="libx264",
    pix_fmt="yuv420p",
    options=X264,
    muxer=None,
    rate=24,
    matrix="ITU601",
    adjust=lambda stream: None,
    sound=None,
    sound_rate=48_000,
    sound_codec="aac",
    sound_delay=0,
):
    """Encode RGB or RGBA arrays, with no colour tags unless `adjust` sets them on the stream."""
    with av.open(f"file:{path}", "w", format=container, container_options=muxer or {}) as output:
        video = output.add_stream(codec, rate=rate, options=dict(options), pix_fmt=pix_fmt, thread_count=1)
        video.height, video.width = pictures[0].shape[:2]
        adjust(video)
        if sound is not None:
            layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(sound)]
            audio = output.add_stream(sound_codec, rate=sound_rate, layout=layout)
        converter = av.video.reformatter.VideoReformatter()
        for step, picture in enumerate(pictures):
            pixels = np.ascontiguousarray(np.clip(np.rint(picture), 0, 255) if picture.dtype != "u1" else picture, "u1")
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24" if pixels.shape[2] == 3 else "rgba")
            if pix_fmt.startswith("yuv"):
                frame = converter.reformat(
                    frame, format=pix_fmt, dst_colorspace=matrix, dst_color_range="MPEG", threads=1
                )
            frame.pts, frame.time_base = step, 1 / Fraction(rate)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
        if sound is not None:
            frame = av.AudioFrame.from_ndarray(sound, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = sound_rate, round(sound_delay * sound_rate)
            frame.time_base = Fraction(1, sound_rate)
            output.mux(audio.encode(frame) + audio.encode(None))
    return path


def decoded(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def pixels_of(path):
    """Return each frame as RGB, going by the file's tags."""
    converter, exact = av.video.reformatter.VideoReformatter(), av.video.reformatter.Interpolation
    flags = exact.BILINEAR | exact.ACCURATE_RND | exact.FULL_CHR_H_INT
    return [
        converter.reformat(each, format="rgb24", interpolation=flags, threads=1).to_ndarray() for each in decoded(path)
    ]


def sound_of(path):
    with av.open(f"file:{path}") as container:
        return np.concatenate([frame.to_ndarray() for frame in container.decode(audio=0)], axis=1)


def onset_of(pitch, wave, rate=48_000):
    """Return when a tone starts, in seconds."""
    turning = np.cumsum(wave * np.exp(2j * np.pi * pitch * np.arange(len(wave)) / rate))
    window = rate // 55  # a whole number of beats between any two of the tones
    strength = np.abs(turning[window:] - turning[:-window])
    return (np.argmax(strength > strength.max() / 2) + window / 2) / rate


def assert_shows(pixels, seconds, within=0.002, levels=4):
    """Assert that a picture is the test scene at a time: upright, and in its colours."""
    shown, colour, upright = awkward.read_scene(pixels)
    assert abs(shown - seconds) <= within, shown
    assert upright
    assert np.abs(np.subtract(colour, awkward.BACKGROUNDS[int(shown)])).max() <= levels, colour
