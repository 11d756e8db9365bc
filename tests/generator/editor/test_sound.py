import numpy as np
import pytest

from tests.common.video.making import onset_of, scene, sound_of, tones
from tests.generator.editor.editing import clip

SMALL = scene(size=(64, 36))
STEEPEST_TONE_STEP = 0.3 * 2 * np.pi * 880 / 48_000


async def test_sound_follows_its_frames_with_silence_where_a_clip_has_none(editing):
    mute, mono = await editing.video(SMALL), await editing.video(SMALL, sound=tones())
    surround = await editing.video(SMALL, rate=30, sound=tones(44_100, 6), sound_rate=44_100)
    path, rendered = await editing.render(
        clip(mute, 0, 0.5), clip(mono, 0.5, 1.5), clip(mute, 0, 1), clip(surround, 1.5, 2.4)
    )
    left, right = sound_of(path)
    assert len(left) / 48_000 == pytest.approx(rendered.info.duration_seconds, abs=1 / 24)
    assert [onset_of(pitch, left) for pitch in (440, 660, 880)] == pytest.approx([0.5, 1, 3], abs=0.008)
    assert np.abs(left[:22_000]).max() < 0.005 > np.abs(left[74_000:118_000]).max()
    assert right[30_000:70_000].std() == pytest.approx(0.3 / 2**0.5, rel=0.1)


async def test_sound_does_not_slip_over_many_cuts(editing):
    source = await editing.video(SMALL, sound=tones())
    path, rendered = await editing.render(*[clip(source, 0.11, 0.26)] * 40, clip(source, 1.5, 2.5))
    assert onset_of(880, sound_of(path)[0]) == pytest.approx(rendered.seams[-1].at_seconds + 0.5, abs=0.005)


@pytest.mark.parametrize("crossfade", [0, 0.5])
async def test_no_join_clicks(crossfade, editing):
    source, mute = await editing.video(SMALL, sound=tones()), await editing.video(SMALL)
    short = await editing.video(SMALL, sound=tones()[:, :142_000].copy())
    clips = [(source, 0, 13 / 24), (source, 2, 3), (source, 0, 1), (mute, 0, 1), (short, 2, 3), (source, 7 / 24, 1)]
    path, _ = await editing.render(*(clip(*each) for each in clips), crossfade_seconds=crossfade)
    assert np.abs(np.diff(sound_of(path)[0][2000:-3000])).max() < 2 * STEEPEST_TONE_STEP


async def test_a_split_that_cuts_nothing_leaves_the_sound_alone(editing):
    source = await editing.video(SMALL, sound=tones())
    whole, _ = await editing.render(clip(source, 0, 2))
    split, _ = await editing.render(clip(source, 0, 0.7), clip(source, 0.7, 2), crossfade_seconds=0.5)
    assert np.array_equal(sound_of(whole), sound_of(split))
