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
SHARPNESS = 9.0  # a moment that is surer by 0.1 is 2.5 times as likely to be a step's time
IN_ORDER_SLOPE = 3.0  # a precedence of 0.14 gives a confidence of 0.6
OUT_OF_ORDER_SLOPE = 1.0  # and one of -0.41 gives 0.4: steps that look alike often seem slightly out of order
_TINY = 1e-9


def transition_confidences(earlier: Floats, later: Floats, seconds: Floats, recurs: bool = False) -> Floats:
    """Return the confidence that, after each cell, the later step sets in or takes over from the earlier.

    All arrays are by video and cell: each step's confidence, and how long the cell lasts. If the story `recurs` to
    these statements, they have no one direction over the video, and going from false to true is enough.
    """
    comes_first = np.minimum(later, _sets_in(earlier)).max(axis=1, keepdims=True)
    gives_way = np.minimum(_sets_in(1 - earlier), _highest_from(np.minimum(1 - earlier, later)))
    takes_over = np.maximum(gives_way, _peaks_later(earlier, later, seconds))
    confidences: Floats = np.maximum(_sets_in(later), np.minimum(takes_over, 1 - comes_first))
    if recurs:
        confidences = np.maximum(confidences, np.minimum(1 - later, _highest_from(later)))
    return confidences


def _log_odds(confidences: Floats) -> Floats:
    limit = np.tanh(SUREST_LOG_ODDS / 2)
    result: Floats = 2 * np.arctanh(np.clip(2 * confidences - 1, -limit, limit))
    return result


def _sets_in(step: Floats) -> Floats:
    peak = _highest_from(step)
    return np.minimum(_sigmoid(PLAIN_RISE_SLOPE * (_log_odds(peak) - _log_odds(step) - PLAIN_RISE)), peak)


def _peaks_later(earlier: Floats, later: Floats, seconds: Floats) -> Floats:
    """Draw a time for each step, favouring the moments at which it is surest, and see how often they are in order.

    The precedence is the chance that they are, less the chance that they are not. It is 0 if nothing changes, changes
    sign if the video is played backwards, and is the same whatever the level of either track.
    """
    first, second = (seconds * np.exp(SHARPNESS * step) for step in (earlier, later))
    first, second = (weights / weights.sum(axis=1, keepdims=True) for weights in (first, second))
    by_now = first.cumsum(axis=1)
    precedence = (second * (2 * by_now - first - 1)).sum(axis=1)
    between = by_now * (1 - second.cumsum(axis=1))  # the chance that a cell's end lies between the two times
    rises = np.diff(later - earlier, axis=1, append=-np.inf) > _TINY
    split = np.where(rises, between.round(6), -1).argmax(axis=1, keepdims=True)  # the last cell before the change
    is_before = np.arange(later.shape[1]) <= split
    shown_after = np.where(is_before, 0, later).max(axis=1)
    slope = np.where(precedence > 0, IN_ORDER_SLOPE, OUT_OF_ORDER_SLOPE)
    in_order = _sigmoid(slope * precedence) * rises.any(axis=1)
    confidence = np.minimum(in_order, shown_after)
    result: Floats = confidence[:, None] * is_before
    return result


def _sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _highest_from(values: Floats) -> Floats:
    return np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
