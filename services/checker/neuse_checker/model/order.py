"""Whether one step gives way to the next, judged from how their confidences change and not from their levels.

A small model's level for a statement depends on the wording. The way that two statements move against each other is
far more reliable. docs/formulas.md gives the rule, and `python -m benchmarks.order` measures it.
"""

from __future__ import annotations

import numpy as np

from neuse_checker.model.confidences import Floats

SUREST_LOG_ODDS = 7.0  # stands for a confidence of 1, whose log-odds are infinite
PLAIN_RISE = 3.5  # log-odds; a step that rises by this much has set in, whatever the other does
PLAIN_RISE_SLOPE = 2.0
EVEN_LEAD = 0.8  # log-odds; the lead that gives a confidence of 0.5
LEAD_SLOPE = 1.5
_TINY = 1e-9


def transition_confidences(earlier: Floats, later: Floats, seconds: Floats, recurs: bool = False) -> Floats:
    """Return the confidence that, after each cell, the later step sets in or takes over from the earlier.

    All arrays are by video and cell: each step's confidence, and how long the cell lasts. If the story `recurs` to
    these statements, they have no one direction over the video, and going from false to true is enough.
    """
    comes_first = np.minimum(later, _sets_in(earlier)).max(axis=1, keepdims=True)
    confidences: Floats = np.maximum(_sets_in(later), np.minimum(_takes_over(earlier, later, seconds), 1 - comes_first))
    if recurs:
        confidences = np.maximum(confidences, np.minimum(1 - later, _highest_from(later)))
    return confidences


def lead(contrast: Floats, seconds: Floats) -> tuple[Floats, Floats]:
    """Measure how far a contrast, the later step's log-odds less the earlier's, rises over each video.

    Draw a time from where it is below its mean and one from where it is above, in proportion to the distance. The lead
    is the expected rise between them, times the chance that they are in order less the chance that they are not. So it
    is 0 if nothing changes, changes sign if the video is played backwards, and ignores footage of other steps.
    Also return, for each cell, the chance that its end lies between the two times.
    """
    offsets = contrast - (contrast * seconds).sum(axis=1, keepdims=True) / seconds.sum(axis=1, keepdims=True)
    first, second = (seconds * np.maximum(sign * offsets, 0) for sign in (-1, 1))
    first, second = (weights / (weights.sum(axis=1, keepdims=True) + _TINY) for weights in (first, second))
    by_now = first.cumsum(axis=1)
    in_order = (second * (2 * by_now - 1)).sum(axis=1)
    return in_order * ((second - first) * offsets).sum(axis=1), by_now * (1 - second.cumsum(axis=1))


def log_odds(confidences: Floats) -> Floats:
    limit = np.tanh(SUREST_LOG_ODDS / 2)
    result: Floats = 2 * np.arctanh(np.clip(2 * confidences - 1, -limit, limit))
    return result


def _sets_in(step: Floats) -> Floats:
    peak = _highest_from(step)
    return np.minimum(_sigmoid(PLAIN_RISE_SLOPE * (log_odds(peak) - log_odds(step) - PLAIN_RISE)), peak)


def _takes_over(earlier: Floats, later: Floats, seconds: Floats) -> Floats:
    contrast = log_odds(later) - log_odds(earlier)
    leads, between = lead(contrast, seconds)
    rises = np.diff(contrast, axis=1, append=-np.inf) > _TINY
    split = np.where(rises, between.round(6), -1).argmax(axis=1, keepdims=True)  # the last cell before the change
    is_before = np.arange(contrast.shape[1]) <= split
    shown_after = np.where(is_before, 0, later).max(axis=1)
    confidence = np.minimum(_sigmoid(LEAD_SLOPE * (leads - EVEN_LEAD)), shown_after) * rises.any(axis=1)
    result: Floats = confidence[:, None] * is_before
    return result


def _sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _highest_from(values: Floats) -> Floats:
    return np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
