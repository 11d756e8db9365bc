"""Videos as discrete-time Markov chains, and programs as the properties that STORM checks on them.

Labels are numbered, so no text of a user's is ever read as syntax.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neuse_checker.language.formula import spell
from neuse_checker.language.lowering import FALSE, TRUE, Clock, Gap, Label, Op, Program, UnknownOperator
from neuse_checker.model.confidences import Floats, Indices
from neuse_checker.model.trace import Trace
from neuse_checker.model.worlds import WORLDS


@dataclass(frozen=True)
class Automaton:
    """State 0 is the initial state, before the video. Transitions are sorted by source, then by target."""

    sources: Indices
    targets: Indices
    probabilities: Floats
    labels: NDArray[np.bool_]  # label, state; in the order of Program.labels

    @property
    def states(self) -> int:
        return int(self.labels.shape[1])


def label_name(number: int) -> str:
    return f"l{number}"


def world_automata(trace: Trace, program: Program, most_states: float = math.inf) -> Iterator[tuple[float, Automaton]]:
    """Yield one video's worlds as automata of at most about `most_states` states, each with its share of the worlds."""
    bits = np.stack([trace.label(label)[:, 0] for label in program.labels], axis=1).view(np.uint8)
    count = WORLDS
    while count > 8 and count * len(bits) > most_states:
        count //= 2
    for first in range(0, WORLDS // 8, count // 8):
        yield count / WORLDS, _chains(bits[:, :, first : first + count // 8])


def _chains(bits: NDArray[np.uint8]) -> Automaton:
    """One step picks a world, and a chain plays it. Repeated states are dropped, and equal tails are merged."""
    cells, label_count, _ = bits.shape
    values = np.unpackbits(bits, axis=2, bitorder="little")
    runs = np.zeros((-(-label_count // 8), cells, values.shape[2]), dtype=np.uint8)
    for label in range(label_count):
        runs[label // 8] |= values[:, label] << (label % 8)
    backwards = np.ascontiguousarray(runs[:, ::-1].transpose(2, 1, 0))  # world, cell from the end, label byte
    keys = backwards.reshape(len(backwards), -1).view(f"V{backwards[0].size}")[:, 0]
    _, distinct, weights = np.unique(keys, return_index=True, return_counts=True)  # equal tails are now neighbours
    worlds = backwards[distinct]

    own = np.ones(worlds.shape[:2], dtype=bool)
    own[1:] = np.logical_or.accumulate((worlds[1:] != worlds[:-1]).any(axis=2), axis=1)
    is_state = np.ones_like(own)
    is_state[:, 1:] = (worlds[:, 1:] != worlds[:, :-1]).any(axis=2)
    is_new = own & is_state
    numbers = np.maximum.accumulate(np.where(is_new, is_new.cumsum().reshape(own.shape), 0), axis=0)
    # Along a world, numbers rise towards the video's start; so the running maximum is the state that a cell is in.
    current = np.maximum.accumulate(np.where(is_state, numbers, 0), axis=1)
    following = np.concatenate([current[:, :1], current[:, :-1]], axis=1)[is_new]
    first_states, index = np.unique(current[:, -1], return_inverse=True)
    labels = np.unpackbits(worlds[is_new].T, axis=0, count=label_count, bitorder="little").view(bool)
    return Automaton(
        np.concatenate([np.zeros_like(first_states), np.arange(1, len(following) + 1)]),
        np.concatenate([first_states, following]),
        np.concatenate([np.bincount(index, weights) / len(keys), np.ones(len(following))]),
        np.concatenate([np.zeros((label_count, 1), dtype=bool), labels], axis=1),
    )


def property_text(program: Program, *, branching: bool) -> str:
    """Write a program in STORM's property language.

    Where the automaton branches only in its first step, a state has a single future, so each temporal operator can be
    a PCTL operator of its own. STORM then needs linear time. The paper's automaton needs LTL.
    """
    names = {label: label_name(number) for number, label in enumerate(program.labels)}
    path = "({})" if branching else "P>0 [{}]"
    texts: dict[int, str] = {}
    for number, (op, numbers, label, positive) in program.nodes.items():
        operands = [texts[operand] for operand in numbers]
        if label is not None:
            text = f'"{names[label]}"' if positive else f'(!"{names[label]}")'
        elif op is Op.AND or op is Op.OR:
            text = f"({(' & ' if op is Op.AND else ' | ').join(operands)})"
        elif op is Op.NEXT:
            text = path.format(f"X {operands[0]}")
        elif op is Op.UNTIL:
            text = path.format(f"F {operands[1]}" if numbers[0] == TRUE else " U ".join(operands))
        elif op is Op.RELEASE:
            broken = f"F (!{operands[1]})" if numbers[0] == FALSE else f"(!{operands[0]}) U (!{operands[1]})"
            text = f"(!{path.format(broken)})"
        elif op is Op.CONSTANT:
            text = str(positive).lower()
        else:
            raise UnknownOperator(op)
        texts[number] = text
    return f"P=? [X {texts[program.root]}]"


def drn_text(automaton: Automaton, program: Program) -> str:
    """Write an automaton in STORM's DRN format, with a comment on what each label means."""
    lines = [f"// {label_name(number)}: {_meaning(label)!a}" for number, label in enumerate(program.labels)]
    count = automaton.states
    lines += ["@type: DTMC", "@parameters", "", "@reward_models", "", f"@nr_states\n{count}", f"@nr_choices\n{count}"]
    lines.append("@model")
    # DRN knows a label only if some state has it, so the initial state, which no property reads, has them all.
    names = np.array([label_name(number) for number in range(len(program.labels))])
    moves = [
        f"\t\t{target} : {chance!r}"
        for target, chance in zip(automaton.targets.tolist(), automaton.probabilities.tolist(), strict=True)
    ]
    bounds = np.searchsorted(automaton.sources, np.arange(count + 1)).tolist()
    for state in range(count):
        labels = names[automaton.labels[:, state]] if state else ["init", *names]
        lines += [" ".join([f"state {state}", *labels]), "\taction 0", *moves[bounds[state] : bounds[state + 1]]]
    return "\n".join(lines) + "\n"


def _meaning(label: Label) -> str:
    if isinstance(label, str):
        return label
    if isinstance(label, Clock):
        start, end = (f"{edge.share:g} * length {edge.seconds:+g} s" for edge in label.window)
        return f"{label.phase.name.lower()}: the window from {start} to {end}"
    return f"just after {spell(label.condition)}" if isinstance(label, Gap) else label.name.lower()
