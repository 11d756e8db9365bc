"""The real default model on a CPU."""

import numpy as np
import pytest

from neuse.v1.checker_pb2 import VerifyRequest
from neuse_checker import calls
from neuse_common import video
from neuse_scorer.backend import Context, Picture, Query
from neuse_scorer.backends.local import TransformersScorer
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import Sampling
from tests.scorer.contract import PROPOSITIONS
from tests.support.shared import SHARED, needs_shared

pytestmark = pytest.mark.model
BIRD = "a hummingbird is visible"


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    pipeline = Pipeline(ScorerSettings(scorer_device="cpu"), tmp_path_factory.mktemp("home"))
    pipeline.model.load(Context())
    yield pipeline
    pipeline.close()


def test_it_is_calibrated_and_tells_colours(pipeline, clean):
    scores = pipeline.score(
        clean, "", [f"the background is {c}" for c in ("red", "green", "blue")], Sampling(1, True), Context()
    )
    assert not scores.warnings
    assert [max(range(3), key=track.confidences.__getitem__) for track in scores.tracks] == [0, 1, 2]


def test_an_answer_is_the_same_alone_and_in_company(pipeline, clean):
    size = pipeline.backend.picture_size(16, 9)
    views = [(Picture(frame.rgb(*size)),) for frame in video.frames_at(clean, [0, 1])]
    asked = ("<image><end_of_utterance>", *PROPOSITIONS)
    together, _ = pipeline.backend.log_odds([Query(view, asked) for view in views], Context())
    context = Context(cache=pipeline.cache)
    alone = [pipeline.backend.log_odds([Query(views[0], (text,))], context)[0][0] for text in PROPOSITIONS]
    assert together[1:] == pytest.approx(alone, abs=1e-6)


def test_the_default_number_format_stays_close_to_float32(pipeline, clean):
    exact = TransformersScorer(ScorerSettings(scorer_device="cpu", scorer_precision="float32"))
    exact.load(Context())
    pictures = tuple(Picture(frame.rgb(*exact.picture_size(16, 9))) for frame in video.frames_at(clean, [0, 1]))
    asked = tuple(f"the background is {colour}" for colour in ("red", "green", "blue"))
    queries = [Query(pictures[:1], asked), Query(pictures[1:], asked), Query(pictures, asked, whole_video=True)]
    expected, found = (np.array(backend.log_odds(queries, Context())) for backend in (exact, pipeline.backend))
    assert np.array_equal(found > 0, expected > 0)
    assert np.abs(found - expected).mean() < 0.35 * expected.std()  # about 0.23 with the 7-bit weights of plain AVX2


@needs_shared
@pytest.mark.parametrize(("take", "leaves"), [("a", False), ("b", True)])
def test_it_sees_whether_the_hummingbird_leaves(pipeline, take, leaves):
    scores = pipeline.score(
        SHARED / "clips" / f"hummingbird_veo3_{take}.mp4", take, [BIRD], Sampling(1, True), Context()
    )
    verdict = calls.verify(VerifyRequest(spec=f'"{BIRD}" THEN NOT "{BIRD}"', scores=scores)).verdict
    assert (verdict.satisfied, verdict.unsure) == (leaves, False)
