"""The `fast` engine: the same probabilities as STORM's, computed with numpy alone."""

from __future__ import annotations

from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuse_checker.language.lowering import Clock, Label, Op, Position, Program, UnknownOperator
from neuse_checker.model.confidences import Indices
from neuse_checker.model.paper import Frames
from neuse_checker.model.trace import Trace

_Truths = NDArray[np.bool_]


class FastEngine:
    def probability(self, program: Program, trace: Trace) -> float:
        return float(trace.probabilities(program)[0])

    def paper_probability(self, program: Program, frames: Frames) -> float:
        """Compute the probability by dynamic programming, from the last frame to the first.

        Frames are independent, so each step needs only the distribution over the suffix classes that `_tables` defines.
        """
        chances = frames.letter_probabilities()
        count = len(chances)
        clocks = list(zip(*(values.tolist() for values in frames.clocks.values()), strict=True)) or [()] * count
        tables, holds = _tables(program, frames.propositions, tuple(frames.clocks), frozenset(clocks))
        suffixes: NDArray[Any] = np.zeros(len(holds))
        suffixes[0] = 1
        for frame in reversed(range(count)):
            suffixes = np.bincount(tables[clocks[frame]], (suffixes[:, None] * chances[frame]).ravel(), len(holds))
        return min(float(suffixes[holds].sum()), 1)


@lru_cache(maxsize=256)
def _tables(
    program: Program, propositions: tuple[str, ...], clocks: tuple[Clock, ...], readings: frozenset[tuple[bool, ...]]
) -> tuple[dict[tuple[bool, ...], Indices], _Truths]:
    """Build a deterministic automaton that reads a video backwards. Return its transitions and its accepting states.

    A letter is one frame's truth values, as a bit mask over the propositions. A state is a suffix class: the truth
    values, on the rest of the video, of the nodes that an earlier frame depends on. Class 0 is the suffix that holds
    only the terminal state.

    There is one table for each combination of clock values in `readings`. Its entry `suffix * len(letters) + letter` is
    the class that results from putting that frame before that suffix.
    """
    temporal = (number for number, node in program.nodes.items() if node.op in (Op.UNTIL, Op.RELEASE))
    stepped = (node.operands[0] for node in program.nodes.values() if node.op is Op.NEXT)
    watched = list(dict.fromkeys([program.root, *temporal, *stepped]))
    letters = np.arange(2 ** len(propositions))
    frame: dict[Label, _Truths] = {name: letters >> bit & 1 == 1 for bit, name in enumerate(propositions)}
    frame[Position.FRAME] = letters >= 0

    terminal = _step(program, dict.fromkeys(program.labels, np.zeros(1, dtype=bool)), None, 1)
    suffixes = [tuple(bool(terminal[number][0]) for number in watched)]
    numbers = {suffixes[0]: 0}
    tables: dict[tuple[bool, ...], list[int]] = {reading: [] for reading in readings}
    for suffix in suffixes:  # a breadth-first search: the loop appends the classes that it finds
        for reading, table in tables.items():
            labels = frame | {clock: np.full(len(letters), value) for clock, value in zip(clocks, reading, strict=True)}
            values = _step(program, labels, dict(zip(watched, suffix, strict=True)), len(letters))
            for earlier in zip(*(values[number].tolist() for number in watched), strict=True):
                if numbers.setdefault(earlier, len(suffixes)) == len(suffixes):
                    suffixes.append(earlier)
                table.append(numbers[earlier])
    return {reading: np.array(table) for reading, table in tables.items()}, np.array([suffix[0] for suffix in suffixes])


def _step(
    program: Program, labels: dict[Label, _Truths], suffix: dict[int, bool] | None, size: int
) -> dict[int, _Truths]:
    """Evaluate every node in one state, for each letter.

    `suffix` holds the nodes' values in the next state. None means that this state repeats for ever.
    """
    values: dict[int, _Truths] = {}
    for number, (op, numbers, label, positive) in program.nodes.items():
        operands = [values[operand] for operand in numbers]
        if op is Op.CONSTANT or label is not None:
            values[number] = np.full(size, positive) if label is None else labels[label] == positive
        elif op is Op.AND or op is Op.OR:
            values[number] = reduce(np.logical_and if op is Op.AND else np.logical_or, operands)
        elif op not in (Op.NEXT, Op.UNTIL, Op.RELEASE):
            raise UnknownOperator(op)
        elif suffix is None:
            values[number] = operands[-1]
        elif op is Op.NEXT:
            values[number] = np.full(size, suffix[numbers[0]])
        elif op is Op.UNTIL:
            values[number] = operands[1] | (operands[0] & suffix[number])
        else:
            values[number] = operands[1] & (operands[0] | suffix[number])
    return values
