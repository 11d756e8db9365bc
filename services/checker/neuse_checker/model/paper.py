"""The paper's model: each proposition in each frame is an independent random variable. See docs/paper.md."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from neuse_checker.language.lowering import Clock, Position, Program, UnknownOperator
from neuse_checker.model.automaton import Automaton
from neuse_checker.model.confidences import Floats


@dataclass(frozen=True)
class Frames:
    """A video as the paper's model sees it."""

    propositions: tuple[str, ...]
    confidences: Floats  # proposition, frame
    clocks: dict[Clock, NDArray[np.bool_]]  # by frame

    def letter_probabilities(self) -> Floats:
        """Return, by frame, the probability of each letter: a bit mask in which bit i is the truth of proposition i."""
        chances = np.ones((self.confidences.shape[1], 1))
        for track in self.confidences[:, :, None]:
            chances = np.concatenate([chances * (1 - track), chances * track], axis=1)
        return chances

    def up_to(self, count: int) -> Frames:
        clocks = {clock: values[:count] for clock, values in self.clocks.items()}
        return Frames(self.propositions, self.confidences[:, :count], clocks)

    def forcing(self, track: int, frames: slice | int) -> Frames:
        """Return a copy in which one proposition is certainly true in the given frames."""
        confidences = self.confidences.copy()
        confidences[track, frames] = 1
        return replace(self, confidences=confidences)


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
        elif isinstance(label, Clock):
            row[1:-1] = frames.clocks[label][frame]
        elif label is Position.FRAME:
            row[1:-1] = True
        else:
            raise UnknownOperator(label)
    return Automaton(sources, targets, np.concatenate([[0], chances[frame, letter], [1]])[targets], labels)
