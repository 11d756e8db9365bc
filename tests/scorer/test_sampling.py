"""The sampler on made-up footage, in which one pixel value says whether the event is on."""

from bisect import bisect_right

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse_scorer.backend import Picture
from neuse_scorer.sampling import Sampler
from neuse_scorer.views import View

SECONDS = 4
RATES = st.sampled_from([8, 12, 16, 24, 25, 30_000 / 1001, 30, 50, 60, 120])


class Footage:
    """`events` maps a proposition to its frames. Each shows as a small bright square, on a still or busy ground."""

    def __init__(self, rate, events, busy):
        self.times = [frame / rate for frame in range(round(SECONDS * rate))]
        self.duration = len(self.times) / rate
        self.events, self.busy, self.shown = events, busy, []

    def read(self, frames):
        assert list(frames) == sorted(frames)
        for frame in frames:
            pixels = np.full((96, 96, 3), 90, np.uint8)
            if self.busy:
                pixels[24:] = np.random.default_rng(frame).integers(0, 256, (72, 96, 3))
            for place, during in enumerate(self.events.values()):
                pixels[:2, 8 * place : 8 * place + 2] = 130 if frame in during else 90
            yield View(frame, (Picture(pixels),))

    def ask(self, queries):
        self.shown += queries
        places = {text: 8 * place for place, text in enumerate(self.events)}
        return [
            [0.9 if query.pictures[0].pixels[0, places[text], 0] > 100 else 0.1 for text in query.propositions]
            for query in queries
        ]

    def tracks(self, texts, batch_size=1):
        sampler = Sampler(self.times, self.read, self.ask, batch_size)
        grid = {bisect_right(self.times, step / 2 + 1e-3) - 1 for step in range(2 * SECONDS)}
        tracks = sampler.on_grid(sorted({*grid, len(self.times) - 1}), texts)
        sampler.refine(tracks)
        return tracks

    def seconds_held(self, track):
        frames = sorted(track)
        ends = [*(self.times[frame] for frame in frames[1:]), self.duration]
        return sum(end - self.times[frame] for frame, end in zip(frames, ends, strict=True) if track[frame] > 0.5)


def span(rate, count, where):
    start = round(where * (round(SECONDS * rate) - count))
    return range(start, start + count)


@given(RATES, st.floats(0, 1), st.booleans())
def test_a_glitch_stays_short_and_an_event_stays_long(rate, where, busy):
    events = {"glitch": span(rate, int(0.199 * rate), where), "event": span(rate, int(np.ceil(rate / 2)), where)}
    footage = Footage(rate, events, busy)
    tracks = footage.tracks(list(events))
    assert footage.seconds_held(tracks["glitch"]) < 0.3 < footage.seconds_held(tracks["event"])


@given(RATES, st.floats(0.02, 0.98), st.booleans())
def test_a_change_is_found_within_a_tenth_of_a_second_and_never_early(rate, where, busy):
    start = round(where * SECONDS * rate) - 1
    footage = Footage(rate, {"on": range(start, 1000)}, busy)
    found = min(frame for frame, value in footage.tracks(["on"])["on"].items() if value > 0.5)
    assert 0 <= (found - max(start, 0)) / rate <= 0.1002
    assert busy or rate > 30 or found == max(start, 0)


@given(RATES, st.lists(st.tuples(st.integers(1, 16), st.floats(0, 1)), min_size=3, max_size=3), st.integers(1, 8))
def test_a_track_owes_nothing_to_other_propositions_or_the_batch_size(rate, spans, batch_size):
    footage = Footage(rate, {name: span(rate, *each) for name, each in zip("abc", spans, strict=True)}, busy=True)
    assert footage.tracks(list("abc"), batch_size) == {name: footage.tracks([name])[name] for name in "abc"}


@pytest.mark.parametrize(("busy", "most"), [(False, 2), (True, 11)])
def test_only_what_is_new_is_shown_to_the_model(busy, most):
    footage = Footage(24, {"on": range(31, 1000), "never": ()}, busy)
    footage.tracks(["on", "never"])
    assert len(footage.shown) == most
    assert all(query.propositions == ("on",) for query in footage.shown[9:])


def test_a_slow_fade_is_not_taken_for_a_still():
    views = [View(frame, (Picture(np.full((8, 8, 3), 3 * frame, np.uint8)),)) for frame in range(40)]
    sampler = Sampler(range(40), lambda frames: iter(views), lambda batch: [[batch[0].pictures[0].pixels.mean()]])
    assert all(3 * frame - level <= 8 for frame, level in sampler.on_grid(range(40), ["lit"])["lit"].items())
