"""The paper's model and diagnosis: a fresh coin for each proposition in each frame. See docs/paper.md."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from neuse.errors import BadInput
from neuse_checker.automaton import Automaton
from neuse_checker.footage import Floats, Footage
from neuse_checker.formula import Always, Eventually, Next, Then, Until, walk
from neuse_checker.limits import (
    PAPER_MAX_PROPOSITIONS,
    PAPER_MAX_SAMPLES,
    PAPER_MAX_TEMPORAL_OPERATORS,
    PAPER_MAX_TRANSITIONS,
)
from neuse_checker.logic import Clock, Mark, Program, lower
from neuse_checker.spec import Spec
from neuse_checker.trace import clock_values

THRESHOLD = 0.7
GAMMA = 1e-3  # the paper gives no value
_TIE = 1e-10  # engines may differ by less than this, and must pick the same proposition and frame


@dataclass(frozen=True)
class Frames:
    """A video as the paper's model sees it."""

    propositions: tuple[str, ...]
    confidences: Floats  # proposition, frame
    clocks: dict[Clock, NDArray[np.bool_]]  # by frame

    def letter_probabilities(self) -> Floats:
        """Return, by frame, the chance of each combination of truth values. Bit i of a letter is proposition i."""
        chances = np.ones((self.confidences.shape[1], 1))
        for track in self.confidences[:, :, None]:
            chances = np.concatenate([chances * (1 - track), chances * track], axis=1)
        return chances

    def up_to(self, count: int) -> Frames:
        clocks = {clock: values[:count] for clock, values in self.clocks.items()}
        return Frames(self.propositions, self.confidences[:, :count], clocks)

    def forcing(self, track: int, frames: slice | int) -> Frames:
        confidences = self.confidences.copy()
        confidences[track, frames] = 1
        return replace(self, confidences=confidences)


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
    """A diagnosis checks the whole video once per proposition and once more, then every beginning of it."""
    counts = np.arange(1, PAPER_MAX_SAMPLES + 1)
    return int(((propositions + 1 + counts / 2) * counts * 4**propositions <= PAPER_MAX_TRANSITIONS).sum())


def read_frames(spec: Spec, footage: Footage) -> Frames:
    times, count = footage.starts[0], len(spec.propositions)
    labels = paper_program(spec).labels
    if len(times) > (limit := most_frames(count)):
        raise BadInput(
            f"The scores hold {len(times):,} samples, and with {count} proposition{'s' * (count > 1)} "
            f"the paper's model takes {limit}."
        )
    clocks = {}
    for clock in (label for label in labels if isinstance(label, Clock)):
        start, end = footage.span(clock.window)
        # A window covers the frames that are on screen during it.
        start = np.where(end > start, times[np.searchsorted(times, start, side="right") - 1], start)
        clocks[clock] = clock_values(clock.phase, times, start, end)
    return Frames(spec.propositions, footage.confidences[:, 0], clocks)


def layered_automaton(frames: Frames, program: Program) -> Automaton:
    """Algorithm 2: a layer of states per frame, each reached from every state of the layer before."""
    chances = frames.letter_probabilities()
    frame, letter = chances.nonzero()
    terminal = len(frame) + 1
    layers = [np.array([0]), *np.split(np.arange(1, terminal), np.flatnonzero(np.diff(frame)) + 1)]
    pairs = list(zip([*layers, np.array([terminal])], [*layers[1:], *[np.array([terminal])] * 2], strict=True))
    sources = np.concatenate([np.repeat(before, len(after)) for before, after in pairs])
    targets = np.concatenate([np.tile(after, len(before)) for before, after in pairs])
    labels = np.zeros((len(program.labels), terminal + 1), dtype=bool)
    for row, label in zip(labels, program.labels, strict=True):
        if isinstance(label, str):
            row[1:-1] = letter >> frames.propositions.index(label) & 1
        else:
            row[1:-1] = frames.clocks[label][frame] if isinstance(label, Clock) else label is Mark.FRAME
    return Automaton(sources, targets, np.concatenate([[0], chances[frame, letter], [1]])[targets], labels)


def weakest_and_frame(frames: Frames, probability: Callable[[Frames], float]) -> tuple[int, int]:
    """Return the weakest proposition (equations 4 and 5) and the frame that it affects most (equation 6)."""
    count, length = frames.confidences.shape
    weakest = _first_best([probability(frames.forcing(track, slice(None))) for track in range(count)])
    nudged = replace(frames, confidences=np.minimum(frames.confidences + GAMMA, 1))
    return weakest, _first_best([probability(nudged.up_to(n + 1).forcing(weakest, n)) for n in range(length)])


def _first_best(values: list[float]) -> int:
    best = max(values)
    return next(number for number, value in enumerate(values) if value >= best * (1 - _TIE))
