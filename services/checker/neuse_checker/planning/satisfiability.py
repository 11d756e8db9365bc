"""Searches for any video at all that satisfies a program, by unfolding it one state at a time (a tableau).

The question is hard in general, so the search has a budget. It says "impossible" only when it has tried everything.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise

import numpy as np

from neuse_checker.language.formula import Edge, Proposition, Window
from neuse_checker.language.lowering import Clock, Gap, Label, Op, Position, Program, Transition, UnknownOperator
from neuse_checker.model.confidences import Confidences
from neuse_checker.model.trace import clock_values
from neuse_checker.planning.requirements import Demands, Invariant, RequiredStep, Requirements
from neuse_common.timeline import INSTANT_SECONDS

_BUDGET = 100_000  # nodes unfolded
_START, _END = Edge(0, 0), Edge(1, 0)

_Owed = frozenset[int]  # the nodes that must hold from the next state on
_Path = tuple[tuple[int, Demands], ...]  # for each state, its zone and what it shows


class Undecided(Exception):
    """The search ran out of budget, or cannot tell."""


def representative_lengths(windows: Sequence[Window]) -> list[float]:
    """Return a video length for each order in which the windows' edges can fall, usual lengths first."""
    edges = dict.fromkeys([_START, _END, *(edge for window in windows for edge in window)])
    pairs = (pair for pair in combinations(edges, 2) if pair[0].share != pair[1].share)
    meetings = sorted({time for a, b in pairs if (time := (b.seconds - a.seconds) / (a.share - b.share)) > 0})
    between = [(low + high) / 2 for low, high in pairwise([0, *meetings])]
    return [max(meetings, default=0) + 8, *reversed(between), *meetings]


def find_witness(program: Program, windows: Sequence[Window]) -> tuple[Requirements, float] | None:
    """Return requirements and a length that satisfy the program, or None if there are none. Raises Undecided."""
    search = _Search(program)
    for length in representative_lengths(windows):
        if requirements := search.at_length(windows, length):
            return requirements, length
    if any(isinstance(label, Transition) and not positive for label, positive in program.literals):
        raise Undecided  # a video in which nothing changes may do, and the search does not look for those
    return None


class _Search:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.budget = _BUDGET

    def spend(self, amount: int) -> None:
        self.budget -= amount
        if self.budget < 0:
            raise Undecided

    def at_length(self, windows: Sequence[Window], length: float) -> Requirements | None:
        """Zones are the times between window edges. Each has a first state, and any number of later ones."""
        self.spend(50 * len(windows))
        blank = Confidences(np.zeros((1, 1)), np.array([length]), np.zeros((0, 1, 1)))
        spans = {window: blank.span(window) for window in windows}
        edges = {0.0: _START, length: _END}
        for window, span in spans.items():
            edges = {round(float(time[0]), 9): edge for time, edge in zip(span, window, strict=True)} | edges
        bounds = [*sorted(time for time in edges if time < length - INSTANT_SECONDS), length]
        times = np.array([time for low, high in pairwise(bounds) for time in (low, (low + high) / 2)])
        clocks = {
            label: clock_values(label.phase, times, *spans[label.window])
            for label in self.program.labels
            if isinstance(label, Clock)
        }
        path = self.search([{label: bool(values[at]) for label, values in clocks.items()} for at in range(len(times))])
        return (
            _requirements(path, [Window(edges[low], edges[high]) for low, high in pairwise(bounds)]) if path else None
        )

    def search(self, places: Sequence[Mapping[Label, bool]]) -> _Path | None:
        start = (0, frozenset({self.program.root}))
        queue: deque[tuple[int, _Owed, _Path]] = deque([(*start, ())])
        seen = {start}
        while queue:
            place, owed, path = queue.popleft()
            zone = place // 2
            if place >= len(places) - 2:
                for demands, _ in self.unfold(owed, {**places[place], Position.CHANGE: True}, is_last=True):
                    return (*path, (zone, demands))
            for demands, later in self.unfold(owed, places[place], is_last=False):
                for following in (2 * zone + 1, 2 * zone + 2):
                    if following < len(places) and (following, later) not in seen:
                        seen.add((following, later))
                        queue.append((following, later, (*path, (zone, demands))))
        return None

    def unfold(self, owed: _Owed, known: Mapping[Label, bool], is_last: bool) -> Iterator[tuple[Demands, _Owed]]:
        """Yield each way to meet what is owed: what to show now, and what is then owed."""
        branches: list[tuple[frozenset[int], _Owed, _Owed]] = [(owed, frozenset(), frozenset())]
        while branches:
            pending, done, later = branches.pop()
            self.spend(1)
            if not (pending := pending - done):
                nodes = (self.program.nodes[number] for number in sorted(done))
                yield tuple(Proposition(n.label, not n.positive) for n in nodes if isinstance(n.label, str)), later
                continue
            number = min(pending, key=self.urgency)
            if number ^ 1 not in done:  # its negation
                for now, then in reversed(self.choices(number, known, is_last)):
                    branches.append((pending.union(now), done | {number}, later.union(then)))

    def urgency(self, number: int) -> tuple[bool, int]:
        """Sort nodes with no choice first, so that contradictions are found before the search branches."""
        node = self.program.nodes[number]
        return node.op in (Op.OR, Op.UNTIL), number

    def choices(
        self, number: int, known: Mapping[Label, bool], is_last: bool
    ) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        op, operands, label, positive = self.program.nodes[number]
        if op is Op.CONSTANT:
            return [((), ())] if positive else []
        if isinstance(label, Transition):  # taken to be there, and checked on the video that is found
            return [((), ())] if positive else []
        if label is not None:  # a video that needs the forgiven gap does not count as satisfying the formula
            value = False if isinstance(label, Gap) else known.get(label, positive)
            return [((), ())] if value == positive else []
        if op is Op.AND:
            return [(operands, ())]
        if op is Op.OR:
            return [((operand,), ()) for operand in operands]
        if op not in (Op.NEXT, Op.UNTIL, Op.RELEASE):
            raise UnknownOperator(op)
        if is_last:
            return [(operands[-1:], ())]
        if op is Op.NEXT:
            return [((), operands)]
        if op is Op.UNTIL:
            return [(operands[1:], ()), (operands[:1], (number,))]
        return [(operands, ()), (operands[1:], (number,))]


def _requirements(path: _Path, zones: Sequence[Window]) -> Requirements:
    steps, invariants = [], []
    for number, (zone, demands) in enumerate(path):
        opens_zone = number == 0 or path[number - 1][0] != zone
        window = zones[zone] if len(zones) > 1 else None
        steps.append(RequiredStep(demands, (number - 1,) if number else (), window, pinned=opens_zone))
        invariants.append(Invariant(demands, number or None, number + 1 if number + 1 < len(path) else None))
    return Requirements(tuple(steps), tuple(invariants))
