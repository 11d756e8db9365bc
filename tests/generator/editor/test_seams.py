import numpy as np
import pytest

from tests.common.video.making import pixels_of
from tests.generator.editor.editing import apart, clip, landscape

DRIFTS = {
    "brighter": lambda picture: picture + 14,
    "tinted": lambda picture: picture * [1.1, 1, 0.88] + [5, -4, 0],
    "flatter": lambda picture: (picture - 128) * 0.85 + 128,
    "gamma": lambda picture: 255 * (picture / 255) ** 1.2,
    "saturated": lambda picture: picture * 1.25 - picture.mean(axis=2, keepdims=True) * 0.25,
}


async def continuation(editing, pictures, **options):
    return clip(await editing.video(pictures, **options), 1 / 24, len(pictures) / 24, continues_previous=True)


async def still(editing, picture):
    return clip(await editing.video([picture] * 6), 0, 0.25)


@pytest.mark.parametrize("kind", DRIFTS)
async def test_drift_is_undone_and_a_sunset_survives(kind, editing):
    day = landscape()
    meant = [day * (1 - share * np.array([0.05, 0.35, 0.6])) for share in np.linspace(0, 1, 12)]
    opening, generated = await still(editing, day), await continuation(editing, list(map(DRIFTS[kind], meant)))
    path, _ = await editing.render(opening, generated)
    shown = pixels_of(path)[6:]
    assert apart(shown[0], meant[1]) < 2
    assert apart(shown[-1], meant[-1]) < 4


async def test_a_mistaken_colour_matrix_is_drift_too(editing):
    generated = await continuation(editing, [landscape()] * 4, matrix="ITU709")
    path, _ = await editing.render(await still(editing, landscape()), generated)
    assert apart(pixels_of(path)[-1], landscape()) < apart(await editing.keyframe(generated), landscape()) / 2


async def test_lights_that_go_out_at_once_stay_out(editing):
    room = landscape()
    path, _ = await editing.render(
        await still(editing, room), await continuation(editing, [room * 1.1] + [room * 0.22] * 3)
    )
    assert apart(pixels_of(path)[6], room * 0.2) < 2.5


async def test_something_new_in_the_copy_does_not_sway_the_correction(editing):
    visited = landscape()
    visited[40:120, 100:220] = (220, 40, 40)
    path, _ = await editing.render(await still(editing, landscape()), await continuation(editing, [visited + 12] * 4))
    assert apart(pixels_of(path)[-1][:, :90], landscape()[:, :90]) < 2


@pytest.mark.parametrize(
    ("keyframe", "first_frame"),
    [
        (landscape(), landscape(seed=1) + 10),
        (landscape(), landscape() * 0.4),
        (np.full((180, 320, 3), (200, 60, 50)), np.full((180, 320, 3), (50, 70, 200))),
        (landscape(), np.full((180, 320, 3), 135)),
    ],
    ids=["another picture", "night", "another flat colour", "a blank frame"],
)
async def test_footage_that_does_not_repeat_the_keyframe_is_left_alone(keyframe, first_frame, editing):
    generated = await continuation(editing, [first_frame] * 4)
    path, _ = await editing.render(await still(editing, keyframe), generated)
    assert apart(pixels_of(path)[-1], await editing.keyframe(generated)) < 2


async def test_an_edited_keyframe_is_lined_up_but_keeps_its_colours(editing):
    edited = landscape() + 14
    generated = await continuation(editing, [np.pad(edited, ((70, 70), (0, 0), (0, 0)))] * 4)
    generated.first_frame_edited = True
    path, _ = await editing.render(await still(editing, landscape()), generated)
    assert apart(pixels_of(path)[-1], edited) < 2


async def test_drift_does_not_build_up_over_rounds(editing):
    clips = [await still(editing, landscape())]
    for kind in ("brighter", "tinted", "brighter"):
        keyframe = (await editing.keyframe(clips[-1])).astype(float)
        clips.append(await continuation(editing, [DRIFTS[kind](keyframe)] * 4))
    path, rendered = await editing.render(*clips)
    assert max(apart(shown, landscape()) for shown in pixels_of(path)) < 5  # uncorrected, it is over 30
    assert max(max(seam.colour_jump, seam.motion_jump) for seam in rendered.seams) < 1


async def test_seams_rank_joins_and_agree_with_the_render(editing):
    pan = [np.roll(landscape(), 2 * step, axis=1) for step in range(48)]
    take, brighter = await editing.video(pan), await editing.video([picture + 15 for picture in pan])
    before = clip(take, 0, 1)
    afters = [clip(take, 1, 2), clip(take, 1.125, 2), clip(take, 1.5, 2), clip(brighter, 1, 2)]
    none, near, far, bright = await editing.seams(*((before, after) for after in afters))
    assert 0.8 < none.motion_jump < 1.1 < near.motion_jump < far.motion_jump
    assert far.colour_jump < 1 < 5 < bright.colour_jump
    assert bright.motion_jump < 1.2
    _, rendered = await editing.render(before, afters[2])
    assert rendered.seams[0].motion_jump == pytest.approx(far.motion_jump, rel=0.1)


async def test_a_seam_is_measured_after_the_correction(editing):
    opening, generated = await still(editing, landscape()), await continuation(editing, [landscape() + 14] * 6)
    corrected, plain = await editing.seams((opening, generated), (opening, clip(generated.digest, 1 / 24, 0.25)))
    assert corrected.colour_jump < 1 < 5 < plain.colour_jump


async def test_still_footage_gives_sane_ratios(editing):
    black, grey, white = [await still(editing, np.full((36, 64, 3), level)) for level in (0, 1, 255)]
    same, unseen, worst, single = await editing.seams(
        (black, black), (black, grey), (black, white), (clip(black.digest, 0, 0.01), clip(grey.digest, 0.01, 0.02))
    )
    assert (same.colour_jump, same.motion_jump) == (0, 0)
    assert max(unseen.colour_jump, single.colour_jump) < 1 < worst.colour_jump < 200
