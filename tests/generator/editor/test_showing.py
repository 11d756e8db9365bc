"""Thumbnails, looks, the side-by-side video, and playing in a browser."""

import asyncio
import base64
import io
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from neuse.errors import BadInput
from neuse.v1 import editor_pb2 as pb
from neuse_common import video
from neuse_generator.editor.captions import Typesetter, _installed_fonts
from tests.common.video.making import assert_shows, awkward_blobs, pixels_of, scene, tones
from tests.generator.editor.editing import clip, landscape
from tests.support.awkward_videos import read_scene
from tests.support.browser import chromium

PLAY = """async source => {
    const video = Object.assign(document.createElement("video"), {src: source, muted: true});
    const once = name => new Promise((done, fail) => {
        video.addEventListener(name, done, {once: true});
        video.onerror = () => fail(video.error.message);
    });
    await once("loadeddata");
    await Promise.all([video.play(), once("ended")]);
    const canvas = document.createElement("canvas");
    [canvas.width, canvas.height] = [video.videoWidth, video.videoHeight];
    const pictures = [];
    for (const seconds of [0.27, 0.77]) {
        video.currentTime = seconds;
        await once("seeked");
        canvas.getContext("2d").drawImage(video, 0, 0);
        pictures.push(canvas.toDataURL().split(",")[1]);
    }
    return {duration: video.duration, heard: video.webkitAudioDecodedByteCount, pictures};
}"""


def opened(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


async def test_thumbnails_come_in_the_order_asked(editing):
    source = await editing.video(scene())
    request = pb.ExtractThumbnailsRequest(digest=source, times=[2.5, 0, 2.5, 1, 3], height=90)
    pictures = list(map(opened, (await editing.service.ExtractThumbnails(request, None)).jpegs))
    assert [round(read_scene(picture)[0] * 24) for picture in pictures] == [60, 0, 60, 24, 71]
    assert pictures[0].shape == (90, 160, 3)
    for wrong in ({"times": [0]}, {"times": [float("nan")], "height": 9}, {"times": [0] * 999, "height": 9}):
        with pytest.raises(BadInput):
            await editing.service.ExtractThumbnails(pb.ExtractThumbnailsRequest(digest=source, **wrong), None)


async def test_looks_tell_flicker_from_a_changed_subject(editing):
    async def looks(pictures):
        return await editing.service.MeasureLooks(pb.MeasureLooksRequest(digest=await editing.video(pictures)), None)

    red, blue = landscape(), landscape()
    red[40:140, 100:220], blue[40:140, 100:220] = (220, 30, 30), (30, 30, 220)
    steady, single = await looks([red] * 24), await looks([red])
    flickering, swapped = await looks([red - 10, red + 10] * 12), await looks([red] * 6 + [blue] * 18)
    assert (single.flicker, single.subject_consistency) == (0, 1)
    assert steady.flicker < 0.001 and steady.subject_consistency > 0.999
    assert flickering.flicker == pytest.approx(20 / 255, rel=0.05)
    assert swapped.flicker < flickering.flicker / 10
    assert swapped.subject_consistency < 0.85 < 0.95 < flickering.subject_consistency


async def test_a_comparison_plays_unequal_videos_in_step(editing):
    request = pb.RenderComparisonRequest(
        left_digest=await editing.video(scene(0, 6), sound=tones()),
        right_digest=await editing.video(scene(0, 24, (180, 320))[::2], rate=12),
        left_caption="Before: 日本語 %{pts} \\ '\x00\n" + "x" * 100_000,
        right_caption="بعد",
        title="A dog runs. " * 500,
    )
    path = await editing.store.path((await editing.service.RenderComparison(request, None)).digest)
    assert (video.probe(path).duration, video.probe(path).rate, video.probe(path).has_audio) == (1, 24, True)
    shown = pixels_of(path)
    for number, left_number in ((2, 2), (20, 5)):
        assert_shows(shown[number][-336:-16, 16:584], left_number / 24)
        assert_shows(shown[number][-336:-16, -306:-126], number / 24)
    assert shown[0][:-336, :584].max() > 200 < shown[0][:-336, -416:].max()


@pytest.mark.parametrize(
    "letters",
    [
        "éßŁЖΩشאकก✓\uffff",
        pytest.param(
            "日本あ한\uffff", marks=pytest.mark.skipif(not _installed_fonts(), reason="no CJK font is installed")
        ),
    ],
)
def test_captions_have_real_letters_in_many_scripts(letters):
    typesetter = Typesetter(24)

    def drawn(text):
        image = Image.new("L", (60, 40))
        typesetter.draw(ImageDraw.Draw(image), [text], 30, 0, "white")
        return image.tobytes()

    assert len(set(map(drawn, letters))) == len(letters)


def test_captions_wrap_and_end_in_an_ellipsis():
    typesetter = Typesetter(20)
    assert typesetter.wrap(" one\ttwo\r\nthree ", 90, 2) == ["one two", "three"]
    assert typesetter.wrap("0" * 40, 60, 2) == ["00000", "0000…"]
    assert typesetter.wrap("", 100, 2) == []


def test_moviepy_does_not_load_a_stray_env_file(tmp_path):
    (tmp_path / ".env").write_text("STRAY_KEY=secret\n")
    script = "import os, neuse_generator.editor.composing as c; c.load_moviepy(); print(os.getenv('STRAY_KEY'))"
    env = {name: value for name, value in os.environ.items() if name != "PYTHON_DOTENV_DISABLED"}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env, text=True) == "None\n"


@pytest.mark.servers
async def test_the_result_plays_in_chromium(editing, tmp_path_factory):
    blobs = awkward_blobs(tmp_path_factory.getbasetemp())
    sounding = clip(await editing.put(blobs["audio_aac.mp4"][0]), 2, 2.5)
    files = []
    for name, preview_height in (("rotated_90.mp4", 0), ("full_range.mp4", 0), ("odd_size.webm", 180)):
        first = clip(await editing.put(blobs[name][0]), 1, 1.5)
        files.append((await editing.render(first, sounding, preview_height=preview_height))[0].read_bytes())

    def play():
        with chromium() as browser:
            page = browser.new_page()
            return [page.evaluate(PLAY, "data:video/mp4;base64," + base64.b64encode(each).decode()) for each in files]

    for played in await asyncio.to_thread(play):
        assert played["duration"] == pytest.approx(1, abs=1 / 24)
        assert played["heard"] > 0
        for picture, seconds in zip(played["pictures"], (1.25, 2.25), strict=True):
            # With no GPU, Chromium converts any BT.709 blue up to 9 levels off. A wrong matrix would be 15 or more.
            assert_shows(opened(base64.b64decode(picture)), seconds, levels=10)
