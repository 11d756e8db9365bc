"""Reads the JSON that `neuse score` writes."""

from __future__ import annotations

import json

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Scores, Track

LONE_SAMPLE_SECONDS = 0.5


def read_scores(content: bytes, name: str) -> Scores:
    """Without a `duration`, the last sample lasts as long as the one before it. The checker judges the values."""
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name} is not JSON: {error}.") from None
    try:
        tracks = [Track(proposition=text, confidences=values) for text, values in saved["scores"].items()]
        scores = Scores(times=saved["times"], duration_seconds=saved.get("duration"), tracks=tracks)
    except (TypeError, KeyError, AttributeError, ValueError, OverflowError):
        raise BadInput(
            f'{name} must hold "times", a list of seconds, and "scores", a list of numbers for each proposition.'
        ) from None
    times = scores.times
    if times and not scores.duration_seconds:
        scores.duration_seconds = times[-1] + (times[-1] - times[-2] if len(times) > 1 else LONE_SAMPLE_SECONDS)
    if times and times[0] > 0:  # sampled at the middle of each interval, say: the first answer also covers the start
        times[0] = 0 if len(times) == 1 or times[0] < times[1] else times[0]
    return scores
