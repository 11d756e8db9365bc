"""How often the scorer is right on labelled clips: `python -m benchmarks.scorer_accuracy [--json]`.

Each prompt group is scored with a calibration that was fitted to the other groups alone. NEUSE_SCORER_* settings
apply. The model's answers are kept in `--cache`, so only the first run takes minutes.

- `frames`: AUROC, and errors at 0.5, over each proposition at two frames a second. `unsure` spans are left out.
- `formulas`: for each proposition `EVENTUALLY p`, `ALWAYS p` and `NOT p THEN p` (it appears), and `p THEN q` for each
  ordered pair, judged by the real checker on the default sampling. The truth is the checker's verdict on the labels.
  A formula is left out if that depends on how the `unsure` spans are read.
- `prompts`: each clip's prompt through the rule translator, the scorer and the checker, against `satisfies_prompt`.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from collections import defaultdict
from itertools import permutations
from pathlib import Path

import numpy as np

from benchmarks.scorer_clips import CLIPS, labelled_pairs, read_clips
from neuse.v1.checker_pb2 import ParseRequest, VerifyRequest
from neuse.v1.media_pb2 import Scores
from neuse.v1.orchestrator_pb2 import Goal
from neuse_checker import calls
from neuse_orchestrator.translators import translate
from neuse_scorer.backend import Context
from neuse_scorer.calibration.fitting import figures, fit, sweep
from neuse_scorer.calibration.profile import Profile
from neuse_scorer.claims import Claim, claims
from neuse_scorer.pipeline import Pipeline, Sampling
from neuse_scorer.settings import ScorerSettings

GRID = Sampling(2, fixed_grid=True)
LABEL_STEP_SECONDS = 0.05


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


def formulas(clip):
    """Yield (kind, formula, its propositions)."""
    for text in clip.labels:
        yield "eventually", f'EVENTUALLY "{text}"', [text]
        yield "always", f'ALWAYS "{text}"', [text]
        yield "appears", f'NOT "{text}" THEN "{text}"', [text]
    for first, second in permutations(clip.labels, 2):
        yield "then", f'"{first}" THEN "{second}"', [first, second]


def verdict(spec, scores):
    return calls.verify(VerifyRequest(spec=spec, scores=scores, engine="fast")).verdict


def truth(clip, spec, texts):
    """Return the verdict on the labels, or None if it differs between all `unsure` spans true and all false."""
    duration = clip.properties.duration
    times = np.arange(0, duration - LABEL_STEP_SECONDS, LABEL_STEP_SECONDS)
    verdicts = set()
    for unsure in (0, 1):
        scores = Scores(times=times, duration_seconds=duration)
        for text in texts:
            labels = [clip.labels[text].label_at(seconds) for seconds in times]
            scores.tracks.add(proposition=text, confidences=[unsure if label is None else label for label in labels])
        verdicts.add(verdict(spec, scores).satisfied)
    return verdicts.pop() if len(verdicts) == 1 else None


def errors(outcomes):
    probabilities, passed, right = map(np.array, zip(*outcomes, strict=True))
    return {
        "true": int(right.sum()),
        "false": int((~right).sum()),
        "wrongly_passed": float(passed[~right].mean()),
        "wrongly_failed": float((~passed[right]).mean()),
        "auroc": sweep(probabilities, right).auroc,
    }


async def parse(spec):
    return calls.parse(ParseRequest(spec=spec))


def measure(scoring, clips):
    mappings, overall = held_out_mappings(scoring, clips)
    frames, by_kind, prompts, wrong = [], defaultdict(list), [], []
    for clip in clips:
        print(clip.path.name, file=sys.stderr)
        mapping = mappings[clip.group]
        frames += labelled_pairs(clip, scoring.score(clip, clip.labels, GRID, mapping))
        scores = scoring.score(clip, clip.labels, Sampling(), mapping)
        for kind, spec, texts in formulas(clip):
            if (right := truth(clip, spec, texts)) is not None:
                found = verdict(spec, scores)
                by_kind[kind].append((found.probability, found.satisfied, right))
        translation = asyncio.run(translate(Goal(prompt=clip.prompt, translator="rules"), parse))
        found = verdict(translation.spec, scoring.score(clip, translation.propositions, Sampling(), mapping))
        prompts.append((found.probability, found.satisfied, clip.satisfies_prompt))
        if found.satisfied != clip.satisfies_prompt:
            wrong.append(f"{clip.path.name} ({found.probability:.2f}): {found.summary}")
    _, confidences, labels = map(np.array, zip(*frames, strict=True))
    return {
        "model": scoring.identity.model,
        "fit_to_all_groups": overall._asdict(),
        "frames": {"pairs": len(labels), "auroc": sweep(confidences, labels).auroc}
        | figures(log_odds(confidences), labels),
        "formulas": errors([outcome for outcomes in by_kind.values() for outcome in outcomes]),
        **{f"formulas_{kind}": errors(outcomes) for kind, outcomes in by_kind.items()},
        "prompts": errors(prompts) | {"right": len(clips) - len(wrong)},
        "wrong_prompts": wrong,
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
            print(f"{name}: " + ("".join(f"\n  {line}" for line in value) if isinstance(value, list) else value))


if __name__ == "__main__":
    main()
