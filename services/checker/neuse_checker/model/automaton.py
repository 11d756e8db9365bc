"""Videos as discrete-time Markov chains, and programs as the properties that STORM checks on them.

Labels are numbered, so no text of a user's is ever read as syntax.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neuse_checker.language.formula import spell
from neuse_checker.language.lowering import (
    FALSE,
    TRUE,
    Clock,
    Gap,
    Label,
    Op,
    Position,
    Program,
    Transition,
    UnknownOperator,
)
from neuse_checker.model.confidences import Floats, Indices
from neuse_checker.model.trace import Trace
from neuse_checker.model.worlds import WORLDS, Bits, worlds_in


@dataclass(frozen=True)
class Automaton:
    """State 0 is the initial state, before the video. Transitions are sorted by source, then by target."""

    sources: Indices
    targets: Indices
    probabilities: Floats
    labels: NDArray[np.bool_]  # label, state; in the order of Program.literals, or .labels for the paper's model

    @property
    def states(self) -> int:
        return int(self.labels.shape[1])


def label_name(number: int) -> str:
    return f"l{number}"


def world_automaton(trace: Trace, program: Program, worlds: range = range(WORLDS)) -> Automaton:
    """Return some of one video's worlds as a Markov chain.

    The first step picks a world at random, and a deterministic path then goes through that world's labels. To keep the
    chain small, consecutive equal states are dropped, and paths with equal tails share them.
    """
    first_byte, skipped = divmod(worlds.start, 8)

    def values(bits: Bits) -> NDArray[np.uint8]:
        wanted = np.ascontiguousarray(bits).view(np.uint8)[:, first_byte : worlds.stop // 8 + 1]
        return np.unpackbits(wanted, axis=1, bitorder="little")[:, skipped : skipped + len(worlds)]

    return _chain(trace, program, len(worlds), values)


def bounding_automaton(trace: Trace, program: Program, worlds: range, *, at_best: bool) -> Automaton:
    """Return one path, with each label true where it is in any of the worlds (`at_best`) or else in all of them.

    A program negates only labels, so if the worst path satisfies it all these worlds do, and if the best fails all do.
    """
    among = worlds_in(worlds)
    words = np.flatnonzero(among)
    span = slice(words[0], words[-1] + 1)

    def values(bits: Bits) -> NDArray[np.uint8]:
        held = bits[:, span] & among[span]
        bound = held.any(axis=1) if at_best else (held == among[span]).all(axis=1)
        return np.asarray(bound, np.uint8)[:, None]

    return _chain(trace, program, 1, values)


def _chain(trace: Trace, program: Program, paths: int, values: Callable[[Bits], NDArray[np.uint8]]) -> Automaton:
    """`values` gives a label's 0 or 1 by cell and path."""
    label_count = len(program.literals)
    runs = np.zeros((-(-label_count // 8), len(trace.everywhere), paths), dtype=np.uint8)
    for number, literal in enumerate(program.literals):
        runs[number // 8] |= values(trace.label(*literal)[:, 0]) << (number % 8)
    backwards = np.ascontiguousarray(runs[:, ::-1].transpose(2, 1, 0))  # world, cell from the end, label byte
    keys = backwards.reshape(len(backwards), -1).view(f"V{backwards[0].size}")[:, 0]
    _, distinct, weights = np.unique(keys, return_index=True, return_counts=True)  # equal tails are now neighbours
    chains = backwards[distinct]

    own = np.ones(chains.shape[:2], dtype=bool)
    own[1:] = np.logical_or.accumulate((chains[1:] != chains[:-1]).any(axis=2), axis=1)
    is_state = np.ones_like(own)
    is_state[:, 1:] = (chains[:, 1:] != chains[:, :-1]).any(axis=2)
    if Position.CHANGE in program.labels:  # NEXT counts scenes, even those that look alike in some world
        is_state |= trace.label(Position.CHANGE)[::-1, 0, 0] != 0
    is_new = own & is_state
    numbers = np.maximum.accumulate(np.where(is_new, is_new.cumsum().reshape(own.shape), 0), axis=0)
    # State numbers rise towards the video's start, so the running maximum along a world is each cell's state.
    current = np.maximum.accumulate(np.where(is_state, numbers, 0), axis=1)
    following = np.concatenate([current[:, :1], current[:, :-1]], axis=1)[is_new]
    first_states, index = np.unique(current[:, -1], return_inverse=True)
    labels = np.unpackbits(chains[is_new].T, axis=0, count=label_count, bitorder="little").view(bool)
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
    names = {literal: label_name(number) for number, literal in enumerate(_labelled(program, branching))}
    path = "({})" if branching else "P>0 [{}]"
    texts: dict[int, str] = {}
    for number, (op, numbers, label, positive) in program.nodes.items():
        operands = [texts[operand] for operand in numbers]
        if label is not None:
            text = f'"{names[label, positive]}"' if (label, positive) in names else f'(!"{names[label, True]}")'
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


def drn_text(automaton: Automaton, program: Program, *, branching: bool) -> str:
    """Write an automaton in STORM's DRN format, with a comment on what each label means."""
    meanings = ["not: " * (not positive) + _meaning(label) for label, positive in _labelled(program, branching)]
    lines = [f"// {label_name(number)}: {meaning!a}" for number, meaning in enumerate(meanings)]
    count = automaton.states
    lines += ["@type: DTMC", "@parameters", "", "@reward_models", "", f"@nr_states\n{count}", f"@nr_choices\n{count}"]
    lines.append("@model")
    # DRN knows a label only if some state has it, so the initial state, which no property reads, has them all.
    names = np.array([label_name(number) for number in range(len(meanings))])
    moves = [
        f"\t\t{target} : {chance!r}"
        for target, chance in zip(automaton.targets.tolist(), automaton.probabilities.tolist(), strict=True)
    ]
    bounds = np.searchsorted(automaton.sources, np.arange(count + 1)).tolist()
    for state in range(count):
        labels = names[automaton.labels[:, state]] if state else ["init", *names]
        lines += [" ".join([f"state {state}", *labels]), "\taction 0", *moves[bounds[state] : bounds[state + 1]]]
    return "\n".join(lines) + "\n"


def _labelled(program: Program, branching: bool) -> tuple[tuple[Label, bool], ...]:
    """Return the signed labels that states carry. The paper's model needs no negated ones, since it can use `!`."""
    return tuple((label, True) for label in program.labels) if branching else program.literals


def _meaning(label: Label) -> str:
    if isinstance(label, str):
        return label
    if isinstance(label, Transition):
        return f"{spell(label.later)} is yet to set in, or to take over from {spell(label.earlier)}"
    if isinstance(label, Clock):
        start, end = (f"{edge.share:g} * length {edge.seconds:+g} s" for edge in label.window)
        return f"{label.phase.name.lower()}: the window from {start} to {end}"
    return f"just after {spell(label.condition)}" if isinstance(label, Gap) else label.name.lower()
