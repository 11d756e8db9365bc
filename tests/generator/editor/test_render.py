import asyncio
import gc
import math
import random
import threading
from itertools import pairwise

import av
import numpy as np
import pytest

from neuse.errors import BadInput, NotFound
from neuse.v1 import editor_pb2 as pb
from neuse_common import video
from neuse_generator.editor.workers import Workers
from tests.common.video.making import PLAYABLE, assert_shows, awkward_blobs, decoded, pixels_of, scene, tones
from tests.generator.editor.editing import apart, clip, landscape
from tests.support.awkward_videos import read_scene
from tests.support.shared import SHARED, needs_shared


def frame_numbers(path):
    return [round(read_scene(pixels)[0] * 24) for pixels in pixels_of(path)]


def worst_luma_psnr(originals, copies):
    pairs = (
        (each.to_ndarray()[: each.height].astype(np.float32) for each in pair)
        for pair in zip(originals, copies, strict=True)
    )
    return min(10 * math.log10(255**2 / np.mean((original - copy) ** 2)) for original, copy in pairs)


@pytest.mark.parametrize("name", PLAYABLE)
async def test_awkward_files_splice_alike(name, editing, tmp_path_factory):
    blobs = awkward_blobs(tmp_path_factory.getbasetemp())
    awkward, clean = await editing.put(blobs[name][0]), await editing.put(blobs["bt709.mp4"][0])
    path, rendered = await editing.render(clip(awkward, 0.75, 1.25), clip(clean, 0, 0.5), clip(awkward, 2.5, 3))
    assert rendered.info.duration_seconds == pytest.approx(video.probe(path).duration)
    assert (rendered.info.width, rendered.info.height, rendered.info.has_audio) == (
        320,
        180,
        blobs[name][1]["has_audio"],
    )
    step = 1 / rendered.info.frames_per_second
    assert rendered.info.duration_seconds == pytest.approx(1.5, abs=step)
    joins = [0, *(seam.at_seconds for seam in rendered.seams)]
    for number, pixels in enumerate(pixels_of(path)):
        start, offset = next(
            each for each in zip((2.5, 0, 0.75), joins[::-1], strict=True) if each[1] < (number + 0.5) * step
        )
        assert_shows(
            pixels, start + number * step - offset, within=0.126 if name == "vfr.mp4" else max(step, 1 / 24) + 0.001
        )


async def test_cutting_anywhere_loses_and_doubles_no_frame(editing):
    source = await editing.video(scene())
    rng = random.Random(1)
    for _ in range(4):
        cuts = [0, *sorted([rng.uniform(0, 3) for _ in range(8)] + [1, 1.01, 1.02]), 3.03]
        path, rendered = await editing.render(*(clip(source, *each) for each in pairwise(cuts)))
        assert frame_numbers(path) == list(range(72))
        assert len(rendered.seams) == len(cuts) - 2


async def test_cuts_are_half_open(editing):
    source = await editing.video(scene())
    path, rendered = await editing.render(clip(source, 2, 2.125), clip(source, 0.333, 0.417), clip(source, 1.01, 1.09))
    assert frame_numbers(path) == [48, 49, 50, 8, 9, 25, 26]
    assert [seam.at_seconds for seam in rendered.seams] == pytest.approx([3 / 24, 5 / 24])


@pytest.mark.parametrize(("first_rate", "second_rate"), [(24, 24), (8, 30), (30, 8), (25, 16)])
async def test_the_keyframe_is_the_last_frame_shown_at_any_rate(first_rate, second_rate, editing):
    first, second = await editing.video(scene(0, 8), rate=first_rate), await editing.video(scene(), rate=second_rate)
    for end in (1, 1.13, 1.49):
        ending = clip(second, 0.3, end)
        path, rendered = await editing.render(clip(first, 0, 0.25), ending)
        shown = frame_numbers(path)
        assert (
            shown[-1] == round(read_scene(await editing.keyframe(ending))[0] * 24) == math.ceil(end * second_rate) - 1
        )
        assert rendered.info.frames_per_second == first_rate
        assert rendered.info.duration_seconds == pytest.approx(end - 0.05, abs=1 / 8)
    assert round(read_scene(await editing.keyframe(ending, last=False))[0] * 24) == math.ceil(0.3 * second_rate)


@pytest.mark.parametrize(("size", "has_bars"), [((180, 320), True), ((240, 180), True), ((416, 240), False)])
async def test_other_shapes_are_never_stretched(size, has_bars, editing):
    across, down = np.meshgrid(np.arange(size[0]) - size[0] / 2, np.arange(size[1]) - size[1] / 2)
    disc = np.where(np.hypot(across, down) < 60, 250, 90)[..., None].repeat(3, axis=2)
    path, _ = await editing.render(
        clip(await editing.video(scene(0, 2)), 0, 0.04), clip(await editing.video([disc]), 0, 0.04)
    )
    shown = pixels_of(path)[1][..., 1]
    assert shown.shape == (180, 320)
    assert (shown > 170).any(axis=0).sum() == pytest.approx((shown > 170).any(axis=1).sum(), abs=2)
    assert (shown[90, 0] < 5, shown[0, 160] > 80) == (has_bars, True)


async def test_a_generators_padding_is_cropped_off_again(editing):
    picture = landscape()
    tall = np.pad(picture, ((70, 70), (0, 0), (0, 0)))
    wide = np.pad(tall, ((0, 0), (80, 80), (0, 0)))  # a second generator pads the first one's whole frame
    first, *later = [await editing.video([each] * 3) for each in (picture, tall, wide)]
    continued = [clip(each, 1 / 24, 3 / 24, continues_previous=True) for each in later]
    path, _ = await editing.render(clip(first, 0, 0.125), *continued, clip(later[0], 0, 0.04))
    assert max(apart(shown, picture) for shown in pixels_of(path)) < 2


async def test_grain_stays_above_45_db(editing):
    rng = np.random.default_rng(0)
    source = await editing.video([landscape() + rng.normal(0, 8, (180, 320, 1)) for _ in range(12)])
    path, _ = await editing.render(clip(source, 0, 0.5))
    assert worst_luma_psnr(decoded(await editing.store.path(source)), decoded(path)) > 45


@needs_shared
@pytest.mark.parametrize("name", ["boy_tree_hailuo", "hummingbird_framepack", "basketball_cogvideox"])
async def test_real_footage_stays_above_45_db(name, editing):
    source = SHARED / "clips" / f"{name}.mp4"
    copies = decoded((await editing.render(clip(await editing.put(source), 0, 1)))[0])
    assert worst_luma_psnr([frame.decoded for frame in video.frames(source, 0, 1)], copies) > 45


async def test_the_result_is_a_tagged_fast_start_mp4(editing):
    path, rendered = await editing.render(clip(await editing.video(scene(), sound=tones(), pix_fmt="yuv444p"), 0, 1))
    assert rendered.info == video.probe(path).message()
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    with av.open(str(path)) as container:
        picture, sound = (stream.codec_context for stream in container.streams)
        assert (picture.name, picture.profile, picture.pix_fmt, sound.name) == ("h264", "High", "yuv420p", "aac")
        assert (picture.colorspace, picture.color_range, picture.color_primaries, picture.color_trc) == (6, 1, 1, 1)


async def test_a_crossfade_blends_takes_and_keeps_the_timing(editing):
    dark, light = [await editing.video([np.full((36, 64, 3), level)] * 24) for level in (40, 200)]
    path, _ = await editing.render(clip(dark, 0, 1), clip(light, 0, 1), crossfade_seconds=0.5)
    expected = np.interp(np.arange(48), [17.5, 29.5], [40, 200])
    assert [pixels.mean() for pixels in pixels_of(path)] == pytest.approx(expected, abs=2.5)
    path, _ = await editing.render(clip(dark, 0, 1), clip(light, 0, 1, continues_previous=True), crossfade_seconds=0.5)
    assert [pixels.mean() for pixels in pixels_of(path)] == pytest.approx([40] * 24 + [200] * 24, abs=2)


async def test_a_crossfade_longer_than_its_clips_is_shortened(editing):
    source = await editing.video(scene())
    path, _ = await editing.render(
        clip(source, 0, 0.5), clip(source, 2, 2.125), clip(source, 1, 1.5), crossfade_seconds=9
    )
    shown = pixels_of(path)
    assert len(shown) == 27
    for position, number in ((10, 10), (13, 49), (16, 25)):
        assert_shows(shown[position], number / 24)


@pytest.mark.parametrize(("asked", "size"), [(91, (160, 90)), (720, (320, 180))])
async def test_a_preview_is_at_most_as_high_as_asked(asked, size, editing):
    path, rendered = await editing.render(clip(await editing.video(scene(0, 12)), 0, 0.5), preview_height=asked)
    assert (rendered.info.width, rendered.info.height) == size
    assert frame_numbers(path) == list(range(12))


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        (0.5, 0.5, "end after"),
        (-1, 1, "start at 0"),
        (0, math.nan, "end after"),
        (0, 1.05, "past the end"),
        (0, math.inf, "past the end"),
    ],
)
async def test_a_bad_clip_is_named(start, end, cause, editing):
    source = await editing.video(scene(0, 24))
    with pytest.raises(BadInput, match=f"Clip 2 .*{cause}"):
        await editing.render(clip(source, 0, 1), clip(source, start, end))


async def test_other_bad_requests(editing):
    source = await editing.video(scene(0, 24))
    for clips, options in (
        ([], {}),
        ([clip(source, 0.01, 0.02)], {}),
        ([clip(source, 0, 1)], {"crossfade_seconds": math.nan}),
        ([clip(source, 0, 1)], {"preview_height": -1}),
    ):
        with pytest.raises(BadInput):
            await editing.render(*clips, **options)
    with pytest.raises(NotFound):
        await editing.render(clip("0" * 64, 0, 1))
    with pytest.raises(BadInput, match="limit"):
        await editing.render(*[clip(await editing.video(scene(0, 4), rate=1), 0, 4)] * 1000)


async def test_a_render_reports_progress_and_stops_when_cancelled(editing):
    source = await editing.video(scene())
    updates = editing.service.Render(pb.RenderRequest(clips=[clip(source, 0, 3)] * 1000), None)
    first, second = (await anext(updates)).progress, (await anext(updates)).progress
    assert (first.total, first.done < second.done) == (72_000, True)
    await updates.aclose()
    while list((editing.folder / "home").rglob("scratch/*/*")):
        await asyncio.sleep(0.01)
    assert [each.name for each in (await editing.store.path(source)).parent.iterdir()] == [source]


async def test_a_render_frees_its_buffers_at_once(editing):
    """A server that holds a model seldom collects cycles, so any here would pile up."""
    source = await editing.video(scene(0, 6), sound=tones())
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        await editing.render(clip(source, 0, 0.25), clip(source, 0, 0.25), preview_height=90)
        await editing.keyframe(clip(source, 0, 0.25))
        gc.collect()
        assert not [each for each in gc.garbage if type(each).__module__.startswith(("av.video", "av.container"))]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


async def test_workers_are_bounded_and_cancelled_work_never_starts():
    workers, started, release = Workers(1, "test"), [], threading.Event()
    tasks = [asyncio.create_task(workers.run(lambda _, n=n: started.append(n) or release.wait())) for n in range(3)]
    while not started:
        await asyncio.sleep(0.001)
    tasks[1].cancel()
    await asyncio.wait([tasks[1]])
    assert started == [0]
    release.set()
    await asyncio.wait(tasks)
    assert started == [0, 2]
