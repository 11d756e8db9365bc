"""The scorer beside the paper's loop: `python -m benchmarks.scorer_speed [--json]`.

The reference is one pass of the unchanged transformers model for each frame and proposition, in float32, at two frames
a second, on one square tile, with our questions. Ours is the whole pipeline, decoding included, with an empty cache
and a warm model: `grid` at the same two frames a second, and `default` with the samples that it adds at changes.
Both get 4 propositions on clips spread evenly through the list, and take turns clip by clip.

Every reference pass costs the same, so by default it runs on two frames of each clip and its time, which leaves out
decoding, is scaled to all of them. `--full` runs every pass and compares the two AUROCs.

`--random-8b` needs a CUDA card with 80 GB. It times the architecture of InternVL3-8B with random weights, and also
the reference loop in bfloat16, which tells the gain of the number format from the rest.
"""

import argparse
import json
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

import neuse_common.models  # noqa: F401  # it tells torch how threads wait, as in a server

# isort: split
import numpy as np
import torch

from benchmarks.scorer_clips import CLIPS, labelled_pairs, read_clips
from neuse_common import video
from neuse_scorer.backend import Context
from neuse_scorer.backends.local import SMALL_MODEL
from neuse_scorer.backends.vlm import checkpoints, loading
from neuse_scorer.backends.vlm.architectures import architecture_of
from neuse_scorer.backends.vlm.wording import question
from neuse_scorer.cache import DiskCache
from neuse_scorer.calibration.fitting import sweep
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import Sampling
from tests.support.vlm import MARKUP, SeparatePasses, write_all_but_weights

PROPOSITIONS = 4
SAMPLINGS = {"grid": Sampling(2, fixed_grid=True), "default": Sampling()}
INTERNVL3_8B = {
    "text_config": {
        "model_type": "qwen2",
        "vocab_size": 151_674,
        "hidden_size": 3584,
        "intermediate_size": 18_944,
        "num_hidden_layers": 28,
        "num_attention_heads": 28,
        "num_key_value_heads": 4,
    },
    "image_token_id": MARKUP.index("<IMG_CONTEXT>"),
}  # the vision tower is the default one, InternViT-300M at 448 px


def real_models(scratch):
    settings = ScorerSettings(scorer_model=ScorerSettings.load().scorer_model or SMALL_MODEL)
    pipeline = Pipeline(settings, scratch)
    pipeline.model.load(Context())
    checkpoint = checkpoints.on_disk(settings.scorer_model)
    whole = loading.load_model(checkpoint, loading.MODEL_KIND, torch.float32).to(
        loading.choose_device(settings.scorer_device)
    )
    return pipeline, checkpoint, {"float32": whole}


def random_models(scratch, clips):
    from transformers import AutoConfig, AutoModelForImageTextToText

    def made(dtype):
        torch.manual_seed(0)
        with torch.device("cuda"):
            return AutoModelForImageTextToText.from_config(AutoConfig.from_pretrained(scratch), dtype=dtype).eval()

    questions = [question(text) for clip in clips for text in clip.labels]
    write_all_but_weights(scratch, AutoConfig.for_model("internvl", **INTERNVL3_8B), questions)
    (scratch / "model.safetensors").touch()
    checkpoint = checkpoints.Checkpoint(scratch)
    pipeline = Pipeline(ScorerSettings(scorer_model=str(scratch)), scratch)
    with mock.patch.object(loading, "load_model", return_value=made(torch.bfloat16)):
        pipeline.model.load(Context())
    return pipeline, checkpoint, {name: made(getattr(torch, name)) for name in ("float32", "bfloat16")}


def run_reference(reference, size, clip, texts, full):
    """Return the seconds for the whole clip, and (answer, label) pairs."""
    times = SAMPLINGS["grid"].times(clip.properties.duration)
    chosen = times if full else [times[0], times[-1]]
    pictures = [frame.rgb(*size) for frame in video.frames_at(clip.path, chosen)]
    start = time.perf_counter()
    pairs = [
        (reference.log_odds([picture], question(text)), clip.labels[text].label_at(seconds))
        for seconds, picture in zip(chosen, pictures, strict=True)
        for text in texts
    ]
    return (time.perf_counter() - start) * len(times) / len(chosen), [pair for pair in pairs if pair[1] is not None]


def measure(pipeline, checkpoint, wholes, clips, full, scratch):
    architecture = architecture_of("", checkpoint.config)
    size = architecture.picture_size(1, 1)
    references = {
        f"reference_{name}": SeparatePasses(whole, checkpoint, architecture) for name, whole in wholes.items()
    }
    for reference in references.values():
        reference.log_odds([np.zeros((*size, 3), np.uint8)], "Warm?")
    pipeline.score(clips[0].path, "", ["the model is warm"], Sampling(pipeline.backend.batch_size / 4, True), Context())

    seconds, pairs = Counter(), defaultdict(list)
    for number, clip in enumerate(clips):
        texts = list(clip.labels)[:PROPOSITIONS]
        for name, reference in references.items():
            spent, answers = run_reference(reference, size, clip, texts, full)
            seconds[name] += spent
            pairs[name] += answers
        for name, sampling in SAMPLINGS.items():
            context = Context(cache=DiskCache(scratch / f"{name}-{number}", 1 << 30))
            start = time.perf_counter()
            scores = pipeline.score(clip.path, clip.digest, texts, sampling, context)
            seconds[name] += time.perf_counter() - start
            pairs[name] += [(confidence, label) for _, confidence, label in labelled_pairs(clip, scores)]
        start = time.perf_counter()
        pipeline.score(clip.path, clip.digest, texts, sampling, context)
        seconds["repeated"] += time.perf_counter() - start

    device = wholes["float32"].device
    results = {
        "hardware": torch.cuda.get_device_name() if device.type == "cuda" else f"{torch.get_num_threads()} CPU threads",
        "precision": loading.choose_precision(device, pipeline.settings.scorer_precision),
        "clips": len(clips),
        "video_seconds": sum(clip.properties.duration for clip in clips),
        "seconds": dict(seconds),
        "times_faster": {
            f"{ours} over {name}": seconds[name] / seconds[ours] for name in references for ours in SAMPLINGS
        },
    }
    if full:
        results["auroc"] = {
            name: sweep(*map(np.array, zip(*pairs[name], strict=True))).auroc for name in ("reference_float32", "grid")
        }
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clips", type=Path, default=CLIPS)
    parser.add_argument("--count", type=int, default=5, help="how many clips")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--random-8b", action="store_true")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    clips = [clip for clip in read_clips(arguments.clips) if len(clip.labels) >= PROPOSITIONS]
    clips = [clips[place] for place in np.unique(np.linspace(0, len(clips) - 1, arguments.count).round().astype(int))]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        models = random_models(scratch, clips) if arguments.random_8b else real_models(scratch)
        results = measure(*models, clips, arguments.full, scratch)
    if arguments.random_8b:
        results.pop("auroc", None)
    print(json.dumps(results, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
