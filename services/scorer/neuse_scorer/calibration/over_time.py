"""Fits the part of a profile that reads a whole video: whether it shows a statement, and when.

Each is a logistic regression. Errors come first: if the model is too weak to keep them within bounds, its confidences
are drawn towards "cannot tell".
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuse.defaults import DEFAULT_THRESHOLD
from neuse_common.answers import FAILING_BELOW
from neuse_scorer.calibration import fitting
from neuse_scorer.calibration.fitting import Labels, Numbers
from neuse_scorer.calibration.profile import OverTime
from neuse_scorer.tracks import Answers

Span = tuple[float, float]

# The shares of single steps. A story has other ways to fail, and other guards against passing: its order.
SHOWN_MAY_FAIL = 0.01
UNSHOWN_MAY_PASS = 0.24
MOMENTS_A_SPAN = 3
RIDGE = 1.0  # on standardised features; keeps the weights finite on data that the model separates


class Example(NamedTuple):
    answers: Answers
    duration: float
    shown: bool  # at some time in the video
    group: str
    true: Sequence[Span] = ()  # seconds, as far as they are known
    false: Sequence[Span] = ()


def fit_over_time(examples: Sequence[Example], companion_revision: str = "", fitted_on: str = "") -> OverTime:
    labels = np.array([example.shown for example in examples])
    features = np.array([example.answers.presence for example in examples])
    slopes, intercept = fitting.regress(features, labels, RIDGE)
    scale, shift = _cautious(features @ slopes + intercept, labels)
    change_slopes, _ = fitting.regress(*_labelled_changes(examples), RIDGE)
    return OverTime(
        presence_slopes=(scale * slopes).round(4).tolist(),
        presence_intercept=round(scale * intercept + shift, 4),
        change_slopes=change_slopes.round(4).tolist(),
        companion_revision=companion_revision,
        fitted_on=fitted_on,
    )


def held_out_figures(examples: Sequence[Example]) -> dict[str, float]:
    """Judge each example by a fit that has not seen its group."""
    labels = np.array([example.shown for example in examples])
    fold_of, peaks = fitting.folds(labels, [example.group for example in examples]), np.empty(len(examples))
    for fold in np.unique(fold_of):
        fitted = fit_over_time([example for example, own in zip(examples, fold_of, strict=True) if own != fold])
        for place in np.flatnonzero(fold_of == fold).tolist():
            peaks[place] = fitted.peak(examples[place].answers)
    passes, fails = peaks >= _log_odds(DEFAULT_THRESHOLD), peaks < _log_odds(FAILING_BELOW)
    return {
        "steps": len(examples),
        "auroc": fitting.sweep(peaks, labels).auroc,
        "shown_pass": float(passes[labels].mean()),
        "shown_fail": float(fails[labels].mean()),
        "unshown_pass": float(passes[~labels].mean()),
        "unshown_fail": float(fails[~labels].mean()),
    }


def _labelled_changes(examples: Sequence[Example]) -> tuple[Numbers, Labels]:
    rows, labels = [], []
    for example in (example for example in examples if example.true and example.false):
        changes = example.answers.changes(example.duration)
        for label, spans in ((True, example.true), (False, example.false)):
            times = [seconds for span in spans for seconds in np.linspace(*span, MOMENTS_A_SPAN)]
            rows += list(changes[np.searchsorted(example.answers.times, times, side="right") - 1])
            labels += [label] * len(times)
    return np.array(rows), np.array(labels)


def _cautious(peaks: Numbers, labels: Labels) -> fitting.Mapping:
    """Return the mapping that moves the bars for failing and passing outwards, as far as the bounds on errors need."""
    failing, passing = _log_odds(FAILING_BELOW), _log_odds(DEFAULT_THRESHOLD)
    low = min(float(np.quantile(peaks[labels], SHOWN_MAY_FAIL)), failing)
    high = max(float(np.quantile(peaks[~labels], 1 - UNSHOWN_MAY_PASS)), passing)
    slope = (passing - failing) / (high - low)
    return fitting.Mapping(slope, failing - slope * low)


def _log_odds(confidence: float) -> float:
    return float(np.log(confidence / (1 - confidence)))
