"""The ways to satisfy a formula, each as steps to show in order and invariants to keep up meanwhile.

Requirements are guessed from the formula's shape, so whatever is planned from them is checked against the formula.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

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
    is_moment,
    walk,
)
from neuse_checker.language.lowering import Transition, transitions_of

Demands = tuple[Proposition, ...]

_BEAM = 24  # alternatives followed at a time
_BUDGET = 20_000  # parts of the formula visited


class RequiredStep(NamedTuple):
    demands: Demands
    after: tuple[int, ...] = ()  # earlier steps that it must follow
    window: Window | None = None
    pinned: bool = False  # it comes at the very start of its window, or of the video
    lasting: bool = False  # it fills its window
    transition: Transition | None = None  # the change that leads up to it


class Invariant(NamedTuple):
    """Demands kept up from one step to another. None is the video's start, or its end."""

    demands: Demands
    since: int | None
    until: int | None = None


@dataclass(frozen=True)
class Requirements:
    steps: tuple[RequiredStep, ...]
    invariants: tuple[Invariant, ...] = ()

    @property
    def can_be_violated(self) -> bool:
        return bool(self.invariants) or any(step.lasting for step in self.steps)


def merge(*groups: Iterable[Proposition]) -> Demands:
    return tuple(dict.fromkeys(demand for group in groups for demand in group))


def conflicts(demands: Demands) -> bool:
    """Whether distinct demands ask for something and for its absence."""
    return len({demand.text for demand in demands}) < len(demands)


def alternatives_for(formula: Formula) -> list[Requirements]:
    """Return the alternative requirements of a formula in normal form."""
    start = _Draft(Requirements((RequiredStep((), pinned=True),)), ())
    drafts = _Builder().extend(start, formula, 0)
    return list(dict.fromkeys(_without_empty_steps(draft.requirements) for draft in drafts))


class _Draft(NamedTuple):
    requirements: Requirements
    last: tuple[int, ...]  # the steps with which the part just added is carried out

    def with_step(self, step: RequiredStep) -> tuple[_Draft, int]:
        number = len(self.requirements.steps)
        return _Draft(replace(self.requirements, steps=(*self.requirements.steps, step)), (number,)), number

    def with_invariant(self, invariant: Invariant) -> _Draft:
        return self._replace(
            requirements=replace(self.requirements, invariants=(*self.requirements.invariants, invariant))
        )

    def with_demands(self, now: int, demands: Demands) -> list[_Draft]:
        steps = list(self.requirements.steps)
        steps[now] = steps[now]._replace(demands=merge(steps[now].demands, demands))
        return [] if conflicts(steps[now].demands) else [_Draft(replace(self.requirements, steps=tuple(steps)), (now,))]


class _Builder:
    def __init__(self) -> None:
        self.budget = _BUDGET

    @property
    def beam(self) -> int:
        """Nested alternatives multiply, so once half of the budget is spent only the first is followed."""
        return _BEAM if self.budget > _BUDGET // 2 else 1

    def extend(self, draft: _Draft, formula: Formula, now: int) -> list[_Draft]:
        """Return the ways to make `formula` hold at the step `now`."""
        self.budget -= 1
        if self.budget < 0:
            return []
        drafts: list[_Draft] = []
        match formula:
            case Proposition():
                return draft.with_demands(now, (formula,))
            case Or(operands):
                for operand in operands:
                    drafts += self.extend(draft, operand, now)
            case And(operands):
                drafts = [draft._replace(last=())]
                for operand in sorted(operands, key=lambda operand: _priority(operand, operands)):
                    drafts = [
                        after._replace(last=tuple(dict.fromkeys(before.last + after.last)))
                        for before in drafts
                        for after in self.extend(before, operand, now)
                    ][: self.beam]
            case Eventually() | Next():
                draft, step = draft.with_step(
                    RequiredStep((), (now,), formula.window if isinstance(formula, Eventually) else None)
                )
                return self.extend(draft, formula.operand, step)
            case Then(parts, window, at_once):
                drafts = self.extend(draft, parts[0], now) if at_once and not window else [draft._replace(last=(now,))]
                for part, transition in list(zip(parts, transitions_of(parts), strict=True))[at_once and not window :]:
                    opened = [
                        before.with_step(RequiredStep((), before.last, window, transition=transition))
                        for before in drafts
                    ]
                    drafts = [after for before, step in opened for after in self.extend(before, part, step)]
                    drafts = drafts[: self.beam]
            case Until(left, right):
                return self.extend_until(draft, left, right, now) or self.extend(draft, right, now)
            case Always(And(operands), None):
                return self.extend(draft, And(tuple(Always(operand) for operand in operands)), now)
            case Always(Or(operands), None):
                return self.extend(draft, Or(tuple(Always(operand) for operand in operands)), now)
            case Always(Eventually(operand, None), None):
                return self.extend(draft, Eventually(Always(operand)), now)
            case Always(operand, None):
                for demands in _steady(operand):
                    begun_all = draft.with_demands(now, demands if now else ())
                    drafts += [begun.with_invariant(Invariant(demands, now)) for begun in begun_all]
            case Always(operand, window):
                drafts = [
                    draft.with_step(RequiredStep(demands, (now,), window, lasting=True))[0]
                    for demands in _steady(operand)
                ]
            case Not():
                drafts = [
                    draft.with_invariant(Invariant(demands, now))._replace(last=(now,)) for demands in _steady(formula)
                ]
        return drafts[: self.beam]

    def extend_until(self, draft: _Draft, left: Formula, right: Formula, now: int) -> list[_Draft]:
        drafts: list[_Draft] = []
        goals = _steady(right) if is_moment(right) and not now else []
        planned = [
            number for number, step in enumerate(draft.requirements.steps) if step.demands in goals and not step.lasting
        ]
        for demands in _steady(left)[: self.beam]:
            for begun in draft.with_demands(now, demands):
                if planned and planned[0]:
                    drafts.append(
                        begun.with_invariant(Invariant(demands, now, planned[0]))._replace(last=(planned[0],))
                    )
                else:
                    opened, step = begun.with_step(RequiredStep((), (now,)))
                    drafts += self.extend(opened.with_invariant(Invariant(demands, now, step)), right, step)
        return drafts[: self.beam]


def _priority(operand: Formula, operands: tuple[Formula, ...]) -> int:
    """Sort an UNTIL before the other operands of its AND, or after them if one of them contains its goal."""
    if not isinstance(operand, Until):
        return 1
    others = (part for other in operands if not isinstance(other, Until) for part in walk(other))
    return 2 if operand.right in others else 0


def _steady(formula: Formula, negated: bool = False) -> list[Demands]:
    """Return the sets of demands that make a formula true, or false, if they hold at every moment."""
    match formula:
        case Proposition():
            return [(replace(formula, absent=formula.absent != negated),)]
        case Not(operand):
            return _steady(operand, not negated)
        case Until(_, right):
            return _steady(right, negated)
    options = [_steady(part, negated) for part in children(formula)]
    if isinstance(formula, Or) != negated:
        return [demands for option in options for demands in option][:_BEAM]
    ways: list[Demands] = [()]
    for option in options:
        merged = (merge(way, demands) for way in ways for demands in option)
        ways = list(islice((demands for demands in merged if not conflicts(demands)), _BEAM))
    return ways


def _without_empty_steps(requirements: Requirements) -> Requirements:
    steps: list[RequiredStep] = []
    stand_ins: list[tuple[int, ...]] = []
    transitions: list[Transition | None] = []  # those of dropped steps, which pass to the steps that follow them
    bounds = {step for invariant in requirements.invariants for step in (invariant.since, invariant.until)} - {0}
    for number, step in enumerate(requirements.steps):
        after = tuple(dict.fromkeys(kept for earlier in step.after for kept in stand_ins[earlier]))
        transition = next(filter(None, [step.transition, *(transitions[earlier] for earlier in step.after)]), None)
        is_kept = bool(step.demands or step.window or number in bounds)
        transitions.append(None if is_kept else transition)
        if is_kept:
            stand_ins.append((len(steps),))
            steps.append(step._replace(after=after, transition=transition))
        else:
            stand_ins.append(after)
    invariants = (
        Invariant(demands, stand_ins[since][0] if since else None, stand_ins[until][0] if until else None)
        for demands, since, until in requirements.invariants
    )
    return Requirements(tuple(steps), tuple(invariants))
