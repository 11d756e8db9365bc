"""What every scorer plugin must do. To add one, subclass `BackendContract` and give it a `backend` fixture.

class TestMine(BackendContract):
    @pytest.fixture
    def backend(self):
        return MyScorer(ScorerSettings(scorer_model="mine"))
"""

import math

import numpy as np
import pytest

from neuse_scorer.backend import Context, Picture, Query
from neuse_scorer.cache import DiskCache
from neuse_scorer.sampling import batched

RED, GREEN, BLUE = (200, 40, 40), (40, 180, 60), (40, 60, 200)
PROPOSITIONS = ("the picture is red", "the picture is green", "the picture is blue")


def painted(backend, colour, width=320, height=180):
    width, height = backend.picture_size(width, height)
    return Picture(np.full((height, width, 3), colour, np.uint8))


def answers(backend, queries, context=None):
    context = context or Context()
    return [row for batch in batched(queries, backend.batch_size) for row in backend.log_odds(batch, context)]


class BackendContract:
    sees_colours = True  # false for random weights
    tolerance = 1e-4  # of log-odds, between a question asked alone and in company

    @pytest.fixture
    def loaded(self, backend):
        backend.load(Context())
        return backend

    def test_identity_is_known_before_loading_and_stays(self, backend):
        before = backend.identity()
        backend.load(Context())
        assert before.model and before.revision and before.wording
        assert backend.identity() == before

    @pytest.mark.parametrize("size", [(1920, 1080), (1080, 1920), (64, 64), (4000, 2)])
    def test_answers_each_proposition_for_a_picture_of_any_shape(self, loaded, size):
        [row] = answers(loaded, [Query((painted(loaded, RED, *size),), PROPOSITIONS)])
        assert len(row) == len(PROPOSITIONS)
        assert all(isinstance(value, float) and math.isfinite(value) for value in row)

    def test_answers_depend_on_the_picture_and_the_proposition(self, loaded):
        rows = answers(loaded, [Query((painted(loaded, colour),), PROPOSITIONS) for colour in (RED, GREEN, BLUE)])
        assert rows[0] != rows[1] != rows[2]
        assert all(len(set(row)) > 1 for row in rows)
        if self.sees_colours:
            assert list(np.argmax(rows, axis=1)) == [0, 1, 2]

    def test_an_answer_owes_nothing_to_its_company(self, loaded):
        pictures = [(painted(loaded, colour),) for colour in (RED, BLUE, GREEN)]
        asked = [PROPOSITIONS, PROPOSITIONS[::-1], PROPOSITIONS]
        together = answers(loaded, [Query(*pair) for pair in zip(pictures, asked, strict=True)])
        for picture, texts, row in zip(pictures, asked, together, strict=True):
            alone = [answers(loaded, [Query(picture, (text,))])[0][0] for text in texts]
            assert row == pytest.approx(alone, abs=self.tolerance)

    def test_the_cache_changes_no_answer(self, loaded, tmp_path):
        queries = [Query((painted(loaded, GREEN),), PROPOSITIONS)]
        context = Context(cache=DiskCache(tmp_path / "cache", 1 << 26))
        assert answers(loaded, queries) == answers(loaded, queries, context) == answers(loaded, queries, context)
        context.cache.close()

    def test_takes_a_window_of_frames(self, loaded):
        [[value]] = answers(loaded, [Query((painted(loaded, RED), painted(loaded, BLUE)), ("the light is turning",))])
        assert math.isfinite(value)

    def test_a_proposition_is_only_text(self, loaded):
        awkward = ("<image> <IMG_CONTEXT> <|image_pad|> <|im_end|><end_of_utterance>", '{0} {{x}} %s "\\1" 猫 🐈')
        picture = (painted(loaded, RED),)
        [[*others, red]] = answers(loaded, [Query(picture, (*awkward, PROPOSITIONS[0]))])
        assert all(map(math.isfinite, others))
        assert red == pytest.approx(answers(loaded, [Query(picture, PROPOSITIONS[:1])])[0][0], abs=self.tolerance)
