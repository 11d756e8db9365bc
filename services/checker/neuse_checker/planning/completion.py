"""How far footage gets through a script."""

from __future__ import annotations

import numpy as np

from neuse_checker.model.confidences import Floats
from neuse_checker.model.trace import Trace, so_far, until
from neuse_checker.model.worlds import Bits, share
from neuse_checker.planning.requirements import Demands, RequiredStep, Requirements


def reached(trace: Trace, requirements: Requirements) -> list[Bits]:
    """Return, for each beat, where it and all that it follows have been shown by the end of a cell."""
    result: list[Bits] = []
    for beat in requirements.beats:
        shown = _shown(trace, beat)
        for earlier in beat.after:
            shown = shown & result[earlier]
        result.append(so_far(shown))
    return result


def still_to_come(trace: Trace, requirements: Requirements) -> list[Bits]:
    """Return, for each beat, where it and all that follows it are shown from a cell on."""
    result = [trace.everywhere if beat.lasting else _shown(trace, beat) for beat in requirements.beats]
    for number in reversed(range(len(result))):
        result[number] = until(None, result[number])
        for earlier in requirements.beats[number].after:
            result[earlier] = result[earlier] & result[number]
    return result


def violated(trace: Trace, requirements: Requirements, progress: list[Bits], with_margins: bool = False) -> Bits:
    """Return where something has gone wrong that no later footage can mend."""
    broken = ~trace.everywhere
    for beat in requirements.beats:
        if beat.lasting and beat.window:
            broken = broken | (trace.inside(beat.window, with_margins) & ~_met(trace, beat.demands))
    for hold in requirements.holds:
        if hold.since is None:  # one that starts at a beat can start again when that beat comes again
            kept = _met(trace, hold.demands)
            if hold.until is not None:
                forgives_gap = not all(demand.absent for demand in hold.demands)
                kept = kept | progress[hold.until] | (trace.gap_after(kept) if forgives_gap else kept)
            broken = broken | ~kept
    return so_far(broken)


def completion(trace: Trace, requirements: Requirements) -> Floats:
    """Return each video's expected share of the beats before any violation; with no beats, its share of the time."""
    progress = reached(trace, requirements)
    if not requirements.can_be_violated:
        return np.asarray(share(np.array([bits[-1] for bits in progress])).mean(axis=0))
    sound = ~violated(trace, requirements, progress)
    if progress:
        return np.asarray(share(np.array([np.bitwise_or.reduce(bits & sound) for bits in progress])).mean(axis=0))
    seconds = trace.footage.ends - trace.footage.starts
    return np.asarray((share(sound).T * seconds).sum(axis=1) / trace.footage.lengths)


def _met(trace: Trace, demands: Demands) -> Bits:
    bits = trace.everywhere
    for demand in demands:
        bits = trace.moment(demand) if bits is trace.everywhere else bits & trace.moment(demand)
    return bits


def _shown(trace: Trace, beat: RequiredStep) -> Bits:
    met = _met(trace, beat.demands)
    if beat.window is None:
        return met & met[:1] if beat.pinned else met
    inside = trace.inside(beat.window)
    if not beat.lasting:
        return met & inside
    closes = inside.copy()
    closes[:-1] &= ~inside[1:]
    result: Bits = closes & ~so_far(inside & ~met)
    return result
