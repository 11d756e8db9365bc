"""Each architecture with small random weights, on the CPU and on any GPU that is here."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

from neuse.errors import NotConfigured
from neuse_common.models.int8 import has_avx2
from neuse_scorer.backend import Context, Picture, Query
from neuse_scorer.backends.local import TransformersScorer
from neuse_scorer.backends.vlm import loading
from neuse_scorer.backends.vlm.architectures import FAMILIES, architecture_of
from neuse_scorer.backends.vlm.checkpoints import Checkpoint
from neuse_scorer.backends.vlm.network import Network
from neuse_scorer.backends.vlm.prompt import Prompt
from neuse_scorer.cache import DiskCache
from neuse_scorer.settings import ScorerSettings
from tests.scorer.contract import BackendContract
from tests.support.vlm import MARKUP, SeparatePasses, write_tiny_checkpoint

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available(), *["mps"] * torch.mps.is_available()]
QUESTIONS = ("Is it day?", "Is there a small brown dog asleep under the table?", "Why?")


@pytest.fixture(scope="module", params=FAMILIES)
def checkpoint(request, tmp_path_factory):
    return Checkpoint(write_tiny_checkpoint(tmp_path_factory.mktemp(request.param), request.param))


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


def scorer(checkpoint, **settings):
    backend = TransformersScorer(ScorerSettings(scorer_model=str(checkpoint.folder), **settings))
    backend.load(Context())
    return backend


def noise(backend, seed, size=(320, 180)):
    width, height = backend.picture_size(*size)
    return Picture(np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8))


class TestContract(BackendContract):
    sees_colours = False

    @pytest.fixture
    def backend(self, checkpoint, device):
        return TransformersScorer(ScorerSettings(scorer_model=str(checkpoint.folder), scorer_device=device))


@pytest.mark.parametrize("window", [1, 2])
def test_the_shared_pass_equals_separate_passes(checkpoint, device, window, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    backend = scorer(checkpoint, scorer_device=device, scorer_precision="float32")
    whole = loading.load_model(checkpoint, loading.MODEL_KIND, torch.float32).to(device)
    separate = SeparatePasses(whole, checkpoint, architecture_of("tiny", checkpoint.config))
    size = (64, 64) if checkpoint.config["model_type"] == "smolvlm" else (320, 180)  # its own code takes only squares
    views = [tuple(noise(backend, 10 * row + place, size) for place in range(window)) for row in range(2)]

    shared = backend.log_odds([Query(view, QUESTIONS) for view in views], Context())

    expected = [[separate.log_odds([p.pixels for p in view], text) for text in QUESTIONS] for view in views]
    assert np.array(shared) == pytest.approx(np.array(expected), abs=1e-4)
    assert min(np.ptp(expected, axis=0).max(), np.ptp(expected, axis=1).max()) > 0.01


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_fewer_bits_stay_close(checkpoint, precision):
    if precision == "int8" and not has_avx2():
        pytest.skip("int8 is for x86 CPUs")
    exact, quick = (scorer(checkpoint, scorer_device="cpu", scorer_precision=name) for name in ("float32", precision))
    queries = [Query((noise(exact, seed),), QUESTIONS) for seed in range(3)]
    expected, found = (np.array(backend.log_odds(queries, Context())) for backend in (exact, quick))
    assert 0 < np.abs(found - expected).mean() < 0.3 * max(expected.std(), 0.5)


def test_an_answer_owes_nothing_to_the_other_pictures_and_questions(checkpoint):
    backend = scorer(checkpoint, scorer_device="cpu")
    asked = (*QUESTIONS, "Is it " + "very " * 30 + "late?", "Is it night?")
    views = [(noise(backend, seed),) for seed in range(3)]
    together = backend.log_odds([Query(view, asked) for view in views], Context())
    alone = [[backend.log_odds([Query(view, (text,))], Context())[0][0] for text in asked] for view in views]
    assert np.array(together) == pytest.approx(np.array(alone), abs=1e-5)


@pytest.mark.skipif(not has_avx2(), reason="OpenVINO is used on x86 CPUs")
def test_loading_openvino_does_not_start_its_usage_statistics():
    program = (
        "import sys, neuse_scorer.backends.vlm.int8_graphs;"
        "print([name for name, module in sys.modules.items() if module and 'openvino_telemetry' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_a_new_proposition_does_not_encode_the_picture_again(checkpoint, tmp_path, monkeypatch):
    backend = scorer(checkpoint)
    context, view = Context(cache=DiskCache(tmp_path / "cache", 1 << 24)), (noise(backend, 0),)
    expected = backend.log_odds([Query(view, QUESTIONS[1:])], Context())
    backend.log_odds([Query(view, QUESTIONS[:1])], context)
    monkeypatch.delattr(Network, "encode")
    assert backend.log_odds([Query(view, QUESTIONS[1:])], context) == expected


def test_markup_in_a_question_is_spelled_out(checkpoint):
    prompt = Prompt(checkpoint, architecture_of("tiny", checkpoint.config))
    closing = len(prompt.question(""))
    assert min(prompt.question(" ".join(MARKUP))[:-closing]) >= len(MARKUP)


def test_qwen_patches_are_those_of_its_own_processor():
    config = {"patch_size": 14, "spatial_merge_size": 2, "temporal_patch_size": 2}
    architecture = architecture_of("tiny", {"model_type": "qwen2_5_vl", "vision_config": config})
    width, height = architecture.picture_size(1280, 720)
    pictures = np.random.default_rng(0).integers(0, 256, (2, height, width, 3), np.uint8)
    expected = Qwen2VLImageProcessorPil(do_normalize=False, do_rescale=False)(list(pictures), return_tensors="pt")
    found = architecture.picture_inputs(torch.from_numpy(pictures).permute(0, 3, 1, 2))
    assert all(torch.equal(found[name].float(), expected[name].float()) for name in expected)


def test_a_device_that_is_not_here_is_refused():
    with pytest.raises(NotConfigured, match="no such device"):
        loading.choose_device("cuda:99")
