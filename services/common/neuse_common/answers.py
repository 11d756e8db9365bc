"""From a confidence to one of three answers: pass, fail or cannot tell."""

from __future__ import annotations

from neuse.v1.checker_pb2 import ANSWER_FAIL, ANSWER_PASS, ANSWER_UNSURE, Answer

FAILING_BELOW = 0.4  # raising the pass threshold widens "cannot tell", and leaves this bound where it is


def failing_below(threshold: float) -> float:
    """Return the confidence below which the answer is "fail"."""
    return min(threshold, FAILING_BELOW)


def answer_for(confidence: float, threshold: float) -> Answer.ValueType:
    if confidence >= threshold:
        return ANSWER_PASS
    return ANSWER_FAIL if confidence < failing_below(threshold) else ANSWER_UNSURE
