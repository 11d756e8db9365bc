"""What is true when, in every world at once, and the evaluation of a program over that."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from neuse_checker.language.formula import And, Formula, Proposition, Window, children
from neuse_checker.language.lowering import FALSE, TRUE, Clock, Gap, Label, Op, Phase, Program, UnknownOperator
from neuse_checker.model.confidences import INSTANT_SECONDS, Confidences, Floats
from neuse_checker.model.worlds import Bits, share, worlds_where_true

GAP_SECONDS = 0.75  # UNTIL forgives one sample at two a second, and not two
MARGIN_SECONDS = 0.2  # what only grazes the edge of a window is not in it
_WIDE_WORDS = 256  # from here on, one pass over the cells in Python beats several in numpy


def clock_values(phase: Phase, times: Floats, start: Floats, end: Floats) -> NDArray[np.bool_]:
    """Return a Clock label at the given times, for a window that spans [start, end)."""
    match phase:
        case Phase.INSIDE:
            return (times >= start - INSTANT_SECONDS) & (times < end - INSTANT_SECONDS)
        case Phase.NOT_BEGUN:
            return times <= start + INSTANT_SECONDS
        case Phase.OVER:
            return times >= end - INSTANT_SECONDS
        case Phase.FITS:
            return np.broadcast_to(end > start + INSTANT_SECONDS, times.shape)
    assert_never(phase)


def _core(start: Floats, end: Floats, lengths: Floats) -> tuple[Floats, Floats]:
    """Take the margins off a window. The video's own start and end have none."""
    margin = np.minimum(MARGIN_SECONDS, (end - start) / 4)
    return start + margin * (start > 0), end - margin * (end < lengths)


class Trace:
    """Every array is indexed by cell, video and world.

    With twice as many tracks as propositions, the first half is how sure it is that each is true, and the second how
    possible. Where they differ, as in footage that is only planned, neither a proposition nor its negation holds.
    With a `bar` there is a single world, in which a demand holds if it is surer than the bar.
    """

    def __init__(
        self, footage: Confidences, propositions: Sequence[str], windows: Sequence[Window], bar: float | None = None
    ) -> None:
        self.spans = {window: footage.span(window) for window in windows}
        self._cores = {window: _core(*span, footage.lengths) for window, span in self.spans.items()}
        self.footage = footage.split([edge for span in (*self.spans.values(), *self._cores.values()) for edge in span])
        self.tracks = {name: track for track, name in enumerate(propositions)}
        self.bar = bar
        self._known: dict[tuple[Label, bool], Bits] = {}
        self.everywhere = self.label(propositions[0]) | ~self.label(propositions[0])

    def label(self, label: Label, positive: bool = True) -> Bits:
        if (label, positive) not in self._known:
            if isinstance(label, str):
                bits = self._proposition(self.tracks[label], positive)
            elif not positive:
                bits = ~self.label(label)
            elif isinstance(label, Clock):
                spans = self._cores if label.phase in (Phase.INSIDE, Phase.NOT_BEGUN) else self.spans
                bits = self._clock(label.phase, *spans[label.window])
            else:
                bits = self.gap_after(self.moment(label.condition)) if isinstance(label, Gap) else self._changes()
            self._known[label, positive] = bits
        return self._known[label, positive]

    def inside(self, window: Window, with_margins: bool = False) -> Bits:
        return (
            self._clock(Phase.INSIDE, *self.spans[window]) if with_margins else self.label(Clock(Phase.INSIDE, window))
        )

    def _clock(self, phase: Phase, start: Floats, end: Floats) -> Bits:
        bits: Bits = self.everywhere * clock_values(phase, self.footage.starts.T, start, end)[..., None]
        return bits

    def _proposition(self, track: int, positive: bool) -> Bits:
        confidences: Floats = self.footage.confidences[track if positive else track - len(self.tracks)].T
        if self.bar is not None:
            return (confidences > self.bar if positive else 1 - confidences >= self.bar)[..., None]
        bits = worlds_where_true(track, confidences)
        return bits if positive else ~bits

    def _changes(self) -> Bits:
        changes = self.everywhere.copy()
        sides = (self.label(name, positive) for name in self.tracks for positive in (True, False))
        changes[:-1] = reduce(operator.or_, (bits[1:] ^ bits[:-1] for bits in sides))
        return changes

    def moment(self, formula: Formula) -> Bits:
        """Evaluate a formula that one frame decides."""
        if isinstance(formula, Proposition):
            return self.label(formula.text, not formula.absent)
        result: Bits = reduce(
            operator.and_ if isinstance(formula, And) else operator.or_, map(self.moment, children(formula))
        )
        return result

    def gap_after(self, held: Bits) -> Bits:
        """Mark the cells that are over within GAP_SECONDS of `held` ceasing to hold."""
        ends = self.footage.ends
        videos, cells = ends.shape
        axis = (ends + np.arange(videos)[:, None] * (ends.max() + 1)).ravel()
        reach = np.arange(axis.size) - np.searchsorted(axis, axis - GAP_SECONDS - INSTANT_SECONDS) + 1
        reach = reach.reshape(videos, cells).T  # how many cells to look at, this one and those before it
        recent, block, size = np.zeros_like(held), held.copy(), 1
        while (
            size <= reach.max()
        ):  # `block` covers the last `size` cells, and two blocks cover any reach below twice it
            cell, video = ((reach >= size) & (reach < 2 * size)).nonzero()
            recent[cell, video] = block[cell, video] | block[cell - reach[cell, video] + size, video]
            block[size:] |= block[:-size]
            size *= 2
        result: Bits = recent & ~held
        return result

    def evaluate(self, program: Program) -> Bits:
        """Return where the program holds from each cell on."""
        values: dict[int, Bits] = {}
        for number, (op, numbers, label, positive) in program.nodes.items():
            operands = [values[operand] for operand in numbers]
            if label is not None:
                value = self.label(label, positive)
            elif op is Op.AND or op is Op.OR:
                value = reduce(operator.and_ if op is Op.AND else operator.or_, operands)
            elif op is Op.UNTIL:
                value = until(None if numbers[0] == TRUE else operands[0], operands[1])
            elif op is Op.RELEASE:
                value = ~until(None if numbers[0] == FALSE else ~operands[0], ~operands[1])
            elif op is Op.NEXT:
                value = np.concatenate([operands[0][1:], operands[0][-1:]])
            elif op is Op.CONSTANT:
                value = self.everywhere if positive else ~self.everywhere
            else:
                raise UnknownOperator(op)
            values[number] = value
            for operand in numbers:
                if program.last_use[operand] == number:
                    values.pop(operand, None)
        return values[program.root]

    def probabilities(self, program: Program) -> Floats:
        """Return each video's probability."""
        return share(self.evaluate(program)[0])


def until(held: Bits | None, goal: Bits) -> Bits:
    """Return where `goal` comes now or later, with `held`, if given, true up to then."""
    if goal[0].size >= _WIDE_WORDS:
        result = goal.copy()
        for cell in reversed(range(len(goal) - 1)):
            result[cell] |= result[cell + 1] if held is None else result[cell + 1] & held[cell]
        return result
    if held is None:
        return np.bitwise_or.accumulate(goal[::-1])[::-1]
    result, held, size = goal.copy(), held.copy(), 1
    while size < len(goal):
        result[:-size] |= held[:-size] & result[size:]
        held[:-size] &= held[size:]
        size *= 2
    return result


def so_far(bits: Bits) -> Bits:
    """Return where `bits` holds now or held earlier."""
    return until(None, bits[::-1])[::-1]
