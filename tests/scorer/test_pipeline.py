"""Real files through the pipeline, with the `colours` back end."""

import math
import weakref

import numpy as np
import pytest

from neuse import plugins
from neuse.errors import BadInput, Unavailable
from neuse_scorer import pipeline as module
from neuse_scorer import views
from neuse_scorer.backend import Context, Picture
from neuse_scorer.calibration.profile import Profile, saved_path
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import Sampling
from tests.scorer.contract import PROPOSITIONS, BackendContract


class TestColours(BackendContract):
    @pytest.fixture
    def backend(self):
        return plugins.load("scorers", "colours")(ScorerSettings())


class Watched:
    """A pipeline that notes what its back end is asked to do."""

    def __init__(self, home, **settings):
        self.pipeline = Pipeline(ScorerSettings(scorer="colours", **settings), home)
        self.queries, self.loads = [], []
        backend, log_odds = self.pipeline.backend, self.pipeline.backend.log_odds
        backend.load = self.loads.append
        backend.log_odds = lambda queries, context: self.queries.extend(queries) or log_odds(queries, context)

    def score(self, path, propositions=PROPOSITIONS, *sampling, digest=None):
        context = Context(cache=self.pipeline.cache)
        return self.pipeline.score(path, digest or path.name, propositions, Sampling(*sampling), context)


@pytest.fixture
def scorer(tmp_path):
    return Watched(tmp_path)


def true_spans(scores):
    ends = [*scores.times[1:], scores.duration_seconds]
    places = [np.flatnonzero(np.array(track.confidences) > 0.5) for track in scores.tracks]
    assert all(np.ptp(each) == len(each) - 1 for each in places)
    return [(scores.times[each[0]], ends[each[-1]]) for each in places]


def test_every_playable_file_scores_as_the_clean_one_does(awkward, scorer):
    for name, (path, facts) in awkward.items():
        if facts.get("refuse"):
            with pytest.raises(BadInput):
                scorer.score(path)
            continue
        scores = scorer.score(path)
        assert scores.times[0] == 0 and all(np.diff(scores.times) > 0), name
        assert np.ravel(true_spans(scores)) == pytest.approx([0, 1, 1, 2, 2, 3], abs=0.005), name


@pytest.mark.parametrize("rate", [0.1, 1, 2.5, 3, 100])
def test_a_fixed_grid_has_exactly_its_times(clean, scorer, rate):
    scores = scorer.score(clean, PROPOSITIONS[:1], rate, True)
    assert list(scores.times) == [step / rate for step in range(math.ceil(3 * rate))]
    assert [value > 0.5 for value in scores.tracks[0].confidences] == [seconds < 1 for seconds in scores.times]


def test_a_repeated_request_needs_neither_the_model_nor_the_frames(clean, scorer, tmp_path, monkeypatch):
    first = scorer.score(clean)
    monkeypatch.delattr(module.video, "frames_at")
    restarted = Watched(tmp_path)
    assert restarted.score(clean) == first
    assert not restarted.loads


def test_answers_are_found_by_frame_content_in_another_file(clean, scorer, tmp_path):
    first = scorer.score(clean)
    restarted = Watched(tmp_path)
    assert restarted.score(clean, digest="the same pictures, muxed again") == first
    assert not restarted.loads


def test_only_a_new_proposition_is_asked_and_the_cache_changes_no_score(clean, scorer, tmp_path):
    scorer.score(clean, PROPOSITIONS[:2])
    scorer.queries.clear()
    assert scorer.score(clean) == Watched(tmp_path / "fresh").score(clean)
    assert {query.propositions for query in scorer.queries} == {PROPOSITIONS[2:]}
    assert len(scorer.loads) == 1


def test_tracks_follow_the_request_even_with_repeats_and_denials(clean, scorer):
    asked = ["the picture is not red", "the picture is red", "the picture is not red"]
    scores = scorer.score(clean, asked)
    assert [track.proposition for track in scores.tracks] == asked
    assert true_spans(scores) == [(1, 3), (0, 1), (1, 3)]


def test_a_new_profile_counts_at_once_and_ends_the_warning(clean, scorer, tmp_path):
    assert "uncalibrated" in scorer.score(clean).warnings[0]
    profile = Profile(name="timid", model="", revision="1", wording="1", slope=0.25, intercept=0)
    profile.save(saved_path(tmp_path, scorer.pipeline.backend.identity()))
    scores = scorer.score(clean)
    assert not scores.warnings
    assert scores.tracks[0].confidences[0] == pytest.approx(1 / (1 + math.exp(-1)))


def test_motion_is_shown_with_the_frame_before(clean, tmp_path):
    scorer = Watched(tmp_path, scorer_motion_frames=2)
    scorer.score(clean, ["the picture is turning green", "the picture is red"], 1, True)
    assert {(query.propositions, len(query.pictures)) for query in scorer.queries} == {
        (("the picture is turning green",), 2),
        (("the picture is red",), 1),
    }
    windows = [query.pictures for query in scorer.queries if len(query.pictures) == 2]
    assert [[picture.pixels[24, 32].argmax() for picture in window] for window in windows] == [[0, 0], [0, 1], [1, 2]]


def test_pictures_do_not_pile_up(clean, tmp_path, monkeypatch):
    alive, counts = weakref.WeakSet(), []

    def counted(pixels):
        alive.add(picture := Picture(pixels))
        counts.append(len(alive))
        return picture

    monkeypatch.setattr(views, "Picture", counted)
    monkeypatch.setattr(views, "VIEWS_KEPT", 2)
    Pipeline(ScorerSettings(scorer="colours"), tmp_path).score(clean, "", PROPOSITIONS, Sampling(24), Context())
    assert len(counts) == 72 and max(counts) <= 4


@pytest.mark.parametrize(
    ("propositions", "rate", "message"),
    [
        ([], 2, "between 1 and 64"),
        (["a"] * 65, 2, "not 65"),
        ([" \n"], 2, "empty"),
        (["a" * 501], 2, "500 characters"),
        (["a"], -1, "above zero"),
        (["a"], math.nan, "above zero"),
        (["a"], 1e12, "20,000 samples"),
    ],
)
def test_a_bad_request_is_refused_before_the_model_loads(clean, scorer, propositions, rate, message):
    with pytest.raises(BadInput, match=message):
        scorer.score(clean, propositions, rate)
    assert not scorer.loads


def test_an_answer_that_is_no_number_is_an_error_and_is_not_kept(clean, scorer, tmp_path):
    scorer.pipeline.backend.log_odds = lambda queries, context: [[math.nan] * 3]
    with pytest.raises(Unavailable, match="not a number"):
        scorer.score(clean)
    assert true_spans(Watched(tmp_path).score(clean)) == [(0, 1), (1, 2), (2, 3)]
