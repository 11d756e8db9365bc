"""The labelled clips that the scorer's benchmarks share. Their labels are model-labelled, from contact sheets."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from neuse_common import video
from neuse_scorer.calibration.clips import Proposition

CLIPS = Path(__file__).resolve().parents[2] / "shared" / "clips"


@dataclass(frozen=True)
class LabelledClip:
    path: Path
    group: str
    prompt: str
    satisfies_prompt: bool
    labels: dict[str, Proposition]

    @cached_property
    def digest(self):
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    @property
    def properties(self):
        return video.probe(self.path)


def read_clips(folder):
    listing = folder / "clips.json"
    if not listing.exists():
        raise SystemExit(f"There is no {listing}; give the folder of labelled clips with --clips.")
    return [
        LabelledClip(
            folder / clip["file"],
            clip["group"],
            clip["prompt"],
            clip["satisfies_prompt"],
            {each["text"]: Proposition(**each) for each in clip["propositions"]},
        )
        for clip in json.loads(listing.read_text())
    ]


def labelled_pairs(clip, scores):
    """Yield (proposition, confidence, label) for each sample whose label is sure."""
    for track in scores.tracks:
        for seconds, confidence in zip(scores.times, track.confidences, strict=True):
            if (label := clip.labels[track.proposition].label_at(seconds)) is not None:
                yield track.proposition, confidence, label
