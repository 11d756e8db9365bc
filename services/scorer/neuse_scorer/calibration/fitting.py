"""From log-odds and labels to a mapping, and how well it does on data that it has not seen.

mapping = fit(log_odds, labels)
figures(mapping.apply(log_odds), labels)
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]
Labels = NDArray[np.bool_]

FOLDS = 5
BINS = 10
_NEWTON_STEPS = 100


class Mapping(NamedTuple):
    slope: float
    intercept: float

    def apply(self, log_odds: Numbers) -> Numbers:
        return self.slope * log_odds + self.intercept

    @property
    def threshold(self) -> float:
        """The model's log-odds that become a confidence of 0.5."""
        return -self.intercept / self.slope


class Sweep(NamedTuple):
    """What comes of saying yes from each threshold upwards. The thresholds fall from infinity."""

    thresholds: Numbers
    accuracy: Numbers
    true_positive_rate: Numbers
    false_positive_rate: Numbers

    @property
    def auroc(self) -> float:
        return float(np.trapezoid(self.true_positive_rate, self.false_positive_rate))

    @property
    def most_accurate(self) -> float:
        """The paper's threshold, placed halfway down to the next answer so that it sits on none."""
        best = int(self.accuracy[1:].argmax()) + 1
        return float(self.thresholds[best : best + 2].mean())


class Bin(NamedTuple):
    confidence: float  # the mean
    share_true: float
    pairs: int


def sigmoid(log_odds: ArrayLike) -> Numbers:
    return np.exp(-np.logaddexp(0, np.negative(log_odds)))


def fit(log_odds: Numbers, labels: Labels) -> Mapping:
    """Fit Platt's sigmoid. His targets stop just short of 0 and 1, so even separable data gives a finite slope."""
    weights, intercept = regress(log_odds[:, None], labels)
    return Mapping(float(weights[0]), intercept)


def regress(features: Numbers, labels: Labels, ridge: float = 1e-9) -> tuple[Numbers, float]:
    """Return the weights and the intercept of a logistic regression with Platt's targets."""
    true, false = labels.sum(), (~labels).sum()
    targets = np.where(labels, (true + 1) / (true + 2), 1 / (false + 2))
    centres, spreads = features.mean(axis=0), np.where(features.std(axis=0) > 1e-9, features.std(axis=0), 1.0)
    rows = np.column_stack([(features - centres) / spreads, np.ones(len(labels))])
    penalties = np.append(np.full(len(centres), ridge), 1e-9)

    def loss(weights: Numbers) -> float:
        return _log_loss(rows @ weights, targets) * len(labels) + float(penalties @ weights**2) / 2

    weights = np.zeros(len(penalties))
    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(rows @ weights)
        curvature = (rows.T * chances * (1 - chances)) @ rows + np.diag(penalties)
        step = np.linalg.solve(curvature, rows.T @ (targets - chances) - penalties * weights)
        while loss(weights + step) > loss(weights):
            step /= 2
        weights += step
        if np.abs(step).max() < 1e-9:
            break
    return weights[:-1] / spreads, float(weights[-1] - weights[:-1] @ (centres / spreads))


def folds(labels: Labels, groups: Sequence[str]) -> NDArray[np.int64]:
    """Deal whole groups into folds. If two groups have a label, so has the data outside each fold."""
    seen: dict[str, list[bool]] = defaultdict(list)
    for group, label in zip(groups, labels, strict=True):
        seen[group].append(label)
    ranked = sorted(seen, key=lambda group: (sum(seen[group]) / len(seen[group]), group))
    places = {group: place % FOLDS for place, group in enumerate(ranked)}
    return np.array([places[group] for group in groups])


def held_out(log_odds: Numbers, labels: Labels, groups: Sequence[str]) -> Numbers:
    """Return each pair's log-odds under a mapping that was fitted without its group."""
    fold_of, mapped = folds(labels, groups), np.empty(len(labels))
    for fold in np.unique(fold_of):
        held = fold_of == fold
        mapped[held] = fit(log_odds[~held], labels[~held]).apply(log_odds[held])
    return mapped


def sweep(log_odds: Numbers, labels: Labels) -> Sweep:
    values, places = np.unique(-log_odds, return_inverse=True)
    hits, false_alarms = (np.append(0, np.bincount(places, chosen).cumsum()) for chosen in (labels, ~labels))
    accuracy = (hits + false_alarms[-1] - false_alarms) / len(labels)
    return Sweep(np.append(np.inf, -values), accuracy, hits / hits[-1], false_alarms / false_alarms[-1])


def reliability(log_odds: Numbers, labels: Labels) -> list[Bin]:
    confidences = sigmoid(log_odds)
    places = np.minimum((confidences * BINS).astype(int), BINS - 1)
    members = (places == place for place in np.unique(places))
    return [Bin(float(confidences[held].mean()), float(labels[held].mean()), int(held.sum())) for held in members]


def figures(log_odds: Numbers, labels: Labels) -> dict[str, float]:
    """Judge log-odds as they stand: yes from a confidence of 0.5."""
    said_yes = log_odds >= 0
    gaps = sum(abs(each.confidence - each.share_true) * each.pairs for each in reliability(log_odds, labels))
    return {
        "accuracy": float((said_yes == labels).mean()),
        "false_yes": float(said_yes[~labels].mean()),
        "false_no": float((~said_yes[labels]).mean()),
        "calibration_error": gaps / len(labels),
        "log_loss": _log_loss(log_odds, labels.astype(float)),
    }


def _log_loss(log_odds: Numbers, targets: Numbers) -> float:
    return float((np.logaddexp(0, log_odds) - targets * log_odds).mean())
