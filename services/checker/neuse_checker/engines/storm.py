"""The default engine: STORM checks the formula on the video's Markov chain. stormpy is licensed under the GPL."""

from __future__ import annotations

import threading
from functools import lru_cache
from typing import Any

import numpy as np
import stormpy
from stormpy.datastructures import BitVector, SparseMatrixBuilder
from stormpy.models import SparseDtmc, SparseModelComponents, StateLabeling

from neuse_checker.cancelling import stop_if_cancelled
from neuse_checker.language.lowering import Program
from neuse_checker.model.automaton import Automaton, bounding_automaton, label_name, property_text, world_automaton
from neuse_checker.model.paper import Frames, layered_automaton
from neuse_checker.model.trace import Trace
from neuse_checker.model.worlds import WORLDS

_BATCH_STATES = 100_000  # STORM holds the interpreter's lock, so a long video goes to it a few worlds at a time
_STORM = threading.Lock()  # STORM, and Spot within it, keep global state


class StormEngine:
    def probability(self, program: Program, trace: Trace) -> float:
        def bound_passes(worlds: range, at_best: bool) -> bool:
            return _check(bounding_automaton(trace, program, worlds, at_best=at_best), program, branching=False) > 0.5

        def passing(worlds: range) -> int:
            """Neighbouring worlds mostly agree, so a long video is settled for many at a time."""
            if len(worlds) <= max(_BATCH_STATES // len(trace.everywhere), 1):
                return round(len(worlds) * _check(world_automaton(trace, program, worlds), program, branching=False))
            if bound_passes(worlds, at_best=False):
                return len(worlds)
            if not bound_passes(worlds, at_best=True):
                return 0
            return passing(worlds[: len(worlds) // 2]) + passing(worlds[len(worlds) // 2 :])

        return passing(range(WORLDS)) / WORLDS

    def paper_probability(self, program: Program, frames: Frames) -> float:
        return _check(layered_automaton(frames, program), program, branching=True)


def _check(automaton: Automaton, program: Program, *, branching: bool) -> float:
    stop_if_cancelled()
    with _STORM:
        result = stormpy.model_checking(_model(automaton), _property(program, branching), only_initial_states=True)
        return min(max(float(result.get_value(0)), 0), 1)


@lru_cache(maxsize=64)
def _property(program: Program, branching: bool) -> Any:
    return stormpy.parse_property(property_text(program, branching=branching))


def _model(automaton: Automaton) -> Any:
    count = automaton.states
    builder = SparseMatrixBuilder[float](count, count, len(automaton.sources))
    builder.add_next_values(automaton.sources.tolist(), automaton.targets.tolist(), automaton.probabilities.tolist())
    labeling = StateLabeling(count)
    states = {label_name(number): np.flatnonzero(row).tolist() for number, row in enumerate(automaton.labels)}
    for name, members in {"init": [0], **states}.items():
        labeling.add_label(name)
        labeling.set_states(name, BitVector(count, members))
    return SparseDtmc[float](SparseModelComponents[float](builder.build(), labeling))
