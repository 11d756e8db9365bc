"""A formula with everything that depends on it alone, worked out once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from neuse.errors import BadInput
from neuse_checker import formula
from neuse_checker.footage import Footage
from neuse_checker.formula import And, Formula, Window
from neuse_checker.limits import MAX_PROPOSITIONS, MAX_WINDOWS
from neuse_checker.logic import Program, lower
from neuse_checker.parser import read_formula
from neuse_checker.rehearsal import rehearse
from neuse_checker.satisfiability import Undecided, find_witness, telling_lengths
from neuse_checker.script import Demands, Script, scripts_for
from neuse_checker.staging import Layout, Staging, stage
from neuse_checker.trace import Trace

_MAX_SCRIPTS = 6
_LENGTHS_TRIED = 8


@dataclass(frozen=True, eq=False)
class Spec:
    text: str  # the standard spelling
    formula: Formula  # in normal form
    propositions: tuple[str, ...]  # in order of first mention, which is also the order of their tracks
    windows: tuple[Window, ...]
    program: Program

    def trace(self, footage: Footage, bar: float | None = None) -> Trace:
        return Trace(footage, self.propositions, self._all_windows, bar)

    @cached_property
    def _all_windows(self) -> tuple[Window, ...]:
        """A script that comes from the tableau has windows of its own, between the edges of the formula's."""
        own = (beat.window for script in self.scripts for beat in script.beats if beat.window)
        return tuple(dict.fromkeys([*self.windows, *own]))

    @cached_property
    def scripts(self) -> list[Script]:
        """Those that are known to work from nothing or, failing that, guesses that kept footage may make good."""
        return list(self.stagings or scripts_for(self.formula)[:_MAX_SCRIPTS])

    @property
    def outline(self) -> tuple[list[Demands], Demands]:
        """What a video made from nothing must show in order, and what it must keep up throughout."""
        for staging in (self.stagings or {}).values():
            return [step.demands for step in staging.steps], staging.throughout
        return [beat.demands for script in self.scripts[:1] for beat in script.beats if beat.demands], ()

    @cached_property
    def stagings(self) -> dict[Script, Staging] | None:
        """The ways to film the formula from nothing. None if there can be none, and empty if none was found."""
        if found := self._rehearsed(scripts_for(self.formula), telling_lengths(self.windows)[:_LENGTHS_TRIED]):
            return found
        try:
            # The search is exponential in the demands that it has to juggle, so unrelated ones are tried apart first.
            parts = _unrelated_parts(self.formula)
            if len(parts) > 1 and not all(find_witness(lower(part), formula.windows(part)) for part in parts):
                return None
            witness = find_witness(self.program, self.windows)
        except Undecided:
            return {}
        return witness and self._rehearsed([witness[0]], [witness[1]])

    def _rehearsed(self, scripts: Sequence[Script], lengths: Sequence[float]) -> dict[Script, Staging]:
        layouts = [Layout(0, length, length) for length in lengths]
        tries = [
            (script, layout, staged) for script in scripts for layout in layouts if (staged := stage(script, layout))
        ]
        passed: list[int] = []
        for numbers, footage in rehearse(
            None, self.propositions, len(self.windows), [(layout, staged.cells) for _, layout, staged in tries]
        ):
            passed += numbers[Trace(footage, self.propositions, self.windows).probabilities(self.program) == 1].tolist()
        found: dict[Script, Staging] = {}
        for script, _, staged in (tries[number] for number in sorted(passed)):
            if len(found) < _MAX_SCRIPTS:
                found.setdefault(script, staged)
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
