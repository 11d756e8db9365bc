"""The paper's threshold, limits and diagnosis. See docs/paper.md."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from neuse.errors import BadInput
from neuse_checker.language.formula import Always, Eventually, Next, Then, Until, walk
from neuse_checker.language.lowering import Clock, Program, lower
from neuse_checker.limits import (
    PAPER_MAX_PROPOSITIONS,
    PAPER_MAX_SAMPLES,
    PAPER_MAX_TEMPORAL_OPERATORS,
    PAPER_MAX_TRANSITIONS,
)
from neuse_checker.model.confidences import Confidences
from neuse_checker.model.paper import Frames
from neuse_checker.model.trace import clock_values
from neuse_checker.planning.spec import Spec

THRESHOLD = 0.7
GAMMA = 1e-3  # the paper gives no value
_TIE = 1e-10  # engines may differ by less than this, and must pick the same proposition and frame


@lru_cache(maxsize=256)
def paper_program(spec: Spec) -> Program:
    if (count := len(spec.propositions)) > PAPER_MAX_PROPOSITIONS:
        raise BadInput(f"The formula has {count} propositions, and the paper's model takes {PAPER_MAX_PROPOSITIONS}.")
    count = sum(
        len(part.operands) - 1 if isinstance(part, Then) else isinstance(part, Always | Eventually | Next | Until)
        for part in walk(spec.formula)
    )
    if count > PAPER_MAX_TEMPORAL_OPERATORS:
        raise BadInput(
            f"The formula has {count} temporal operators, and the paper's model takes {PAPER_MAX_TEMPORAL_OPERATORS}."
        )
    return lower(spec.formula, paper=True)


def most_frames(propositions: int) -> int:
    """Return the most frames whose diagnosis stays within PAPER_MAX_TRANSITIONS.

    A diagnosis checks the whole video once for each proposition and once more, and then every prefix of it.
    """
    counts = np.arange(1, PAPER_MAX_SAMPLES + 1)
    return int(((propositions + 1 + counts / 2) * counts * 4**propositions <= PAPER_MAX_TRANSITIONS).sum())


def read_frames(spec: Spec, scores: Confidences) -> Frames:
    times, count = scores.starts[0], len(spec.propositions)
    labels = paper_program(spec).labels
    if len(times) > (limit := most_frames(count)):
        raise BadInput(
            f"The scores hold {len(times):,} samples, and with {count} proposition{'s' * (count > 1)} "
            f"the paper's model takes {limit}."
        )
    clocks = {}
    for clock in (label for label in labels if isinstance(label, Clock)):
        start, end = scores.span(clock.window)
        # A window covers the frames that are on screen during it.
        start = np.where(end > start, times[np.searchsorted(times, start, side="right") - 1], start)
        clocks[clock] = clock_values(clock.phase, times, start, end)
    return Frames(spec.propositions, scores.confidences[:, 0], clocks)


def weakest_and_frame(frames: Frames, probability: Callable[[Frames], float]) -> tuple[int, int]:
    """Return the weakest proposition (equations 4 and 5) and the frame that it affects most (equation 6)."""
    count, length = frames.confidences.shape
    weakest = _first_best([probability(frames.forcing(track, slice(None))) for track in range(count)])
    nudged = replace(frames, confidences=np.minimum(frames.confidences + GAMMA, 1))
    return weakest, _first_best([probability(nudged.up_to(n + 1).forcing(weakest, n)) for n in range(length)])


def _first_best(values: list[float]) -> int:
    best = max(values)
    return next(number for number, value in enumerate(values) if value >= best * (1 - _TIE))
