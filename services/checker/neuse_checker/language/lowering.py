"""Compiles a formula to a Program: plain temporal logic over labelled states, which is all that an engine reads.

THEN, time windows and the tolerance of UNTIL are rewritten with extra labels. Every path ends in a state that repeats
for ever. In the default model that is the video's last stretch, and repeating a state changes no result. In the paper's
model it is a terminal state after the last frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from neuse.errors import BadInput
from neuse_checker.language.formula import (
    Always,
    And,
    Eventually,
    Formula,
    Next,
    Not,
    Or,
    Proposition,
    Then,
    Until,
    Window,
    children,
    closing,
    is_moment,
    mentions,
    opening,
    wants_presence,
)
from neuse_checker.limits import MAX_DEPTH, MAX_OPERATORS


class Phase(Enum):
    INSIDE = auto()
    NOT_BEGUN = auto()  # up to and including the window's first moment
    OVER = auto()
    FITS = auto()  # the video reaches the window; the same at all times


class Clock(NamedTuple):
    """A label that says where a state lies with respect to a window."""

    phase: Phase
    window: Window


@dataclass(frozen=True)
class Gap:
    """A label for the short while after a condition has stopped holding."""

    condition: Formula


@dataclass(frozen=True)
class Transition:
    """A label that holds while the change from `earlier` to `later` is yet to come. See `model/order.py`."""

    earlier: Formula
    later: Formula
    recurs: bool  # another step of the chain is about one of the same propositions


def transitions_of(steps: Sequence[Formula]) -> list[Transition | None]:
    """Return, for each step of a THEN chain, the change that must lead into it.

    It is None for the first step, and where either step does not meet the other with a condition on one frame.
    """
    named = [{mention.text for mention in mentions(step)} for step in steps]
    transitions: list[Transition | None] = [None]
    for number, (step, following) in enumerate(pairwise(steps)):
        earlier, later = closing(step), opening(following)
        pair, others = named[number] | named[number + 1], named[:number] + named[number + 2 :]
        transitions.append(
            Transition(earlier, later, any(pair & other for other in others)) if earlier and later else None
        )
    return transitions


class Position(Enum):
    CHANGE = auto()  # the next state differs in some proposition, or there is none
    FRAME = auto()  # any state but the paper's terminal one


Label = str | Clock | Gap | Transition | Position  # a str is a proposition


class Op(Enum):
    CONSTANT = auto()
    LABEL = auto()
    AND = auto()
    OR = auto()
    NEXT = auto()
    UNTIL = auto()
    RELEASE = auto()  # NOT (NOT left UNTIL NOT right)


class UnknownOperator(Exception):
    """A program holds an operator or a label that the code reading it does not implement."""


class Node(NamedTuple):
    op: Op
    operands: tuple[int, ...] = ()
    label: Label | None = None
    positive: bool = True


TRUE, FALSE = 0, 1
_DUALS = {Op.AND: Op.OR, Op.OR: Op.AND, Op.NEXT: Op.NEXT, Op.UNTIL: Op.RELEASE}


@dataclass(frozen=True, eq=False)
class Program:
    """Numbered nodes, each after its operands. The last is the whole formula."""

    nodes: dict[int, Node]

    @property
    def root(self) -> int:
        return next(reversed(self.nodes))

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        return tuple(dict.fromkeys(node.label for node in self.nodes.values() if node.label is not None))

    @cached_property
    def literals(self) -> tuple[tuple[Label, bool], ...]:
        """Each label with its sign. In the default model a doubtful label may hold with both signs, or with neither."""
        return tuple((node.label, node.positive) for node in self.nodes.values() if node.label is not None)

    @cached_property
    def last_use(self) -> dict[int, int]:
        return {operand: number for number, node in self.nodes.items() for operand in node.operands}


def lower(formula: Formula, *, paper: bool = False, as_step: bool = False) -> Program:
    """Compile a formula in normal form.

    With `as_step` it is read as a step of a THEN chain: the left side of an UNTIL must hold at once, and the window of
    an ALWAYS must not have begun.
    """
    lowering = _Lowering(paper)
    needed = {lowering.lower(formula, TRUE, as_step)}
    for number in reversed(range(len(lowering.nodes))):
        if number in needed:
            needed.update(lowering.nodes[number].operands)
    return Program({number: lowering.nodes[number] for number in sorted(needed)})


class _Lowering:
    """Builds the nodes of one program. Each is stored next to its negation, so `number ^ 1` negates a node."""

    def __init__(self, paper: bool) -> None:
        self.paper = paper
        self.nodes = [Node(Op.CONSTANT), Node(Op.CONSTANT, positive=False)]
        self.sizes = [0, 0]  # operators, when written out as text
        self.depths = [0, 0]
        self.numbers: dict[Node, int] = {}

    def add(self, op: Op, *operands: int, label: Label | None = None) -> int:
        node = Node(op, operands, label)
        if node not in self.numbers:
            size = sum(self.sizes[operand] for operand in operands) + (max(len(operands) - 1, 1) if operands else 0)
            if size > MAX_OPERATORS:
                raise BadInput(f"The formula comes to more than {MAX_OPERATORS:,} operators, which is the limit.")
            depth = max((self.depths[operand] + 1 for operand in operands), default=0)
            if depth > MAX_DEPTH:
                raise BadInput(f"The formula has too many steps in a row: the limit is about {MAX_DEPTH // 4}.")
            dual = Node(_DUALS[op], tuple(n ^ 1 for n in operands)) if operands else node._replace(positive=False)
            self.numbers |= {node: len(self.nodes), dual: len(self.nodes) + 1}
            self.nodes += [node, dual]
            self.sizes += [size, size]
            self.depths += [depth, depth]
        return self.numbers[node]

    def label(self, label: Label) -> int:
        return self.add(Op.LABEL, label=label)

    def clock(self, phase: Phase, window: Window | None) -> int:
        return self.label(Clock(phase, window)) if window else TRUE

    def all_of(self, *operands: int) -> int:
        rest = [operand for operand in dict.fromkeys(operands) if operand != TRUE] or [TRUE]
        return self.add(Op.AND, *rest) if len(rest) > 1 else rest[0]

    def any_of(self, *operands: int) -> int:
        return self.all_of(*(operand ^ 1 for operand in operands)) ^ 1

    def in_frame(self, operand: int) -> int:
        return self.all_of(self.label(Position.FRAME), operand) if self.paper else operand

    def until(self, left: int, right: int) -> int:
        return self.add(Op.UNTIL, left, self.in_frame(right))

    def eventually(self, operand: int, window: Window | None = None) -> int:
        return self.until(TRUE, self.all_of(self.clock(Phase.INSIDE, window), operand))

    def next(self, operand: int) -> int:
        if self.paper:  # the last frame is its own successor, as the last scene is in the default model
            goes_on = self.add(Op.NEXT, self.label(Position.FRAME))
            return self.any_of(self.add(Op.NEXT, self.in_frame(operand)), self.all_of(goes_on ^ 1, operand))
        change = self.label(Position.CHANGE)
        return self.until(change ^ 1, self.all_of(change, self.add(Op.NEXT, operand)))

    def lower(self, formula: Formula, rest: int, as_step: bool) -> int:
        """Return the node for "`formula` holds, and the node `rest` holds at the moment when it is complete"."""
        match formula:
            case Proposition(text, absent):
                return self.all_of(self.label(text) ^ absent, rest)
            case Not(operand):
                return self.all_of(self.lower(operand, TRUE, False) ^ 1, rest)
            case And(operands) | Or(operands):
                return self.junction(operands, isinstance(formula, And), rest, as_step)
            case Next(operand):
                return self.next(self.lower(operand, rest, as_step))
            case Eventually(operand, window):
                return self.eventually(self.lower(operand, rest, as_step), window)
            case Always():
                return self.always(formula, rest, as_step)
            case Until(left, right):
                held, goal = self.lower(left, TRUE, False), self.lower(right, rest, as_step)
                if not self.paper and is_moment(left) and wants_presence(left):
                    goal = self.until(self.label(Gap(left)), goal)
                return self.all_of(held if as_step else TRUE, self.until(held, goal))
            case Then():
                return self.then(formula, rest)
        raise ValueError("The formula is not in normal form.")

    def then(self, chain: Then, rest: int) -> int:
        held = self.lower(chain.operands[-1], rest, True)
        for step, transition in reversed(list(zip(chain.operands, transitions_of(chain.operands)[1:], strict=False))):
            rest = self.eventually(held, chain.window)
            if self.paper:
                held = self.lower(step, self.add(Op.NEXT, rest), True)
            elif transition is None:
                held = self.lower(step, rest, True)
            elif ends_with_window(step):
                held = self.all_of(self.lower(step, rest, True), self.eventually(self.label(transition)))
            else:
                held = self.lower(step, self.eventually(self.all_of(self.label(transition), rest)), True)
        first = self.all_of(self.clock(Phase.INSIDE, chain.window), held)
        return first if chain.at_once else self.eventually(first)

    def junction(self, operands: tuple[Formula, ...], is_and: bool, rest: int, as_step: bool) -> int:
        """Lower AND or OR. For AND, `rest` must follow each operand that takes time."""
        takes_time = list(map(_takes_time, operands))
        combine = self.all_of if is_and else self.any_of
        if not any(takes_time):
            return self.all_of(combine(*[self.lower(operand, TRUE, as_step) for operand in operands]), rest)
        rests = [rest if slow or not is_and else TRUE for slow in takes_time]
        return combine(*[self.lower(operand, own, as_step) for operand, own in zip(operands, rests, strict=True)])

    def always(self, formula: Always, rest: int, as_step: bool) -> int:
        window = formula.window
        holds = self.eventually(self.lower(formula.operand, TRUE, False) ^ 1, window) ^ 1
        if window is None:
            return self.all_of(holds, rest)
        return self.all_of(
            self.clock(Phase.FITS, window) if wants_presence(formula.operand) else TRUE,
            # Otherwise a step could satisfy ALWAYS vacuously, by starting after its window.
            self.clock(Phase.NOT_BEGUN, window) if as_step else TRUE,
            holds,
            rest if rest == TRUE else self.eventually(self.all_of(self.clock(Phase.OVER, window), rest)),
        )


def ends_with_window(step: Formula) -> bool:
    """Whether a step ends only when its time window does. The next step may then have begun already."""
    if isinstance(step, Always):
        return bool(step.window)
    return isinstance(step, Eventually | Next | Until | Then) and ends_with_window(children(step)[-1])


def _takes_time(formula: Formula) -> bool:
    """Whether a step can end later than it begins."""
    if isinstance(formula, And | Or):
        return any(map(_takes_time, children(formula)))
    return bool(formula.window) if isinstance(formula, Always) else not isinstance(formula, Proposition | Not)
