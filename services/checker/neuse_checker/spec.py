"""A formula with everything that depends on it alone, worked out once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from neuse.errors import BadInput
from neuse_checker import formula
from neuse_checker.footage import Footage
from neuse_checker.formula import Formula, Window
from neuse_checker.limits import MAX_PROPOSITIONS, MAX_WINDOWS
from neuse_checker.logic import Program, lower
from neuse_checker.parser import read_formula
from neuse_checker.rehearsal import rehearse
from neuse_checker.satisfiability import Undecided, find_witness, telling_lengths
from neuse_checker.script import Script, scripts_for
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
        # Scripts that come from the tableau have windows of their own.
        own = (beat.window for script in self.scripts for beat in script.beats if beat.window)
        return Trace(footage, self.propositions, tuple(dict.fromkeys([*self.windows, *own])), bar)

    @property
    def scripts(self) -> list[Script]:
        return list(self.stagings or ())

    @cached_property
    def stagings(self) -> dict[Script, Staging] | None:
        """The ways to film the formula from nothing. None if there can be none, and empty if none was found."""
        if found := self._rehearsed(scripts_for(self.formula), telling_lengths(self.windows)[:_LENGTHS_TRIED]):
            return found
        try:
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
            None, self.propositions, [(layout, staged.cells) for _, layout, staged in tries]
        ):
            passed += numbers[Trace(footage, self.propositions, self.windows).probabilities(self.program) == 1].tolist()
        found: dict[Script, Staging] = {}
        for script, _, staged in (tries[number] for number in sorted(passed)):
            if len(found) < _MAX_SCRIPTS:
                found.setdefault(script, staged)
        return found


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
