"""Sampling for a verdict, on made-up footage. The companion is right, or sees nothing."""

from bisect import bisect_right
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse_scorer import coarse_sampling
from neuse_scorer.coarse_sampling import key_frames, sample_coarsely
from neuse_scorer.sampling import Sampler
from tests.scorer.test_sampling import RATES, SECONDS, Footage, span

DOG, CAT, JUMP = "a dog is visible", "a cat is visible", "a dog is jumping"


def coarse(footage, texts, blind=False, steps=0):
    """Return the tracks. `footage.shown` then holds only what the model was asked."""
    grid = sorted(
        {*(bisect_right(footage.times, step / 2 + 1e-3) - 1 for step in range(2 * SECONDS)), len(footage.times) - 1}
    )
    watched = Footage(1, footage.events, footage.busy)

    def watch(queries):
        return [[0.0 if blind else 10 * answer for answer in row] for row in watched.ask(queries)]

    progress = []
    model = Sampler(footage.times, footage.read, footage.ask, 2, lambda *step: progress.append(step))
    tracks = sample_coarsely(model, replace(model, ask=watch), grid, key_frames(grid, footage.times, steps), texts)
    assert sum(done for done, _ in progress) == sum(added for _, added in progress)
    return tracks


@pytest.mark.parametrize(("busy", "frames"), [(True, 4), (False, 1)])
def test_where_nothing_happens_the_model_sees_only_key_frames(busy, frames):
    footage = Footage(24, {DOG: (), JUMP: ()}, busy)
    tracks = coarse(footage, [DOG, JUMP])
    assert len(footage.shown) == frames
    assert list(tracks[DOG].own.values()) == pytest.approx([0.1] * 9)
    assert len(tracks[DOG].shown) == (4 if busy else 9)


@given(RATES, st.floats(0.1, 0.9), st.booleans())
def test_an_arrival_in_a_still_scene_is_placed_to_the_frame(rate, where, blind):
    first = round(where * SECONDS * rate)
    footage = Footage(rate, {DOG: range(first, 1000)}, busy=False)
    track = coarse(footage, [DOG], blind)[DOG].own
    assert 0 <= footage.times[min(frame for frame in track if track[frame] > 0.5)] - footage.times[first] < 0.04


@given(RATES, st.floats(0.1, 0.9), st.booleans())
def test_an_arrival_in_a_busy_scene_is_placed_within_the_grid(rate, where, blind):
    first = round(where * SECONDS * rate)
    footage = Footage(rate, {DOG: range(first, 1000)}, busy=True)
    track = coarse(footage, [DOG], blind)[DOG].own
    assert abs(footage.times[min(frame for frame in track if track[frame] > 0.5)] - footage.times[first]) < 0.55
    assert len(footage.shown) <= (6 if blind else 4)


@given(RATES, st.floats(0, 1), st.booleans(), st.sampled_from([DOG, JUMP]))
def test_half_a_second_between_key_frames_is_seen(rate, where, busy, text):
    footage = Footage(rate, {text: span(rate, int(rate / 2) + 1, where)}, busy and text == DOG)
    track = coarse(footage, [text])[text]
    assert any(track.own[frame] > 0.5 for frame in track.shown)


@given(RATES, st.floats(0, 1), st.floats(0, 1), st.booleans())
def test_a_track_is_the_same_whatever_else_is_asked(rate, here, there, busy):
    events = {DOG: span(rate, round(rate), here), CAT: span(rate, round(rate), there), JUMP: span(rate, 5, there)}
    together = coarse(Footage(rate, events, busy), list(events))
    assert together == {text: coarse(Footage(rate, events, busy), [text])[text] for text in events}


def test_a_long_video_is_sampled_in_sections_with_the_same_result(monkeypatch):
    events = {DOG: range(30, 70), JUMP: range(10, 50)}
    whole = coarse(Footage(24, events, True), list(events), steps=5)
    monkeypatch.setattr(coarse_sampling, "KEY_GAPS_AT_ONCE", 2)
    assert coarse(Footage(24, events, True), list(events), steps=5) == whole


@pytest.mark.parametrize(("seconds", "steps", "count"), [(0, 1, 1), (1, 1, 3), (8, 2, 4), (8, 6, 7), (36, 2, 11)])
def test_key_frames_follow_the_length_and_the_steps(seconds, steps, count):
    grid = range(2 * seconds + 1)
    keys = key_frames(grid, [frame / 2 for frame in grid], steps)
    assert (len(keys), keys[0], keys[-1]) == (count, 0, grid[-1])
