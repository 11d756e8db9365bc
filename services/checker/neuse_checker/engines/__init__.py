"""Checker engines: entry points of the group `neuse.engines`, each a class that takes no arguments."""

from __future__ import annotations

from typing import Protocol

from neuse_checker.language.lowering import Program
from neuse_checker.model.paper import Frames
from neuse_checker.model.trace import Trace


class Engine(Protocol):
    """Both methods may be called from several threads at once."""

    def probability(self, program: Program, trace: Trace) -> float:
        """Return the share of one video's worlds in which the program holds. This is the default model."""

    def paper_probability(self, program: Program, frames: Frames) -> float:
        """Return the probability under the paper's model, where each proposition in each frame is independent."""
