import random
import socket
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from neuse.errors import BadInput
from neuse_common import video
from neuse_common.video import containers, limits
from tests.common.video.making import awkward_blobs, scene, tones, write


@pytest.fixture
def blobs(tmp_path_factory):
    return {name: path for name, (path, _) in awkward_blobs(tmp_path_factory.getbasetemp()).items()}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("empty.mp4", "is empty"),
        ("truncated.mp4", "cut off"),
        ("text.mp4", "holds text"),
        ("audio_only.mp4", "only sound, and no video"),
        ("audio_with_cover.mp4", "only sound and a cover picture"),
    ],
)
def test_each_unusable_file_is_told_its_own_cause(name, cause, blobs):
    with pytest.raises(BadInput, match=cause):
        video.probe(blobs[name])


@pytest.mark.parametrize("kept", [0.3, 0.9])
@pytest.mark.parametrize("kind", ["fast-start", "matroska", "avi", "animated.gif", "animated.webp"])
def test_a_download_that_stopped_is_refused_though_its_start_would_play(kind, kept, blobs, tmp_path):
    options = {"muxer": {"movflags": "faststart"}} if kind == "fast-start" else {"container": kind}
    whole = (blobs.get(kind) or write(tmp_path / "whole", scene(0, 24), sound=tones(), **options)).read_bytes()
    (tmp_path / "blob").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(BadInput, match="cut off"):
        video.probe(tmp_path / "blob")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP", "BMP"])
def test_a_still_image_is_named(kind, tmp_path):
    Image.fromarray(scene(0, 1)[0]).save(tmp_path / "blob", kind)
    with pytest.raises(BadInput, match="still image"):
        video.probe(tmp_path / "blob")


@pytest.mark.parametrize("name", ["blob", "list.m3u8"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:PORT/other.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_opens_nothing_else(playlist, name, tmp_path):
    write(tmp_path / "other.ts", scene(0, 4), container="mpegts")
    with socket.create_server(("127.0.0.1", 0)) as own_server:
        (tmp_path / name).write_text(playlist.replace("PORT", str(own_server.getsockname()[1])))
        with pytest.raises(BadInput, match="playlist"):
            video.probe(tmp_path / name)
        own_server.setblocking(False)
        with pytest.raises(BlockingIOError):
            own_server.accept()


def test_limits_are_checked_before_decoding(tmp_path, monkeypatch):
    wide = write(tmp_path / "wide", [np.zeros((16, 8200, 3), np.uint8)])
    long = write(tmp_path / "long", scene(0, 5), rate=Fraction(1, 1000), options={"bf": "0"})
    with (tmp_path / "large").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    monkeypatch.delattr(containers, "open_decoder")
    for path, cause in ((wide, "8200x16 pixels"), (long, "5,000 seconds long"), (tmp_path / "large", "bytes")):
        with pytest.raises(BadInput, match=f"{cause}.*limit"):
            video.probe(path)


@pytest.mark.parametrize("name", ["audio_aac.mp4", "open_gop.mp4", "vp9.webm", "animated.gif", "animated.webp"])
def test_a_damaged_file_plays_or_is_refused_in_a_sentence(name, blobs, tmp_path):
    rng, whole, outcomes = random.Random(name), blobs[name].read_bytes(), 0
    for trial in range(20):
        content = bytearray(whole)
        for _ in range(4):  # headers and indexes are at the ends
            content[rng.randrange(-1200, 400)] = rng.randrange(256)
        path = tmp_path / str(trial)
        path.write_bytes(content)
        with suppress(BadInput):
            assert [frame.rgb(8, 8).shape for frame in video.frames_at(path, [0, 1, 2.9])] == [(8, 8, 3)] * 3
            outcomes += 1
    assert outcomes
