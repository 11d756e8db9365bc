"""How far a video gets through its required steps."""

from __future__ import annotations

import numpy as np

from neuse_checker.model.confidences import Floats
from neuse_checker.model.trace import Trace, so_far, until
from neuse_checker.model.worlds import Bits, share
from neuse_checker.planning.requirements import Demands, RequiredStep, Requirements


def reached(trace: Trace, requirements: Requirements) -> list[Bits]:
    """Return, for each step, where it and all that it follows have been shown by the end of a cell."""
    result: list[Bits] = []
    for step in requirements.steps:
        allowed = trace.everywhere
        for earlier in step.after:
            allowed = allowed & result[earlier]
        result.append(so_far(shown(trace, step) & allowed & changed(trace, requirements, step, allowed)))
    return result


def changed(trace: Trace, requirements: Requirements, step: RequiredStep, allowed: Bits) -> Bits:
    """Return where the change that leads up to a step has been seen, given where the steps before it are done."""
    if step.transition is None:
        return trace.everywhere
    follows_window = any(requirements.steps[earlier].lasting for earlier in step.after)
    return so_far(trace.label(step.transition) & (trace.everywhere if follows_window else allowed))


def still_to_come(trace: Trace, requirements: Requirements) -> list[Bits]:
    """Return, for each step, where it and all that follows it are shown from a cell on."""
    result = [trace.everywhere if step.lasting else shown(trace, step) for step in requirements.steps]
    for number in reversed(range(len(result))):
        result[number] = until(None, result[number])
        for earlier in requirements.steps[number].after:
            result[earlier] = result[earlier] & result[number]
    return result


def violated(trace: Trace, requirements: Requirements, progress: list[Bits], with_margins: bool = False) -> Bits:
    """Return where something has gone wrong that no later footage can mend."""
    broken = ~trace.everywhere
    for step in requirements.steps:
        if step.lasting and step.window:
            broken = broken | (trace.inside(step.window, with_margins) & ~met(trace, step.demands))
    for invariant in requirements.invariants:
        if invariant.since is None:  # one that starts at a step can start again when that step comes again
            kept = met(trace, invariant.demands)
            if invariant.until is not None:
                forgives_gap = not all(demand.absent for demand in invariant.demands)
                kept = kept | progress[invariant.until] | (trace.gap_after(kept) if forgives_gap else kept)
            broken = broken | ~kept
    return so_far(broken)


def completion(trace: Trace, requirements: Requirements) -> Floats:
    """Return each video's expected share of the steps before any violation; with no steps, its share of the time."""
    progress = reached(trace, requirements)
    if not requirements.can_be_violated:
        return np.asarray(share(np.array([bits[-1] for bits in progress])).mean(axis=0))
    sound = ~violated(trace, requirements, progress)
    if progress:
        return np.asarray(share(np.array([np.bitwise_or.reduce(bits & sound) for bits in progress])).mean(axis=0))
    seconds = trace.scores.ends - trace.scores.starts
    return np.asarray((share(sound).T * seconds).sum(axis=1) / trace.scores.lengths)


def met(trace: Trace, demands: Demands) -> Bits:
    bits = trace.everywhere
    for demand in demands:
        bits = trace.moment(demand) if bits is trace.everywhere else bits & trace.moment(demand)
    return bits


def shown(trace: Trace, step: RequiredStep) -> Bits:
    seen = met(trace, step.demands)
    if step.window is None:
        return seen & seen[:1] if step.pinned else seen
    inside = trace.inside(step.window)
    if not step.lasting:
        return seen & inside
    closes = inside.copy()
    closes[:-1] &= ~inside[1:]
    result: Bits = closes & ~so_far(inside & ~seen)
    return result
