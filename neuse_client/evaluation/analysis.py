"""The paper's analyses of an evaluation, as values for the page and for `--json`.

A set is one video for each row: the originals, or the results of one arm.

Sets are compared on the same rows: those whose repairs every arm got to run. A row whose repair ended in an error
keeps the best video that it had. A row with no video has no score: it is left out of the means, and counts as not
passed.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from unicodedata import normalize

from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.records import ORIGINAL, ManifestRow, VideoResult
from neuse_client.evaluation.spending import Amounts, key_of, read_orders, read_usage, total
from neuse_client.evaluation.statistics import Interval, change, mean_of, share_of

SCORE, VBENCH = "Match with the prompt", "VBench, mean of its dimensions"
LOOKS = {
    "flicker": "Flicker (lower is steadier)",
    "subject_consistency": "Subject consistency (higher is steadier)",
    "seam_colour": "Colour jump at the worst seam (1 or less does not show)",
    "seam_motion": "Motion jump at the worst seam (1 or less does not show)",
}
USUAL_ORDER = {"basic": 0, "intermediate": 1, "advanced": 2}

Column = list[float | None]  # one for each row
Values = dict[str, Column]  # by set


@dataclass(frozen=True)
class Comparison:
    """One measure over some rows."""

    label: str
    count: int  # rows in the group, including those left out of the comparison
    means: dict[str, Interval]  # by set
    changes: dict[str, Interval]  # by arm, from the original
    passed: dict[str, Interval]  # by set
    dollars: float  # spent on these rows, in all sets
    key: str = ""  # of a group


class Analysis:
    def __init__(self, evaluation: Evaluation) -> None:
        self.manifest = evaluation.manifest
        self.rows = evaluation.manifest.rows
        self.arms = [arm.name for arm in evaluation.manifest.arms]
        self.finals = self.arms or [ORIGINAL]
        self.results = {name: [evaluation.result(row.number, name) for row in self.rows] for name in evaluation.sets}
        self.imported: dict[str, Values] = {
            measure: {name: [sets.get(name, {}).get(str(row.number)) for row in self.rows] for name in self.results}
            for measure, sets in sorted(evaluation.journal.table("scores").items())
        }
        self.scores = self.values("probability")
        self.usage = read_usage(evaluation.journal)
        self._orders = read_orders(evaluation.journal)
        self.spent = total(order.billed for order in self._orders.values())
        self.possibly_spent = total(order.possibly_billed for order in self._orders.values())

        to_repair = {
            index for index, result in enumerate(self.results[ORIGINAL]) if result.answer in ("fail", "unsure")
        }
        # By arm: the rows that it did not get to repair, for want of budget or time.
        self.not_run = {name: {i for i in to_repair if self.results[name][i].unfinished} for name in self.arms}
        self.idle_arms = [name for name in self.arms if to_repair and self.not_run[name] == to_repair]
        self.left_out = set[int]().union(*(self.not_run[name] for name in self.arms if name not in self.idle_arms))
        self.overall = self._compare("Overall", self.scores, range(len(self.rows)))
        self.best = max(self.finals, key=self._rank_key)

    def values(self, field: str) -> Values:
        return {name: [getattr(result, field) for result in results] for name, results in self.results.items()}

    def bill(self, row: ManifestRow, name: str | None = None) -> Amounts:
        """What a row cost in one set or in all, with the attempts that failed."""
        keys = (key_of(row.number, each) for each in ([name] if name else self.results))
        return total(self._orders[key].billed for key in keys if key in self._orders)

    def answers(self, name: str) -> dict[str, int]:
        """Count a set's videos by their answer, over all rows."""
        counts = Counter(result.answer or "not_judged" for result in self.results[name])
        return {answer: counts[answer] for answer in ("pass", "fail", "unsure", "not_judged")}

    def worst_first(self) -> list[int]:
        """The rows' indices by their answer in the best set: failed, not judged, unsure and passed."""
        order, results = ["fail", "", "unsure", "pass"], self.results[self.best]
        return sorted(range(len(self.rows)), key=lambda index: order.index(results[index].answer))

    def not_passed(self) -> list[tuple[ManifestRow, VideoResult]]:
        pairs = ((self.rows[index], self.results[self.best][index]) for index in self.worst_first())
        return [(row, result) for row, result in pairs if not result.satisfied]

    @property
    def failures(self) -> list[tuple[ManifestRow, str, str]]:
        """Each error once, with its row and its set."""
        return [
            (row, name, results[index].error)
            for index, row in enumerate(self.rows)
            for name, results in self.results.items()
            if results[index].error and (name == ORIGINAL or not self.results[ORIGINAL][index].error)
        ]

    @property
    def rows_by_error(self) -> dict[str, list[int]]:
        found: dict[str, dict[int, None]] = defaultdict(dict)
        for row, _, error in self.failures:
            found[error][row.number] = None
        return {error: list(numbers) for error, numbers in found.items()}

    @property
    def failed_count(self) -> int:
        return len({row.number for row, _, _ in self.failures})

    @property
    def warnings(self) -> list[tuple[str, int]]:
        """The commonest warnings of the scorer and the translator, with how many rows each concerns."""
        return Counter(warning for result in self.results[ORIGINAL] for warning in result.warnings).most_common(3)

    @property
    def mean_score(self) -> float | None:
        return mean_of(score for name in self.finals for score in self.scores[name]).mean

    def mean(self, field: str, name: str) -> Interval:
        """The mean of something that is never negative, over the compared rows that have a video."""
        results = (self.results[name][index] for index in self._compared(name, range(len(self.rows))))
        values = (getattr(result, field) for result in results if result.answer)
        return mean_of((len(value) if isinstance(value, list) else value for value in values), 0)

    def by(self, field: str) -> list[Comparison]:
        """Group by theme or complexity, whatever their letter case. Empty if the suite gives none."""
        labels = [" ".join(getattr(row, field).split()) for row in self.rows]
        groups = defaultdict(list)
        for index, label in enumerate(labels):
            groups[group_key(label)].append(index)
        keys = sorted(
            groups, key=lambda key: (not key, USUAL_ORDER.get(key, len(USUAL_ORDER)), len(key) * key.isdigit(), key)
        )
        return [
            replace(self._compare(labels[groups[key][0]] or "Not given", self.scores, groups[key]), key=key)
            for key in (keys if any(labels) else [])
        ]

    def looks(self) -> list[Comparison]:
        found = [
            self._compare(label, self.values(field), range(len(self.rows)), None) for field, label in LOOKS.items()
        ]
        return [measure for measure in found if any(mean.count for mean in measure.means.values())]

    def benchmarks(self) -> list[Comparison]:
        return [self._compare(label, values, range(len(self.rows))) for label, values in self._benchmarks().items()]

    def against_best(self, name: str) -> Interval:
        return change(*self._where_both_ran(self.scores, self.best, name), 1)

    def keyframe_effects(self) -> Iterator[tuple[str, str, Interval, Interval, Interval]]:
        """Yield a policy, a measure, its mean without and with keyframe editing, and their paired difference."""
        measures = {SCORE: self.scores} | {LOOKS[field]: self.values(field) for field in LOOKS if "seam" not in field}
        measures |= {label: values for label, values in self._benchmarks().items() if label == VBENCH}
        for arm in self.manifest.arms:
            if arm.keyframe_editor and arm.policy in self.arms:
                for label, values in measures.items():
                    plain, edited = self._where_both_ran(values, arm.policy, arm.name)
                    yield arm.policy, label, mean_of(plain, 0, 1), mean_of(edited, 0, 1), change(plain, edited, 1)

    def round_changes(self, name: str) -> list[list[float]]:
        """For each round, how each candidate made in it scored against its row's original."""
        rounds: dict[int, list[float]] = defaultdict(list)
        for original, result in zip(self.scores[ORIGINAL], self.results[name], strict=True):
            for index, score in enumerate(result.rounds):
                if score is not None and original is not None:
                    rounds[index].append(score - original)
        return [rounds[index] for index in range(max(rounds, default=-1) + 1)]

    def _benchmarks(self) -> dict[str, Values]:
        dimensions = [values for label, values in self.imported.items() if label.startswith("VBench")]
        if not dimensions:
            return self.imported
        means = {
            name: [None if None in row else fmean(row) for row in zip(*(one[name] for one in dimensions), strict=True)]
            for name in self.results
        }
        return self.imported | {VBENCH: means}

    def _rank_key(self, name: str) -> tuple[bool, float, float, float]:
        """The best arm passes the most rows. Ties go to the higher match, and then to the lower cost."""
        passed, match = self.overall.passed[name].mean, self.overall.means[name].mean
        return name not in self.idle_arms, passed or 0, round(match or 0, 3), -(self.mean("dollars", name).mean or 0)

    def _compared(self, name: str, indices: Sequence[int]) -> list[int]:
        return [] if name in self.idle_arms else [index for index in indices if index not in self.left_out]

    def _where_both_ran(self, values: Values, first: str, second: str) -> tuple[Column, Column]:
        skipped = self.not_run[first] | self.not_run[second]
        is_idle = first in self.idle_arms or second in self.idle_arms
        indices = [] if is_idle else [index for index in range(len(self.rows)) if index not in skipped]
        return [values[first][index] for index in indices], [values[second][index] for index in indices]

    def _compare(self, label: str, values: Values, indices: Sequence[int], most: float | None = 1) -> Comparison:
        limit, means, changes, passed = most or math.inf, {}, {}, {}
        for name, results in self.results.items():
            compared = self._compared(name, indices)
            before, after = ([values[each][index] for index in compared] for each in (ORIGINAL, name))
            means[name] = mean_of(after, 0, limit)
            passed[name] = share_of([results[index].satisfied for index in compared])
            if name != ORIGINAL:
                changes[name] = change(before, after, limit)
        dollars = total(self.bill(self.rows[index]) for index in indices)["dollars"]
        return Comparison(label, len(indices), means, changes, passed, dollars)


def group_key(label: str) -> str:
    """Labels that differ only in case, spacing, a final stop, or as 2 does from 2.0, name one group."""
    return re.sub(r"(?<=\d)\.0+$|\.$", "", " ".join(normalize("NFKC", label).casefold().split()))
