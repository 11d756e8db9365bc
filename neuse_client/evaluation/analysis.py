"""The paper's analyses of an evaluation, as values for the page and for `--json`.

A row whose repair failed keeps the best video that it had, so every arm is measured on the same rows. A row with no
video at all has no score: it is left out of the means, and counts as not passed.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from unicodedata import normalize

from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.records import ORIGINAL, Entry
from neuse_client.evaluation.statistics import Interval, change, mean_of, share_of

SCORE, VBENCH = "Match with the prompt", "VBench, mean of its dimensions"
LOOKS = {
    "flicker": "Flicker (lower is steadier)",
    "subject_consistency": "Subject consistency (higher is steadier)",
    "seam_colour": "Colour jump at the worst seam (1 or less does not show)",
    "seam_motion": "Motion jump at the worst seam (1 or less does not show)",
}
USUAL_ORDER = {"basic": 0, "intermediate": 1, "advanced": 2}

Values = dict[str, list[float | None]]  # by set, one for each row


@dataclass(frozen=True)
class Comparison:
    """One measure over some rows."""

    label: str
    count: int
    means: dict[str, Interval]  # by set
    changes: dict[str, Interval]  # by arm, from the original


class Analysis:
    def __init__(self, evaluation: Evaluation) -> None:
        self.manifest = evaluation.manifest
        self.rows = evaluation.manifest.rows
        self.arms = [arm.name for arm in evaluation.manifest.arms]
        self.finals = self.arms or [ORIGINAL]
        self.shots = {name: [evaluation.shot(row.number, name) for row in self.rows] for name in evaluation.sets}
        self.imported: dict[str, Values] = {
            measure: {name: [sets.get(name, {}).get(str(row.number)) for row in self.rows] for name in self.shots}
            for measure, sets in sorted(evaluation.journal.table("scores").items())
        }
        self.scores = self.values("probability")
        bills = [order["spent"] for order in evaluation.journal.table("orders").values() if order["spent"]]
        self.spent = {unit: math.fsum(bill[unit] for bill in bills) for unit in ("seconds", "dollars")}

    def values(self, field: str) -> Values:
        return {name: [getattr(shot, field) for shot in shots] for name, shots in self.shots.items()}

    @property
    def failures(self) -> list[tuple[Entry, str, str]]:
        """Each failure once, with its row and its set."""
        return [
            (row, name, shots[index].error)
            for index, row in enumerate(self.rows)
            for name, shots in self.shots.items()
            if shots[index].error and (name == ORIGINAL or not self.shots[ORIGINAL][index].error)
        ]

    @property
    def failed_count(self) -> int:
        return len({row.number for row, _, _ in self.failures})

    @property
    def warnings(self) -> list[tuple[str, int]]:
        """The commonest warnings of the scorer and the translator, with how many rows each concerns."""
        return Counter(warning for shot in self.shots[ORIGINAL] for warning in shot.warnings).most_common(3)

    @property
    def mean_score(self) -> float | None:
        return mean_of(score for name in self.finals for score in self.scores[name]).mean

    def passed(self, name: str) -> Interval:
        return share_of([shot.satisfied for shot in self.shots[name]])

    def mean(self, field: str, name: str) -> Interval:
        """The mean of something that is never negative, over the rows that have a video."""
        values = (getattr(shot, field) for shot in self.shots[name] if shot.probability is not None)
        return mean_of((len(value) if isinstance(value, list) else value for value in values), 0)

    def overall(self) -> Comparison:
        return self._compare("Overall", self.scores, range(len(self.rows)))

    def by(self, field: str) -> list[Comparison]:
        """Group by theme or complexity, whatever their letter case. Empty if the suite gives none."""
        labels = [" ".join(getattr(row, field).split()) for row in self.rows]
        groups = defaultdict(list)
        for index, label in enumerate(labels):
            groups[normalize("NFKC", label).casefold().rstrip(".")].append(index)
        keys = sorted(
            groups, key=lambda key: (not key, USUAL_ORDER.get(key, len(USUAL_ORDER)), len(key) * key.isdigit(), key)
        )
        found = [self._compare(labels[groups[key][0]] or "Not given", self.scores, groups[key]) for key in keys]
        return found if any(labels) else []

    def looks(self) -> list[Comparison]:
        found = [
            self._compare(label, self.values(field), range(len(self.rows)), None) for field, label in LOOKS.items()
        ]
        return [measure for measure in found if any(mean.count for mean in measure.means.values())]

    def benchmarks(self) -> list[Comparison]:
        return [self._compare(label, values, range(len(self.rows))) for label, values in self._benchmarks().items()]

    def against_first(self, name: str) -> Interval:
        return change(self.scores[self.arms[0]], self.scores[name], 1)

    def keyframe_effects(self) -> Iterator[tuple[str, str, Interval, Interval, Interval]]:
        """Yield a policy, a measure, its mean without and with keyframe editing, and their paired difference."""
        measures = {SCORE: self.scores} | {LOOKS[field]: self.values(field) for field in LOOKS if "seam" not in field}
        measures |= {label: values for label, values in self._benchmarks().items() if label == VBENCH}
        for arm in self.manifest.arms:
            if arm.keyframe_editor and arm.policy in self.arms:
                for label, values in measures.items():
                    plain, edited = values[arm.policy], values[arm.name]
                    yield arm.policy, label, mean_of(plain, 0, 1), mean_of(edited, 0, 1), change(plain, edited, 1)

    def round_changes(self, name: str) -> list[list[float]]:
        """For each round, how each candidate made in it scored against its row's original."""
        rounds: dict[int, list[float]] = defaultdict(list)
        for original, shot in zip(self.scores[ORIGINAL], self.shots[name], strict=True):
            for index, score in enumerate(shot.rounds):
                if score is not None and original is not None:
                    rounds[index].append(score - original)
        return [rounds[index] for index in range(max(rounds, default=-1) + 1)]

    def _benchmarks(self) -> dict[str, Values]:
        dimensions = [values for label, values in self.imported.items() if label.startswith("VBench")]
        if not dimensions:
            return self.imported
        means = {
            name: [None if None in row else fmean(row) for row in zip(*(one[name] for one in dimensions), strict=True)]
            for name in self.shots
        }
        return self.imported | {VBENCH: means}

    def _compare(self, label: str, values: Values, indices: Sequence[int], most: float | None = 1) -> Comparison:
        chosen = {name: [column[index] for index in indices] for name, column in values.items()}
        limit = most or math.inf
        means = {name: mean_of(column, 0, limit) for name, column in chosen.items()}
        changes = {name: change(chosen[ORIGINAL], chosen[name], limit) for name in self.arms}
        return Comparison(label, len(indices), means, changes)
