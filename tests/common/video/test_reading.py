import os
import random

import av
import numpy as np
import pytest
from PIL import Image

from neuse.errors import BadInput
from neuse_common import video
from neuse_common.video import containers
from neuse_common.video.sound import SoundFormat, SoundReader
from tests.common.video.making import PLAYABLE, X264, assert_shows, awkward_blobs, onset_of, scene, tones, write
from tests.support.awkward_videos import BACKGROUNDS, read_scene

OPEN_GOP = {**X264, "x264-params": "open-gop=1"}
OTHER_KINDS = {
    "mkv": {"container": "matroska", "options": OPEN_GOP},
    "avi with reordered frames": {"container": "avi", "sound_codec": "pcm_s16le"},
    "avi of mpeg4": {"container": "avi", "codec": "mpeg4", "options": {"b": "4M"}, "sound_codec": "pcm_s16le"},
    "ts": {"container": "mpegts", "options": OPEN_GOP},
    "mpg": {"container": "mpeg", "codec": "mpeg2video", "options": {"b": "4M", "bf": "2"}, "sound_codec": "mp2"},
    "flv": {"container": "flv"},
    "fragmented mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov+delay_moov"}},
    "gradual refresh": {"options": {**X264, "bf": "0", "x264-params": "intra-refresh=1"}},
    "rgb": {"container": "mov", "codec": "png", "pix_fmt": "rgb24", "options": {}},
}


def assert_reads_as_the_scene(path):
    for frame in video.frames(path):
        assert_shows(frame.rgb(), frame.seconds)
    times = video.probe(path).frame_times
    shuffled = [*random.Random(0).sample(list(times), 12), times[-1], times[len(times) // 3 - 1]]
    for seconds, frame in zip(shuffled, video.frames_at(path, shuffled), strict=True):
        assert_shows(frame.rgb(160, 160), seconds)


def heard(path, start=0, stop=3):
    reader = SoundReader(path, SoundFormat(48_000, 2))
    try:
        return reader.read(round(start * 48_000), round(stop * 48_000))
    finally:
        reader.close()


@pytest.mark.parametrize("name", PLAYABLE)
def test_awkward_files_read_alike(name, tmp_path_factory):
    path, facts = awkward_blobs(tmp_path_factory.getbasetemp())[name]
    found = video.probe(path)
    assert (found.width, found.height, found.has_audio) == (facts["width"], facts["height"], facts["has_audio"])
    assert (len(found.frame_times), found.duration) == (facts["frames"], pytest.approx(facts["duration"]))
    assert next(video.frames(path)).rgb().shape == (facts["height"], facts["width"], 3)
    assert_reads_as_the_scene(path)


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_other_containers_read_alike(kind, tmp_path):
    path = write(tmp_path / "blob", scene(), sound=tones(), **OTHER_KINDS[kind])
    assert (video.probe(path).duration, video.probe(path).rate) == (3, 24)
    assert_reads_as_the_scene(path)
    assert onset_of(880, heard(path)[0]) == pytest.approx(2, abs=1 / 24)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_every_display_matrix_comes_out_upright(degrees, mirrored, tmp_path):
    stored = [np.rot90(picture[:, ::-1] if mirrored else picture, -degrees // 90) for picture in scene(0, 2)]
    path = write(tmp_path / "blob", stored, adjust=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored))
    assert (video.probe(path).width, video.probe(path).height) == (320, 180)
    assert_shows(next(video.frames(path)).rgb(), 0)


def test_untagged_hd_is_bt709(tmp_path):
    assert_shows(next(video.frames(write(tmp_path / "blob", scene(0, 1, (1280, 720)), matrix="ITU709"))).rgb(), 0)


@pytest.mark.parametrize(("transfer", "paper_white", "mid_grey"), [(18, 0.75, 0.38), (16, 0.58, 0.38)])
def test_hdr_is_brought_to_an_ordinary_screen(transfer, paper_white, mid_grey, tmp_path):
    """The signal levels are the reference ones of ITU-R BT.2408."""
    picture = np.zeros((64, 192, 3))
    picture[:, :64], picture[:, 64:128], picture[:, 128:] = 255 * mid_grey, 255 * paper_white, 255

    def tag(stream):
        stream.colorspace, stream.color_primaries, stream.color_trc = 9, 9, transfer

    path = write(tmp_path / "blob", [picture], pix_fmt="yuv420p10le", matrix="BT2020", adjust=tag)
    grey, white, highlight = next(video.frames(path)).rgb()[32, 32::64].astype(int)
    assert np.abs(grey - 109).max() <= 5
    assert 225 <= white.min() <= white.max() < highlight.min()


@pytest.mark.parametrize(
    "kind",
    [
        {"container": "mov", "codec": "png", "pix_fmt": "rgba", "options": {}},
        {"container": "apng", "codec": "apng", "pix_fmt": "rgba", "options": {}},
        {"container": "webm", "codec": "libvpx-vp9", "pix_fmt": "yuva420p", "options": {"lossless": "1"}},
    ],
)
def test_transparency_shows_black(kind, tmp_path):
    picture = np.full((32, 96, 4), 200, np.uint8)
    picture[:, :, 3] = np.repeat([0, 128, 255], 32)
    shown = next(video.frames(write(tmp_path / "blob", [picture] * 2, **kind))).rgb()
    assert shown[16, 16::32, 0].tolist() == pytest.approx([0, 100, 200], abs=3)


def test_interlaced_footage_has_no_combs(tmp_path):
    pictures = np.zeros((12, 96, 320, 3), np.uint8)
    for step, picture in enumerate(pictures):
        picture[::2, 20 * step : 20 * step + 60] = picture[1::2, 20 * step + 10 : 20 * step + 70] = 255
    path = write(tmp_path / "blob", pictures, options={**X264, "flags": "+ildct+ilme"})
    combs = [np.abs(np.diff(frame.rgb().astype(int), axis=0)).mean() for frame in video.frames(path)]
    assert len(combs) == 12
    assert max(combs[1:-1]) < np.abs(np.diff(pictures[0].astype(int), axis=0)).mean() / 10


def test_recordings_joined_end_to_end_may_change_size_and_clock(tmp_path):
    parts = [scene(0, 24), scene(24, 48, (640, 360)), scene(48, 72, (180, 180))]
    path = tmp_path / "blob"
    path.write_bytes(b"".join(write(tmp_path / "part", part, container="mpegts").read_bytes() for part in parts))
    assert video.probe(path).duration == 3
    first, larger, square = (frame.rgb() for frame in video.frames_at(path, [0.5, 1.5, 2.5]))
    assert_shows(first, 0.5)
    assert_shows(larger, 1.5)
    assert_shows(square[:, 70:250], 2.5)
    assert square[:, :66].max() == square[:, 254:].max() == 0


def test_a_recording_that_starts_between_keyframes_starts_at_its_first_picture(tmp_path):
    path = write(tmp_path / "blob", scene(), container="mpegts")
    path.write_bytes(path.read_bytes()[188 * 20 :])
    assert video.probe(path).duration == 2
    assert_shows(next(video.frames(path)).rgb(), 1)


def test_a_long_hold_at_the_end_of_an_animation_counts(tmp_path):
    first, *rest = map(Image.fromarray, scene(0, 3))
    for kind in ("GIF", "WEBP"):
        first.save(tmp_path / kind, kind, save_all=True, append_images=rest, duration=[100, 100, 2000])
        assert (video.probe(tmp_path / kind).duration, video.probe(tmp_path / kind).rate) == (2.2, 10)


def spoil(path, frames):
    """Overwrite some frames of a video of PNGs."""
    with av.open(str(path)) as container:
        places = [(packet.pos, packet.size) for packet in container.demux(video=0)]
    with path.open("r+b") as file:
        for position, size in (places[index] for index in frames):
            file.seek(position)
            file.write(b"\xff" * size)
    return path


def test_one_damaged_frame_is_bridged_and_long_damage_is_named(tmp_path):
    slight = spoil(write(tmp_path / "slight", scene(), **OTHER_KINDS["rgb"]), [30])
    shown = [read_scene(frame.rgb())[0] for frame in video.frames(slight, 29 / 24, 32 / 24)]
    assert shown == pytest.approx([29 / 24, 29 / 24, 31 / 24], abs=0.001)
    with pytest.raises(BadInput, match="damaged"):
        list(video.frames(spoil(write(tmp_path / "grave", scene(), **OTHER_KINDS["rgb"]), range(30, 72))))


def test_far_frames_are_sought_and_times_are_taken_lazily(tmp_path, monkeypatch):
    path = write(tmp_path / "blob", [picture[48:80, 128:160] for picture in scene()] * 10)
    video.probe(path)
    decoded, asked, decode = [], [], containers.decode
    monkeypatch.setattr(containers, "decode", lambda *both: (decoded.append(1) or each for each in decode(*both)))
    stream = video.frames_at(path, (asked.append(time) or time for time in (0.5, 13.5, 29.5)))
    assert (next(stream).index, asked) == (12, [0.5])
    assert [(frame.index, frame.rgb()[0, 0].argmax()) for frame in stream] == [(324, 1), (708, 2)]
    assert len(decoded) <= 3 * 13


def test_ranges_are_half_open(tmp_path):
    path = write(tmp_path / "blob", scene())
    assert [frame.index for frame in video.frames(path, 1, 1.125)] == [24, 25, 26]
    last = next(video.frames_at(path, [99]))
    assert (last.index, read_scene(last.rgb())[1]) == (71, pytest.approx(BACKGROUNDS[2], abs=4))


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (44_100, 2), (48_000, 6)])
def test_any_sound_comes_in_the_format_asked_for(rate, channels, tmp_path):
    left, right = heard(write(tmp_path / "blob", scene(), sound=tones(rate, channels), sound_rate=rate), 1.5, 3)
    assert onset_of(880, left) == pytest.approx(0.5, abs=0.005)
    assert [left.std(), right.std()] == pytest.approx([0.3 / 2**0.5] * 2, rel=0.1)


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts"])
def test_late_sound_stays_late(container, tmp_path):
    wave = heard(write(tmp_path / "blob", scene(), container=container, sound=tones(), sound_delay=0.5))[0]
    assert not wave[:20_000].any()
    assert onset_of(660, wave) == pytest.approx(1.5, abs=0.005)


def test_making_the_awkward_files_leaves_this_process_at_ordinary_priority(tmp_path_factory):
    awkward_blobs(tmp_path_factory.getbasetemp())
    assert os.sched_getscheduler(0) == os.SCHED_OTHER
