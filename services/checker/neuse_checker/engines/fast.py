"""The same numbers as STORM gives, from numpy alone."""

from __future__ import annotations

from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neuse_checker.language.lowering import Clock, Label, Mark, Op, Program, UnknownOperator
from neuse_checker.model.confidences import Indices
from neuse_checker.model.paper import Frames
from neuse_checker.model.trace import Trace

_Truths = NDArray[np.bool_]


class FastEngine:
    def probability(self, program: Program, trace: Trace) -> float:
        return float(trace.probabilities(program)[0])

    def paper_probability(self, program: Program, frames: Frames) -> float:
        """Frames are independent, so it is enough to carry backwards the chance of each thing the future can be."""
        chances = frames.letter_probabilities()
        count = len(chances)
        clocks = list(zip(*(values.tolist() for values in frames.clocks.values()), strict=True)) or [()] * count
        tables, holds = _tables(program, frames.propositions, tuple(frames.clocks), frozenset(clocks))
        futures: NDArray[Any] = np.zeros(len(holds))
        futures[0] = 1
        for frame in reversed(range(count)):
            futures = np.bincount(tables[clocks[frame]], (futures[:, None] * chances[frame]).ravel(), len(holds))
        return min(float(futures[holds].sum()), 1)


@lru_cache(maxsize=256)
def _tables(
    program: Program, propositions: tuple[str, ...], clocks: tuple[Clock, ...], readings: frozenset[tuple[bool, ...]]
) -> tuple[dict[tuple[bool, ...], Indices], _Truths]:
    """Return, for each reading of the clocks, the future that each letter makes of each future that follows it.

    A future is the truth of the nodes that an earlier frame looks at. Future 0 is the terminal state's. The second
    result says in which futures the whole program holds.
    """
    temporal = (number for number, node in program.nodes.items() if node.op in (Op.UNTIL, Op.RELEASE))
    stepped = (node.operands[0] for node in program.nodes.values() if node.op is Op.NEXT)
    watched = list(dict.fromkeys([program.root, *temporal, *stepped]))
    letters = np.arange(2 ** len(propositions))
    frame: dict[Label, _Truths] = {name: letters >> bit & 1 == 1 for bit, name in enumerate(propositions)}
    frame[Mark.FRAME] = letters >= 0

    terminal = _step(program, dict.fromkeys(program.labels, np.zeros(1, dtype=bool)), None, 1)
    futures = [tuple(bool(terminal[number][0]) for number in watched)]
    numbers = {futures[0]: 0}
    tables: dict[tuple[bool, ...], list[int]] = {reading: [] for reading in readings}
    for future in futures:  # grows as it is read
        for reading, table in tables.items():
            labels = frame | {clock: np.full(len(letters), value) for clock, value in zip(clocks, reading, strict=True)}
            values = _step(program, labels, dict(zip(watched, future, strict=True)), len(letters))
            for earlier in zip(*(values[number].tolist() for number in watched), strict=True):
                if numbers.setdefault(earlier, len(futures)) == len(futures):
                    futures.append(earlier)
                table.append(numbers[earlier])
    return {reading: np.array(table) for reading, table in tables.items()}, np.array([future[0] for future in futures])


def _step(
    program: Program, labels: dict[Label, _Truths], future: dict[int, bool] | None, size: int
) -> dict[int, _Truths]:
    """Evaluate every node in one state, for each letter. With no future, the state repeats for ever."""
    values: dict[int, _Truths] = {}
    for number, (op, numbers, label, positive) in program.nodes.items():
        operands = [values[operand] for operand in numbers]
        if op is Op.CONSTANT or label is not None:
            values[number] = np.full(size, positive) if label is None else labels[label] == positive
        elif op is Op.AND or op is Op.OR:
            values[number] = reduce(np.logical_and if op is Op.AND else np.logical_or, operands)
        elif op not in (Op.NEXT, Op.UNTIL, Op.RELEASE):
            raise UnknownOperator(op)
        elif future is None:
            values[number] = operands[-1]
        elif op is Op.NEXT:
            values[number] = np.full(size, future[numbers[0]])
        elif op is Op.UNTIL:
            values[number] = operands[1] | (operands[0] & future[number])
        else:
            values[number] = operands[1] & (operands[0] | future[number])
    return values
