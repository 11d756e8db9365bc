"""Scores drawn as text, and short ways to call the checker."""

import re

from neuse.v1.checker_pb2 import ListRepairsRequest, ParseRequest, VerifyRequest
from neuse.v1.media_pb2 import Scores, Track
from neuse_checker import calls

LEVELS = {"#": 0.95, ".": 0.05, **{str(digit): digit / 10 for digit in range(10)}}


def quote(formula):
    """Put quotes around the one-letter propositions of a formula."""
    return re.sub(r"(?<![\w.\"])([a-z])(?![\w\"])", r'"\1"', formula)


def drawn(rate=2, **tracks):
    """One character a sample: `#` is seen, `.` is not, and a digit is that many tenths."""
    count = len(next(iter(tracks.values())))
    return Scores(
        times=[sample / rate for sample in range(count)],
        duration_seconds=count / rate,
        tracks=[
            Track(proposition=name, confidences=[LEVELS[mark] for mark in marks]) for name, marks in tracks.items()
        ],
    )


def parse(formula, **options):
    return calls.parse(ParseRequest(spec=quote(formula), **options))


def verify(formula, scores, engine="fast", **options):
    return calls.verify(VerifyRequest(spec=quote(formula), scores=scores, engine=engine, **options)).verdict


def repairs(formula, scores, segments=(5,), **options):
    request = ListRepairsRequest(spec=quote(formula), scores=scores, segment_seconds=segments, **options)
    return list(calls.list_repairs(request).repairs)


def written(demands):
    return "".join(f"{'!' * demand.absent}{demand.proposition}" for demand in demands)


def steps(message):
    """The steps of a repair or of a parsed formula, such as `a b!c`."""
    return " ".join(written(step.demands) for step in message.steps)
