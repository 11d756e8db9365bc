"""Formulas as trees, their standard spelling, and the normal form that the rest of the checker reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple


class Edge(NamedTuple):
    """The time `share * length + seconds`, so `end-1s` is Edge(1, -1)."""

    share: float
    seconds: float

    def at(self, length: float) -> float:
        return self.share * length + self.seconds


class Window(NamedTuple):
    start: Edge
    end: Edge


@dataclass(frozen=True)
class Proposition:
    text: str
    absent: bool = False  # only in the normal form


@dataclass(frozen=True)
class Not:
    operand: Formula


@dataclass(frozen=True)
class And:
    operands: tuple[Formula, ...]


@dataclass(frozen=True)
class Or:
    operands: tuple[Formula, ...]


@dataclass(frozen=True)
class Implies:
    left: Formula
    right: Formula


@dataclass(frozen=True)
class Always:
    operand: Formula
    window: Window | None = None


@dataclass(frozen=True)
class Eventually:
    operand: Formula
    window: Window | None = None


@dataclass(frozen=True)
class Next:
    operand: Formula


@dataclass(frozen=True)
class Until:
    left: Formula
    right: Formula


@dataclass(frozen=True)
class Then:
    operands: tuple[Formula, ...]
    # Only in the normal form:
    window: Window | None = None  # every step falls in it
    at_once: bool = False  # the first step holds now, not merely at some time


Formula = Proposition | Not | And | Or | Implies | Always | Eventually | Next | Until | Then


def children(formula: Formula) -> tuple[Formula, ...]:
    match formula:
        case Proposition():
            return ()
        case And() | Or() | Then():
            return formula.operands
        case Implies() | Until():
            return formula.left, formula.right
    return (formula.operand,)


def walk(formula: Formula) -> Iterator[Formula]:
    """Yield every part, in the order in which it is written."""
    pending = [formula]
    while pending:
        yield (part := pending.pop())
        pending += reversed(children(part))


def mentions(formula: Formula) -> list[Proposition]:
    """Return every occurrence of a proposition, in the order written."""
    return [part for part in walk(formula) if isinstance(part, Proposition)]


def windows(formula: Formula) -> tuple[Window, ...]:
    timed = (part for part in walk(formula) if isinstance(part, Always | Eventually | Then))
    return tuple(dict.fromkeys(part.window for part in timed if part.window))


def is_moment(formula: Formula) -> bool:
    """Whether a formula in normal form has no temporal operator, so that a single frame decides it."""
    return all(isinstance(part, Proposition | And | Or) for part in walk(formula))


def wants_presence(formula: Formula) -> bool:
    """Whether a formula in normal form needs some proposition to be true, and not only others to be false."""
    if isinstance(formula, Proposition):
        return not formula.absent
    return not isinstance(formula, Not) and any(map(wants_presence, children(formula)))


def denial(condition: Formula) -> Formula:
    """Return the negation of a formula with no temporal operator, in normal form."""
    if isinstance(condition, Proposition):
        return replace(condition, absent=not condition.absent)
    return (Or if isinstance(condition, And) else And)(tuple(map(denial, children(condition))))


def opening(step: Formula) -> Formula | None:
    """Return the condition on one frame with which a step in normal form begins, if there is one."""
    if is_moment(step):
        return step
    return None if isinstance(step, And | Or | Not) else opening(children(step)[0])


def closing(step: Formula) -> Formula | None:
    """Return the condition on one frame with which a step in normal form ends, if there is one."""
    if is_moment(step):
        return step
    return None if isinstance(step, And | Or | Not) else closing(children(step)[-1])


def normal_form(formula: Formula, negated: bool = False) -> Formula:
    """Remove IMPLIES, flatten, and push NOT inwards until it meets a proposition, an UNTIL or a THEN."""
    match formula:
        case Proposition(text):
            return Proposition(text, negated)
        case Not(operand):
            return normal_form(operand, not negated)
        case Implies(left, right):
            return normal_form(Or((Not(left), right)), negated)
        case And(operands) | Or(operands):
            kind = And if isinstance(formula, And) != negated else Or
            parts = [normal_form(operand, negated) for operand in operands]
            return kind(tuple(leaf for part in parts for leaf in (children(part) if type(part) is kind else [part])))
        case Next(operand):
            return Next(normal_form(operand, negated))
        case Eventually(Then() as chain, window):
            result: Formula = Then(_steps(chain), window)
        case Always(operand, window) | Eventually(operand, window):
            return (Always if isinstance(formula, Always) != negated else Eventually)(
                normal_form(operand, negated), window
            )
        case Until(left, right):
            goal = normal_form(right)
            # THEN normally means "at some later time". As the goal of UNTIL it must start at once, or it would hold
            # from the first frame and the left side would never be tested.
            result = Until(normal_form(left), replace(goal, at_once=True) if isinstance(goal, Then) else goal)
        case Then():
            result = Then(_steps(formula))
    return Not(result) if negated else result


def _steps(chain: Then) -> tuple[Formula, ...]:
    steps: list[Formula] = []
    for part in map(normal_form, chain.operands):
        steps += part.operands if isinstance(part, Then) and not part.window else [part]
    return tuple(steps)


def spell(formula: Formula) -> str:
    """Write a formula so that it reads back the same, and so that nobody needs to know what binds tighter."""
    word = type(formula).__name__.upper()
    if isinstance(formula, Proposition):
        escaped = formula.text.replace("\\", "\\\\").replace('"', '\\"')
        return f'{"NOT " * formula.absent}"{escaped}"'
    parts = [f"({spell(part)})" if len(children(part)) > 1 else spell(part) for part in children(formula)]
    if len(parts) > 1:
        return f" {word} ".join(parts)
    if isinstance(formula, Always | Eventually) and formula.window:
        word += f"[{','.join(map(_spell_edge, formula.window))}]"
    return f"{word} {parts[0]}"


def _spell_edge(edge: Edge) -> str:
    if edge.share == 1:
        return f"end-{_digits(-edge.seconds)}s" if edge.seconds else "end"
    return f"{_digits(edge.share * 100)}%" if edge.share else f"{_digits(edge.seconds)}s"


def _digits(number: float) -> str:
    return format(Decimal(f"{number:.12g}"), "f")
