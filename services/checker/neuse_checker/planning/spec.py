"""A formula with everything that depends on it alone, worked out once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from neuse.errors import BadInput
from neuse_checker.language import formula
from neuse_checker.language.formula import And, Formula, Window
from neuse_checker.language.lowering import Program, lower
from neuse_checker.language.parser import read_formula
from neuse_checker.limits import MAX_PROPOSITIONS, MAX_WINDOWS
from neuse_checker.model.confidences import Confidences
from neuse_checker.model.trace import Trace
from neuse_checker.planning.planned_videos import build_planned_videos
from neuse_checker.planning.requirements import Demands, Requirements, alternatives_for
from neuse_checker.planning.satisfiability import Undecided, find_witness, representative_lengths
from neuse_checker.planning.scheduling import Layout, Schedule, schedule_steps

_MAX_ALTERNATIVES = 6
_LENGTHS_TRIED = 8
_CERTAIN = 0.99  # a change is judged from log-odds, and never quite reaches 1


@dataclass(frozen=True, eq=False)
class Spec:
    text: str  # the standard spelling
    formula: Formula  # in normal form
    propositions: tuple[str, ...]  # in order of first mention, which is also the order of their tracks
    windows: tuple[Window, ...]
    program: Program

    def trace(self, scores: Confidences, bar: float | None = None) -> Trace:
        return Trace(scores, self.propositions, self._all_windows, bar)

    @cached_property
    def _all_windows(self) -> tuple[Window, ...]:
        """Requirements from the tableau have windows of their own, between the edges of the formula's."""
        own = (step.window for requirements in self.alternatives for step in requirements.steps if step.window)
        return tuple(dict.fromkeys([*self.windows, *own]))

    @cached_property
    def alternatives(self) -> list[Requirements]:
        """The ways to satisfy the formula: those that were verified or, if there are none, unverified guesses."""
        return list(self.schedules or alternatives_for(self.formula)[:_MAX_ALTERNATIVES])

    @property
    def outline(self) -> tuple[list[Demands], Demands]:
        """What a video made from nothing must show in order, and what it must keep up throughout."""
        for schedule in (self.schedules or {}).values():
            return [step.demands for step in schedule.steps], schedule.throughout
        return [
            step.demands for requirements in self.alternatives[:1] for step in requirements.steps if step.demands
        ], ()

    @cached_property
    def schedules(self) -> dict[Requirements, Schedule] | None:
        """The ways to satisfy the formula from nothing. None if there can be none, and empty if none was found."""
        if found := self._verified_schedules(
            alternatives_for(self.formula), representative_lengths(self.windows)[:_LENGTHS_TRIED]
        ):
            return found
        try:
            # The search is exponential in the number of demands, so unrelated ones are tried apart first.
            parts = _unrelated_parts(self.formula)
            if len(parts) > 1 and not all(find_witness(lower(part), formula.windows(part)) for part in parts):
                return None
            witness = find_witness(self.program, self.windows)
        except Undecided:
            return {}
        return witness and self._verified_schedules([witness[0]], [witness[1]])

    def _verified_schedules(
        self, alternatives: Sequence[Requirements], lengths: Sequence[float]
    ) -> dict[Requirements, Schedule]:
        layouts = [Layout(0, length, length) for length in lengths]
        tries = [
            (requirements, layout, scheduled)
            for requirements in alternatives
            for layout in layouts
            if (scheduled := schedule_steps(requirements, layout))
        ]
        passed: list[int] = []
        for numbers, scores in build_planned_videos(
            None, self.propositions, len(self.windows), [(layout, scheduled.cells) for _, layout, scheduled in tries]
        ):
            passed += numbers[
                Trace(scores, self.propositions, self.windows).probabilities(self.program) >= _CERTAIN
            ].tolist()
        found: dict[Requirements, Schedule] = {}
        for requirements, _, scheduled in (tries[number] for number in sorted(passed)):
            if len(found) < _MAX_ALTERNATIVES:
                found.setdefault(requirements, scheduled)
        return found


def _unrelated_parts(whole: Formula) -> list[Formula]:
    """Group the operands of an AND so that no two groups share a proposition, the smallest group first."""
    groups: list[tuple[set[str], tuple[Formula, ...]]] = []
    for operand in whole.operands if isinstance(whole, And) else ():
        names, members = {mention.text for mention in formula.mentions(operand)}, tuple[Formula, ...]([operand])
        for group in [group for group in groups if group[0] & names]:
            groups.remove(group)
            names, members = names | group[0], group[1] + members
        groups.append((names, members))
    return [And(members) for _, members in sorted(groups, key=lambda group: len(group[0]))]


@lru_cache(maxsize=256)
def read_spec(text: str) -> Spec:
    written = read_formula(text)
    propositions = tuple(dict.fromkeys(mention.text for mention in formula.mentions(written)))
    windows = formula.windows(written)
    for count, limit, noun in (
        (len(propositions), MAX_PROPOSITIONS, "propositions"),
        (len(windows), MAX_WINDOWS, "windows"),
    ):
        if count > limit:
            raise BadInput(f"The formula has {count} {noun}, and the limit is {limit}.")
    normal = formula.normal_form(written)
    return Spec(formula.spell(written), normal, propositions, windows, lower(normal))
