"""How often the scorer is right about single frames of labelled clips: `python -m benchmarks.scorer_accuracy [--json]`.

It gives AUROC, and errors at 0.5, over each proposition at two frames a second. `unsure` spans are left out. Each
prompt group is scored with a calibration fitted to the other groups alone. NEUSE_SCORER_* settings apply. The model's
answers are kept in `--cache`, so only the first run takes minutes. `benchmarks.order` measures whole verdicts.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.scorer_clips import CLIPS, labelled_pairs, read_clips
from neuse_scorer.backend import Context
from neuse_scorer.calibration.fitting import figures, fit, sweep
from neuse_scorer.calibration.profile import Profile
from neuse_scorer.claims import Claim, claims
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import Sampling

GRID = Sampling(2, fixed_grid=True)


class Scoring:
    """The product's pipeline, with a calibration that can be changed between clips."""

    def __init__(self, cache, scratch):
        self._profile = scratch / "profile.json"
        self._pipeline = Pipeline(ScorerSettings(scorer_profile=self._profile), cache)
        self._context = Context(cache=self._pipeline.cache)
        self.identity = self._pipeline.model.identity(self._context)

    def score(self, clip, propositions, sampling, mapping=(1, 0)):
        named = {name: getattr(self.identity, name) for name in ("model", "revision", "wording")}
        Profile(name="held out", slope=mapping[0], intercept=mapping[1], **named).save(self._profile)
        return self._pipeline.score(clip.path, clip.digest, list(propositions), sampling, self._context)


def log_odds(confidences):
    confidences = np.clip(confidences, 1e-12, 1 - 1e-12)
    return np.log(confidences / (1 - confidences))


def held_out_mappings(scoring, clips):
    """Return a mapping for each group, fitted to the others, and last the one fitted to all."""
    rows = []
    for clip in clips:
        print(clip.path.name, file=sys.stderr)
        pairs = labelled_pairs(clip, scoring.score(clip, clip.labels, GRID))
        rows += [(clip.group, value, label) for text, value, label in pairs if claims(text) == [Claim(text, False)]]
    groups, confidences, labels = map(np.array, zip(*rows, strict=True))
    raw = log_odds(confidences)
    return {group: fit(raw[groups != group], labels[groups != group]) for group in set(groups)}, fit(raw, labels)


def measure(scoring, clips):
    mappings, overall = held_out_mappings(scoring, clips)
    frames = [
        pair
        for clip in clips
        for pair in labelled_pairs(clip, scoring.score(clip, clip.labels, GRID, mappings[clip.group]))
    ]
    _, confidences, labels = map(np.array, zip(*frames, strict=True))
    return {
        "model": scoring.identity.model,
        "fit_to_all_groups": overall._asdict(),
        "frames": {"pairs": len(labels), "auroc": sweep(confidences, labels).auroc}
        | figures(log_odds(confidences), labels),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clips", type=Path, default=CLIPS)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "neuse-benchmarks")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(Scoring(arguments.cache, Path(scratch)), read_clips(arguments.clips))
    if arguments.json:
        print(json.dumps(results))
        return
    for name, value in results.items():
        if isinstance(value, dict):
            print(f"{name}: " + ", ".join(f"{key} {round(number, 3)}" for key, number in value.items()))
        else:
            print(f"{name}: {value}")


if __name__ == "__main__":
    main()
