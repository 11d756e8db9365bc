"""Profiles that read a whole video: the question about it, the companion, and their fit."""

import av
import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import SiglipConfig, SiglipModel

from neuse.errors import NotConfigured
from neuse_scorer.backend import Context, Identity, Picture, Query
from neuse_scorer.backends.siglip import SiglipScorer
from neuse_scorer.calibration.over_time import Example, fit_over_time, held_out_figures
from neuse_scorer.calibration.profile import OverTime, Profile, saved_path
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.tracks import Answers
from neuse_scorer.video_answers import Sampling
from neuse_scorer.whole_video import frames_to_show
from tests.support.plugins.colours_scorer import Colours


class Vague(Colours):
    """Says the same of every frame, but knows what a video shows. Its companion knows when."""

    reads_whole_video = True

    def identity(self):
        return Identity("vague", "vague", "1")

    def companion(self):
        return Colours(self.settings)

    def log_odds(self, queries, context):
        [query] = queries
        rows = super().log_odds([Query((picture,), query.propositions) for picture in query.pictures], context)
        return [np.max(rows, axis=0).tolist() if query.whole_video else [-1.0] * len(query.propositions)]


def vague_pipeline(home, companion_revision="1"):
    over_time = OverTime(
        presence_slopes=(0.5, 0, 0), presence_intercept=0, change_slopes=(0, 1), companion_revision=companion_revision
    )
    backend = Vague(ScorerSettings())
    profile = Profile(name="mine", model="", revision="vague", wording="1", slope=1, intercept=0, over_time=over_time)
    profile.save(saved_path(home, backend.identity()))
    return Pipeline(ScorerSettings(), home, backend)


def test_the_whole_video_sets_the_peak_and_the_changes_say_when(clean, tmp_path):
    asked = ["the picture is green", "the picture is pink"]
    scores = vague_pipeline(tmp_path).score(clean, "", asked, Sampling(), Context())
    green, pink = (np.array(track.confidences) for track in scores.tracks)
    assert np.array(scores.times)[green > 0.5].tolist() == [1, 1.5]
    assert (green.max(), pink.max()) == pytest.approx((0.881, 0.119), abs=1e-3)


def test_scores_for_a_verdict_say_which_samples_are_estimates(tmp_path):
    path, pipeline = tmp_path / "noise.mkv", vague_pipeline(tmp_path)
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 2, width=64, height=64)
        for pixels in np.random.default_rng(0).integers(0, 256, (10, 64, 64, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    coarse, whole = (
        pipeline.score(path, "", ["a dog is jumping"], Sampling(verdict_steps=n), Context()) for n in (1, 0)
    )
    assert coarse.tracks[0].estimated == [False, True, True] * 3 + [False]
    assert not whole.tracks[0].estimated
    assert coarse.tracks[0].confidences == pytest.approx(whole.tracks[0].confidences)


def test_on_a_fixed_grid_each_frame_is_judged_by_itself(clean, tmp_path):
    scores = vague_pipeline(tmp_path).score(clean, "", ["the picture is green"], Sampling(1, True), Context())
    assert scores.tracks[0].confidences == pytest.approx([0.269] * 3, abs=1e-3)


def test_whether_something_is_visible_is_judged_frame_by_frame(clean, tmp_path):
    scores = vague_pipeline(tmp_path).score(
        clean, "", ["a green wall is visible", "there is no green wall"], Sampling(), Context()
    )
    assert [{round(value, 3) for value in track.confidences} for track in scores.tracks] == [{0.269}, {0.731}]


def test_another_companion_is_refused_before_any_video(tmp_path):
    with pytest.raises(NotConfigured, match="another companion model"):
        vague_pipeline(tmp_path, "other").prepare(["a"], Sampling(), 5, Context())


@pytest.mark.parametrize(
    ("count", "peak", "expected"),
    [(1, 0, (0,)), (13, 4, (0, 4, 8, 12)), (13, 5, (0, 5, 8, 12)), (73, 40, (36, 40, 44, 48))],
)
def test_the_frames_shown_span_the_video_and_hold_a_brief_event(count, peak, expected):
    track = {frame: 3.0 * (frame == peak) for frame in range(count)}
    assert frames_to_show(range(0, count, 4), track) == expected


@pytest.mark.parametrize(("separation", "least_passing"), [(1, 0.4), (8, 0.99)])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (10, 50)])
def test_a_weak_model_says_cannot_tell_and_a_sharp_one_decides(separation, least_passing, scale, offset):
    rng, examples = np.random.default_rng(0), []
    for number in range(400):
        shown = number % 2 == 0
        whole, first, second = offset + scale * (rng.normal(size=3) + separation * shown * np.array([1, 0, 1]))
        spans = ([(1, 2)], [(0, 0.9)]) if shown else ()
        examples.append(Example(Answers([0, 1], [first, second], [0, 0], whole), 2, shown, str(number // 4), *spans))
    figures = held_out_figures(examples)
    assert figures["shown_fail"] < 0.06 and figures["unshown_pass"] < 0.35 and figures["shown_pass"] > least_passing
    assert fit_over_time(examples).change_slopes[0] > 0


@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-4), ("auto", 0.02)])
def test_siglip_answers_as_transformers_does(tmp_path, precision, error):
    torch.manual_seed(0)
    tower = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = tower | {"vocab_size": 4, "max_position_embeddings": 4, "bos_token_id": 0, "eos_token_id": 0}
    model = SiglipModel(SiglipConfig(text_config=text, vision_config=tower | {"image_size": 32})).eval()
    model.save_pretrained(tmp_path)
    tokenizer = Tokenizer(models.WordLevel({"<pad>": 0, "a": 1, "dog": 2, "cat": 3}, unk_token="<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    backend = SiglipScorer(
        ScorerSettings(scorer_companion_model=str(tmp_path), scorer_device="cpu", scorer_precision=precision)
    )
    backend.load(Context())
    pixels = np.random.default_rng(0).integers(0, 256, (*backend.picture_size(16, 9), 3), np.uint8)
    expected = model(torch.tensor([[1, 2, 0, 0], [3] * 4]), torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1)
    [row] = backend.log_odds([Query((Picture(pixels),), ("A dog", "cat " * 9))], Context())
    assert row == pytest.approx(expected.logits_per_image[0].tolist(), abs=error)
