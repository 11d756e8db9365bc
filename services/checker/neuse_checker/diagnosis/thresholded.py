"""One video as true or false values at a single threshold, and the helpers that describe it in sentences."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from neuse_checker.language.formula import And, Formula, Proposition, Window, children, is_moment, spell, wants_presence
from neuse_checker.language.lowering import Program, lower
from neuse_checker.model.confidences import Confidences, Floats
from neuse_checker.planning.spec import Spec

Cells = NDArray[np.bool_]
Span = tuple[float, float]


class ThresholdedVideo:
    """A video in which a demand holds wherever its confidence is at least `bar`."""

    def __init__(self, spec: Spec, scores: Confidences, bar: float) -> None:
        self.trace = spec.trace(scores, bar)
        self.starts, self.ends = self.trace.scores.starts[0], self.trace.scores.ends[0]
        self.length = float(scores.lengths[0])

    def truth(self, formula: Formula, as_step: bool = False) -> Cells:
        """Return, for each cell, whether the formula holds from there on."""
        bits = self.trace.moment(formula) if is_moment(formula) else self.trace.evaluate(_program(formula, as_step))
        return bits[:, 0, 0]

    def cells(self, first: int, window: Window | None = None, with_margins: bool = False) -> Cells:
        """Mark the cells from `first` on that lie in the window."""
        onward = np.arange(len(self.starts)) >= first
        return onward & self.trace.inside(window, with_margins)[:, 0, 0] if window else onward

    def stated(self, window: Window | None, first: int = 0) -> Cells:
        """As `cells`, but with the window's margins, since sentences quote the window as the user wrote it."""
        return self.cells(first, window, with_margins=True)

    def spans(self, cells: Cells) -> list[Span]:
        edges = np.flatnonzero(np.append(cells, False) != np.append(False, cells))
        return list(zip(self.starts[edges[::2]].tolist(), self.ends[edges[1::2] - 1].tolist(), strict=True))

    def extent(self, cells: Cells) -> Span:
        """Return the time from the first marked cell to the last; with none marked, the whole video."""
        return float(self.starts[cells.argmax()]), float(self.ends[-1 - cells[::-1].argmax()])

    def confidence(self, condition: Formula) -> Floats:
        """Return, for each cell, the confidence of a condition on one frame."""
        result: Floats = self.trace.confidence(condition)[0]
        return result

    def during(self, cells: Cells) -> str:
        """Say when the marked cells are, such as `from 2.0 s to the end (8.0 s)`."""
        spans = self.spans(cells)
        if spans == [(0, self.length)]:
            return f"from the start to the end ({seconds(self.length)})"
        words = [
            f"from {seconds(start)} to {f'the end ({seconds(end)})' if end == self.length else seconds(end)}"
            for start, end in spans[:2]
        ]
        if len(spans) > 2:
            return f"{words[0]} and {len(spans) - 1} more times up to {seconds(spans[-1][1])}"
        return " and ".join(words)


@lru_cache(maxsize=1024)
def _program(formula: Formula, as_step: bool) -> Program:
    return lower(formula, as_step=as_step)


def seconds(time: float) -> str:
    return f"{time:.2f}".removesuffix("0") + " s"


def percent(probability: float) -> str:
    return f"{probability:.0%}"


def gist(step: Formula) -> Formula:
    """Drop the absences from a conjunction that also asks for something to be seen, so that its name is short."""
    if not isinstance(step, And) or not (seen := [part for part in step.operands if wants_presence(part)]):
        return step
    return And(tuple(seen)) if len(seen) > 1 else seen[0]


def phrase(formula: Formula) -> str:
    """Name a condition inside a sentence."""
    if isinstance(formula, Proposition):
        quoted = '"' + " ".join(formula.text.split()) + '"'
        return f"the absence of {quoted}" if formula.absent else quoted
    if not is_moment(formula):
        return " ".join(spell(formula).split())
    parts = [phrase(part) if isinstance(part, Proposition) else f"({phrase(part)})" for part in children(formula)]
    return (" with " if isinstance(formula, And) else " or ").join(parts)
