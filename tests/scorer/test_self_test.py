"""A model that has no profile is tested on drawings before it is trusted."""

import numpy as np
import pytest

from neuse.errors import NotConfigured
from neuse_scorer.backend import Backend, Context, Identity
from neuse_scorer.calibration.profile import Profile, saved_path
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import Sampling
from tests.support.plugins.colours_scorer import leading_colour
from tests.support.vlm import write_tiny_checkpoint

SHAPES_BY_AREA = {"triangle": 0.18, "circle": 0.28, "square": 0.36}


class Shapes(Backend):
    """Sees colours and shapes, and answers on a scale of its own."""

    self_tested = True

    def __init__(self, no, yes):
        self.no, self.yes = no, yes

    def identity(self):
        return Identity("shapes", "1", f"{self.no} {self.yes}")

    def log_odds(self, queries, context):
        rows = []
        for query in queries:
            pixels = query.pictures[0].pixels
            area = (pixels.min(axis=2) < 200).mean()
            seen = {leading_colour(pixels), min(SHAPES_BY_AREA, key=lambda name: abs(SHAPES_BY_AREA[name] - area))}
            rows.append([self.yes if seen & set(text.split()) else self.no for text in query.propositions])
        return rows


@pytest.mark.parametrize(("no", "yes"), [(-20.0, 20.0), (3.0, 3.5), (-9.0, -7.0)])
def test_a_model_that_passes_gives_the_same_confidences_whatever_its_scale(clean, tmp_path, no, yes):
    pipeline = Pipeline(ScorerSettings(), tmp_path, Shapes(no, yes))
    scores = pipeline.score(clean, "", ["a red thing is visible"], Sampling(1, True), Context())
    assert np.round(scores.tracks[0].confidences, 2).tolist() == [0.95, 0.05, 0.05]
    assert "self-test" in scores.warnings[0]


def test_a_model_that_fails_is_refused_until_it_has_a_profile(clean, tmp_path):
    folder = write_tiny_checkpoint(tmp_path / "random", "smolvlm")
    pipeline = Pipeline(ScorerSettings(scorer_model=str(folder), scorer_device="cpu"), tmp_path)
    with pytest.raises(NotConfigured, match="failed its self-test"):
        pipeline.prepare(["a"], Sampling(), 5, Context())
    with pytest.raises(NotConfigured, match="failed its self-test"):
        pipeline.score(clean, "", ["a"], Sampling(), Context())
    identity = pipeline.backend.identity()
    profile = Profile(name="mine", model="", revision=identity.revision, wording=identity.wording, slope=1, intercept=0)
    profile.save(saved_path(tmp_path, identity))
    assert not pipeline.score(clean, "", ["a"], Sampling(1, True), Context()).warnings
