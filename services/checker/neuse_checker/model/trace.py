"""A video's truth values over time, in all worlds at once, and the evaluation of a program on them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from neuse_checker.cancelling import stop_if_cancelled
from neuse_checker.language.formula import And, Formula, Proposition, Window, children, denial
from neuse_checker.language.lowering import (
    FALSE,
    TRUE,
    Clock,
    Gap,
    Label,
    Op,
    Phase,
    Position,
    Program,
    Transition,
    UnknownOperator,
)
from neuse_checker.model.confidences import Confidences, Floats
from neuse_checker.model.order import transition_confidences
from neuse_checker.model.worlds import WORLDS, Bits, share, worlds_below, worlds_where_true
from neuse_common.timeline import INSTANT_SECONDS

GAP_SECONDS = 0.75  # UNTIL tolerates a gap this long: one sample at two a second, but not two
MARGIN_SECONDS = 0.2  # cut from each edge of a window, so that an event which barely overlaps it does not count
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
    """The labels of a batch of videos. Every array is indexed by cell, video and world.

    For footage that is only planned, `scores` has two tracks for each proposition: the first half of the tracks are
    lower bounds on the confidences, and the second half upper bounds. Where the bounds differ, neither the proposition
    nor its negation holds.

    With a `bar` there is a single world, in which a demand holds if its confidence is at least the bar.
    """

    def __init__(
        self, scores: Confidences, propositions: Sequence[str], windows: Sequence[Window], bar: float | None = None
    ) -> None:
        self.spans = {window: scores.span(window) for window in windows}
        self._cores = {window: _core(*span, scores.lengths) for window, span in self.spans.items()}
        self.scores = scores.split([edge for span in (*self.spans.values(), *self._cores.values()) for edge in span])
        self.tracks = {name: track for track, name in enumerate(propositions)}
        self.bar = bar
        self._known: dict[tuple[Label, bool], Bits] = {}
        self._is_planned = len(scores.confidences) > len(propositions)
        self.everywhere = self._worlds(np.ones_like(self.scores.starts))

    def label(self, label: Label, positive: bool = True) -> Bits:
        """Return where a label holds or, if not `positive`, where its negation does.

        The two are not complements: a confidence of 0.5 makes both true under a low bar, and neither under a high one.
        """
        if (label, positive) not in self._known:
            stop_if_cancelled()
            self._known[label, positive] = self._label(label, positive)
        return self._known[label, positive]

    def _label(self, label: Label, positive: bool) -> Bits:
        if isinstance(label, str):
            return self._worlds(self.confidence(Proposition(label, absent=not positive)))
        if isinstance(label, Transition):
            steps = self.confidence(label.earlier), self.confidence(label.later)
            confidences = transition_confidences(*steps, self.scores.ends - self.scores.starts, label.recurs)
            # Planned footage may or may not contain the change, so the negation never holds in it.
            return self._worlds(confidences if positive else (1 - confidences) * (not self._is_planned))
        if isinstance(label, Gap):
            held = self.moment(label.condition) if positive else ~self.moment(denial(label.condition))
            bits = self.gap_after(held)
        elif isinstance(label, Clock):
            spans = self._cores if label.phase in (Phase.INSIDE, Phase.NOT_BEGUN) else self.spans
            bits = self._clock(label.phase, *spans[label.window])
        elif label is Position.CHANGE:
            bits = self._scene_ends()
        else:
            raise UnknownOperator(label)
        return bits if positive else ~bits

    def inside(self, window: Window, with_margins: bool = False) -> Bits:
        return (
            self._clock(Phase.INSIDE, *self.spans[window]) if with_margins else self.label(Clock(Phase.INSIDE, window))
        )

    def _clock(self, phase: Phase, start: Floats, end: Floats) -> Bits:
        bits: Bits = self.everywhere * clock_values(phase, self.scores.starts.T, start, end)[..., None]
        return bits

    def _worlds(self, confidences: Floats) -> Bits:
        if self.bar is None:
            return worlds_where_true(confidences.T)
        return (worlds_below(confidences.T) / WORLDS >= self.bar)[..., None]

    def _scene_ends(self) -> Bits:
        """Mark the last cell of each scene: a stretch in which no proposition's confidence crosses 0.5."""
        likely = self.scores.confidences > 0.5
        ends = np.ones_like(likely[0])
        ends[:, :-1] = (likely[..., 1:] != likely[..., :-1]).any(axis=0)
        bits: Bits = self.everywhere * ends.T[..., None]
        return bits

    def confidence(self, condition: Formula) -> Floats:
        """Return, by video and cell, how sure it is that a condition on one frame holds."""
        if isinstance(condition, Proposition):
            track, table = self.tracks[condition.text], self.scores.confidences
            result: Floats = 1 - table[track - len(self.tracks)] if condition.absent else table[track]
            return result
        return reduce(
            np.minimum if isinstance(condition, And) else np.maximum, map(self.confidence, children(condition))
        )

    def moment(self, formula: Formula) -> Bits:
        """Evaluate a formula that one frame decides."""
        if isinstance(formula, Proposition):
            return self.label(formula.text, not formula.absent)
        result: Bits = reduce(
            operator.and_ if isinstance(formula, And) else operator.or_, map(self.moment, children(formula))
        )
        return result

    def gap_after(self, held: Bits) -> Bits:
        """Mark the cells in which `held` is false, and which end within GAP_SECONDS of its last being true."""
        ends = self.scores.ends
        videos, cells = ends.shape
        axis = (ends + np.arange(videos)[:, None] * (ends.max() + 1)).ravel()
        reach = np.arange(axis.size) - np.searchsorted(axis, axis - GAP_SECONDS - INSTANT_SECONDS) + 1
        reach = reach.reshape(videos, cells).T  # how many cells to look at, this one and those before it
        recent, block, size = np.zeros_like(held), held.copy(), 1
        # `block` is the OR of the last `size` cells. Two overlapping blocks cover any reach below twice that size.
        while size <= reach.max():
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
    """Return where `goal` holds now or later, with `held` true up to then. None stands for always true."""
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
