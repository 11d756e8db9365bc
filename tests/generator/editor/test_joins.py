"""What a viewer would notice at a join or inside footage, and takes that continue a video."""

import numpy as np
import pytest
from PIL import Image

from neuse.v1 import editor_pb2 as pb
from tests.common.video.making import pixels_of
from tests.generator.editor.editing import apart, clip, landscape


def garden(seed=0):
    """A wide scene with detail at every scale."""
    fine = np.random.default_rng(seed).normal(0, 25, (45, 240, 1)).repeat(4, axis=0).repeat(4, axis=1)
    return np.clip(landscape(seed, (960, 180)) + fine, 0, 255)


def shot(frames, seed=0, pan=0, bird=lambda step: 20 + 2 * step):
    """Return frames of the garden, with a bird that flies through it."""
    scene, pictures = garden(seed), []
    for step in frames:
        picture = scene[:, pan * step : pan * step + 320].copy()
        if (left := bird(step)) is not None:
            picture[70:100, left : left + 30] = (20, 60, 240)
        pictures.append(picture)
    return pictures


def resized(pictures, size):
    return [np.asarray(Image.fromarray(np.uint8(each)).resize(size, Image.Resampling.BICUBIC)) for each in pictures]


def generated(pictures, size=(256, 144)):
    """As a generator hands footage back: at another size, and with its colours a little off."""
    return [np.clip(each * [1.06, 1, 0.94] + 7, 0, 255) for each in resized(pictures, size)]


LATER = range(24, 36)
AFTERS = {
    "goes on": (lambda: shot(LATER), pb.FLAW_KIND_UNSPECIFIED),
    "skips two frames": (lambda: shot(range(26, 38)), pb.FLAW_KIND_UNSPECIFIED),
    "is smaller": (lambda: resized(shot(LATER), (256, 144)), pb.FLAW_KIND_UNSPECIFIED),
    "has the bird elsewhere": (lambda: shot(range(90, 102)), pb.FLAW_KIND_JUMP),
    "has no bird": (lambda: shot(LATER, bird=lambda step: None), pb.FLAW_KIND_JUMP),
    "is brighter": (lambda: [np.minimum(each + 25, 255) for each in shot(LATER)], pb.FLAW_KIND_JUMP),
    "is another garden": (lambda: shot(LATER, seed=1), pb.FLAW_KIND_OTHER_SCENE),
    "is upright": (lambda: [each[:, :100] for each in shot(LATER)], pb.FLAW_KIND_BARS),
    "opens black": (lambda: [np.zeros((180, 320, 3)), *shot(LATER)], pb.FLAW_KIND_BLACK_FRAMES),
}


@pytest.mark.parametrize("after", AFTERS)
async def test_a_join_is_judged_alike_before_and_after_rendering(after, editing):
    pictures, kind = AFTERS[after]
    join = clip(await editing.video(shot(range(24))), 0, 1), clip(await editing.video(pictures()), 0, 0.5)
    [planned], (_, rendered) = await editing.seams(join), await editing.render(*join)
    assert planned.kind == rendered.seams[0].kind == kind
    assert rendered.seams[0].flaw.endswith("at 1.0 s") == bool(kind)


async def test_a_fast_subject_cannot_appear_in_a_still_scene(editing):
    empty, crossing = shot(range(24), bird=lambda step: None), shot(range(12), bird=lambda step: 100 + 12 * step)
    [seam] = await editing.seams((clip(await editing.video(empty), 0, 1), clip(await editing.video(crossing), 0, 0.5)))
    assert seam.kind == pb.FLAW_KIND_JUMP


def dissolved(one, other):
    shares = np.clip((np.arange(len(one)) - 12) / 12, 0, 1)
    return [(1 - share) * first + share * second for share, first, second in zip(shares, one, other, strict=True)]


FOOTAGE = {
    "a fast pan": (lambda: shot(range(36), pan=16), None),
    "lightning": (lambda: [each * (1 if step in (9, 10) else 0.4) for step, each in enumerate(shot(range(24)))], None),
    "lights out": (lambda: [each * (1 if step < 12 else 0.3) for step, each in enumerate(shot(range(24)))], None),
    "a bird from nowhere": (lambda: shot(range(24), bird=lambda step: 150 if step > 12 else None), None),
    "a cut": (lambda: shot(range(12)) + shot(range(12), seed=1), "a cut to another scene at 3.5 s"),
    "a dissolve": (lambda: dissolved(shot(range(36)), shot(range(36), seed=1)), "a dissolve to another scene at 3."),
}


@pytest.mark.parametrize("name", FOOTAGE)
async def test_only_a_change_of_scene_is_a_cut_inside_footage(name, editing):
    make, flaw = FOOTAGE[name]
    whole = clip(await editing.video(pictures := make()), 0, len(pictures) / 24)
    cuts = (await editing.service.FindCuts(pb.FindCutsRequest(clip=whole, at_seconds=3), None)).cuts
    assert [cut.flaw.startswith(flaw or "nothing") for cut in cuts] == [True] * bool(flaw)


async def found(editing, video, take, near=0):
    request = pb.FindContinuationRequest(
        digest=await editing.video(video), take=await editing.video(take), near_seconds=near
    )
    return await editing.service.FindContinuation(request, None)


@pytest.mark.parametrize(
    "reshape",
    [
        generated,
        lambda pictures: generated(pictures, (256, 160)),
        lambda pictures: [np.pad(each, ((70, 70), (0, 0), (0, 0))) for each in generated(pictures, (320, 180))],
    ],
    ids=["rescaled", "stretched", "padded"],
)
async def test_a_take_is_joined_on_the_frame_that_it_starts_on(reshape, editing):
    video, meant = shot(range(48)), shot(range(29, 53))
    reply = await found(editing, video, reshape(meant))
    assert (reply.starts_on.start_seconds, reply.starts_on.end_seconds) == pytest.approx((29 / 24, 30 / 24))
    assert not reply.HasField("resume_seconds") and not reply.matches_opening

    clips = clip(await editing.video(video), 0, 2), clip(await editing.video(reshape(meant)), 0, 1)
    path, rendered = await editing.render(*clips, find_continuations=True)
    shown = pixels_of(path)
    assert len(shown) == 53 and not rendered.seams[0].flaw and "joined there" in rendered.notes[0]
    assert np.abs((shown[-1] - meant[-1]).mean(axis=(0, 1))).max() < 2  # uncorrected, it is over 10
    assert apart(shown[30][70:100], meant[1][70:100]) < apart(shown[30][70:100], meant[0][70:100])


async def test_a_take_may_also_end_on_a_frame(editing):
    video, take = shot(range(48)), generated(shot(range(11, 37)))
    assert (await found(editing, video, take)).resume_seconds == 1.5
    source, middle = await editing.video(video), await editing.video(take)
    clips = clip(source, 0, 0.5), clip(middle, 0, 26 / 24), clip(source, 1.5, 2)
    path, rendered = await editing.render(*clips, find_continuations=True)
    assert len(pixels_of(path)) == 48 and not any(seam.flaw for seam in rendered.seams)


async def test_in_a_still_video_the_frame_nearest_the_cut_is_chosen(editing):
    still = shot(range(48), bird=lambda step: None)
    reply = await found(editing, still, generated(still[:4]), near=1.25)
    assert reply.starts_on.end_seconds == pytest.approx(1.25, abs=0.1) and reply.matches_opening


@pytest.mark.parametrize("is_blank", [False, True])
async def test_other_footage_is_no_continuation(is_blank, editing):
    blank = [np.full((180, 320, 3), 90)] * 6
    assert not (await found(editing, shot(range(24)) + blank, blank if is_blank else shot(range(6), seed=1))).HasField(
        "starts_on"
    )


@pytest.mark.parametrize(
    ("end", "take", "frames"),
    [(2, range(48, 60), 60), (2, range(12), 60), (1, range(6, 18), 36)],
    ids=["the next part", "another take from the start", "a cut that was typed"],
)
async def test_a_splice_is_left_as_typed_unless_it_is_clearly_continued(end, take, frames, editing):
    clips = (
        clip(await editing.video(shot(range(48), pan=1)), 0, end),
        clip(await editing.video(shot(take, pan=1)), 0, 0.5),
    )
    path, rendered = await editing.render(*clips, find_continuations=True)
    assert (len(pixels_of(path)), rendered.notes) == (frames, [])


async def test_matching_frames_are_found_only_in_a_shared_scene(editing):
    video = await editing.video(shot(range(48), pan=4))
    later, other = await editing.video(shot(range(31, 60), pan=4)), await editing.video(shot(range(24), seed=1))
    shared, none = [
        (await editing.service.FindMatchingFrames(pb.FindMatchingFramesRequest(digest=video, take=take), None)).pairs
        for take in (later, other)
    ]
    assert not none and 31 in {round((pair.video_seconds - pair.take_seconds) * 24) for pair in shared}
