"""Judges each step of a formula separately: its confidence, and the frame that decided it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neuse_checker.diagnosis.thresholded import Cells, gist, phrase, seconds
from neuse_checker.language.formula import And, Proposition, mentions
from neuse_checker.model.trace import Trace, so_far
from neuse_checker.model.worlds import WORLDS, Bits, unpacked
from neuse_checker.planning.completion import changed, met, shown
from neuse_checker.planning.requirements import Demands, Invariant, Requirements, merge
from neuse_checker.planning.spec import Spec
from neuse_common.answers import answer_for


class JudgedStep(NamedTuple):
    description: str
    demands: Demands  # every demand that its answer depends on, those of the step before included
    confidence: float
    at_seconds: float
    named: Demands = ()  # the demands that name it; empty if it stands for a whole formula
    begins: float = 0
    lasts: str = ""  # for a demand that must hold over a stretch, such as "from 1.0 s to 2.0 s"
    throughout: bool = False

    @property
    def name(self) -> str:
        return _name(self.named)

    @property
    def question(self) -> str:
        return f"the video shows {self.description}"


def judge_steps(spec: Spec, trace: Trace, probability: float, threshold: float) -> list[JudgedStep]:
    """Return the judged steps of one video.

    A formula with OR has several alternative lists of steps. The best one whose weakest step has the same answer as the
    verdict is returned. If there is none, the whole formula is returned as a single step.
    """
    ways = [_Matching(trace, requirements, threshold).steps() for requirements in spec.alternatives]
    answer = answer_for(probability, threshold)
    agreeing = [way for way in ways if way and answer_for(min(step.confidence for step in way), threshold) == answer]
    if agreeing:
        return max(agreeing, key=lambda way: sorted(step.confidence for step in way))
    doubt = abs(trace.scores.confidences[:, 0] - 0.5).min(axis=0)
    at_seconds = float(trace.scores.starts[0, doubt.argmin()])
    return [JudgedStep(phrase(spec.formula), merge(mentions(spec.formula)), probability, at_seconds)]


class _Matching:
    """Matches the steps in order in every world. Where one is not found, the next is looked for without it."""

    def __init__(self, trace: Trace, requirements: Requirements, threshold: float) -> None:
        self.trace, self.requirements = trace, requirements
        self.starts = trace.scores.starts[0]
        self.allowed: list[Bits] = []  # by step: where those before it are done
        self.found: list[Bits] = []  # where it is shown in its place
        self.done: list[Bits] = []
        for step in requirements.steps:
            allowed, has_all = trace.everywhere, trace.everywhere[0]
            for earlier in step.after:
                allowed = allowed & self.done[earlier]
                has_all = has_all & np.bitwise_or.reduce(self.found[earlier])
            found = shown(trace, step) & allowed & (changed(trace, requirements, step, allowed) | ~has_all)
            self.allowed.append(allowed)
            self.found.append(found)
            self.done.append(so_far(found) | (allowed & ~np.bitwise_or.reduce(found)))
        self.confidences = [_confidence(np.bitwise_or.reduce(found)) for found in self.found]
        # The steps that pass are all read in one world, so that their times are in order.
        self.passing = min((value for value in self.confidences if value >= threshold), default=threshold)

    def steps(self) -> list[JudgedStep]:
        required = self.requirements
        steps = [self._step(number) for number, step in enumerate(required.steps) if step.demands]
        return [*steps, *(self._invariant(invariant) for invariant in required.invariants if invariant.demands)]

    def _step(self, number: int) -> JudgedStep:
        step, confidence = self.requirements.steps[number], self.confidences[number]
        own = self.trace.confidence(And(step.demands))[0]
        description, demands, inside = _name(step.demands), step.demands, np.ones(len(own), dtype=bool)
        if step.transition:
            description += f" after {phrase(gist(step.transition.earlier))}"
            demands = merge(demands, mentions(step.transition.earlier))
        span = ""
        if step.window:
            inside = _cells(self.trace.inside(step.window), 0)
            start, end = (float(edge[0]) for edge in self.trace.spans[step.window])
            span = f"from {seconds(start)} to {seconds(end)}"
            description += f" {'' if step.lasting else 'at some time '}{span if end > start else 'after the end'}"
        elif step.pinned:
            inside[1:] = False
            description += " at the start"
        if step.lasting:
            begins = self.starts[inside.argmax()]
            return JudgedStep(description, demands, confidence, self._highest(-own, inside), step.demands, begins, span)
        allowed = inside & _cells(self.allowed[number], self.passing)
        at_seconds = self._highest(own, allowed if allowed.any() else inside)
        if confidence >= self.passing and (found := _cells(self.found[number], self.passing)).any():
            changed_over = (
                found & ~_cells(self.trace.label(step.transition), self.passing) if step.transition else found
            )
            at_seconds = float(self.starts[(changed_over if changed_over.any() else found).argmax()])
        return JudgedStep(description, demands, confidence, at_seconds, step.demands, at_seconds)

    def _invariant(self, invariant: Invariant) -> JudgedStep:
        demands, since, until = invariant
        kept, due = met(self.trace, demands), self.trace.everywhere
        if until is not None:
            due = due & ~so_far(self.found[until]) & np.bitwise_or.reduce(self.found[until])
            if not all(demand.absent for demand in demands):
                kept = kept | self.trace.gap_after(kept)
        # The invariant may start at any occurrence of its step, so the last one is the most lenient.
        if since is not None:
            due = due & ~so_far(self.found[since][::-1])[::-1] & np.bitwise_or.reduce(self.found[since])
        confidence = _confidence(np.bitwise_and.reduce(kept | ~due))
        own = self.trace.confidence(And(demands))[0]
        at_seconds = self._highest(-own, _cells(due, min(confidence + 1 / WORLDS, 1)))
        if since is None and until is None:
            lasts = f"for all {seconds(self.trace.scores.lengths[0])}"
            return JudgedStep(f"{_name(demands)} throughout", demands, confidence, at_seconds, demands, 0, lasts, True)
        goal = self.requirements.steps[until].demands if until is not None else ()
        ending = f"until {_name(goal)}" if goal else "to the end" if until is None else "for a while"
        return JudgedStep(f"{_name(demands)} {ending}", demands, confidence, at_seconds)

    def _highest(self, values: NDArray[np.float64], cells: Cells) -> float:
        return float(self.starts[np.where(cells, values, -np.inf).argmax()])


def _confidence(worlds: Bits) -> float:
    """Return the highest bar up to which all worlds have their bit set."""
    return int(np.logical_and.accumulate(unpacked(worlds)[0]).sum()) / WORLDS


def _cells(bits: Bits, confidence: float) -> Cells:
    """Return one video's truth values in the world with the highest bar that this confidence still passes."""
    word, bit = divmod(max(round(confidence * WORLDS) - 1, 0), 64)
    cells: Cells = (bits[:, 0, word] >> np.uint64(bit) & np.uint64(1)).astype(bool)
    return cells


def _name(demands: tuple[Proposition, ...]) -> str:
    return phrase(gist(And(demands)))
