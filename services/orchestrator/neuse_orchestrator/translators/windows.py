"""A stretch of the video's time, and how far its edges give way."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

Unit = Literal["%", "s", "end"]  # "end" counts seconds back from the end, so its values are not positive

# Generators keep time loosely, and people accept that. An edge gives way by this much.
_SLACK: dict[Unit, float] = {"%": 10, "s": 0.5, "end": 0.5}
_FIRST: dict[Unit, float] = {"%": 0, "s": 0, "end": -float("inf")}
_LAST: dict[Unit, float] = {"%": 100, "s": float("inf"), "end": 0}


@dataclass(frozen=True)
class Window:
    unit: Unit
    start: float
    end: float
    whole: bool = False  # all through it, as opposed to at some moment in it
    vague: bool = False  # "at the end" does not say that nothing may come earlier

    def widened(self, start: int, end: int) -> Window:
        """Move each edge outwards by so many slacks, or inwards if negative. The video's own edges stay."""
        slack, first, last = _SLACK[self.unit], _FIRST[self.unit], _LAST[self.unit]
        if min(start, end) < 0:
            slack = min(slack, (self.end - self.start) / 3)
        opening = first if self.start == first else max(first, self.start - start * slack)
        return replace(self, start=opening, end=last if self.end == last else min(last, self.end + end * slack))

    @property
    def settled(self) -> Window:
        """When an arrival must be seen. What came early, and is leaving as the window opens, is gone by then."""
        end = self.widened(0, 1).end
        return replace(self, start=min(self.start + _SLACK[self.unit], (self.start + end) / 2), end=end)

    @property
    def well_before(self) -> Window | None:
        """The time in which a change that belongs in this window would be too early."""
        end = self.start - 2 * _SLACK[self.unit]
        return None if self.vague or end <= _FIRST[self.unit] else Window(self.unit, _FIRST[self.unit], end)

    @property
    def formula(self) -> str:
        return f"[{self._edge(self.start)},{self._edge(self.end)}]"

    def _edge(self, value: float) -> str:
        if value == _LAST[self.unit]:
            return "end"
        if self.unit == "end":
            return "0s" if value == _FIRST["end"] else f"end{round(value, 2):g}s"
        return f"{round(value, 2):g}{self.unit}"


WHOLE_VIDEO = Window("%", 0, 100, whole=True)
