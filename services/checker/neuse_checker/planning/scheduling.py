"""Gives each required step a time in new footage, as a generator that did all it was asked would show it."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

from neuse_checker.model.trace import MARGIN_SECONDS
from neuse_checker.planning.requirements import Demands, RequiredStep, Requirements, conflicts, merge
from neuse_common.timeline import INSTANT_SECONDS

_STEP_SECONDS = 0.5  # the shortest event that a verdict is sure to count


class Layout(NamedTuple):
    """Old footage up to `cut`, `used` seconds of new footage, and the old again from `resume`."""

    cut: float
    used: float
    length: float  # of the result
    resume: float | None = None


class Stretch(NamedTuple):
    demands: Demands
    start: float
    end: float
    carried_over: Demands = ()  # demands that hold only as far as they did in the last old frame


@dataclass(frozen=True)
class Schedule:
    """Times are those of the repaired video."""

    steps: tuple[Stretch, ...]  # each with the time in which it is allowed, which is more than it takes
    throughout: Demands
    cells: tuple[Stretch, ...]  # they tile the new footage


def schedule_steps(
    requirements: Requirements, layout: Layout, before: Set[int] = frozenset(), after: Set[int] = frozenset()
) -> Schedule | None:
    """Schedule the steps that old footage does not show `before` or `after` the new. None if they do not fit."""
    start, end = layout.cut, layout.cut + layout.used
    steps = requirements.steps
    spans = [_span(step, layout.length) for step in steps]
    lasting = [
        Stretch(step.demands, max(low, start), min(high, end))
        for step, (low, high) in zip(steps, spans, strict=True)
        if step.lasting and min(high, end) - max(low, start) > INSTANT_SECONDS
    ]
    wanted = [number for number, step in enumerate(steps) if not (step.lasting or number in before or number in after)]
    room = _room(requirements, spans, wanted, lasting, start, end)
    wanted.sort(key=lambda number: (room[number][0], not steps[number].pinned, room[number][1]))
    # What has to be kept up until the first step must bridge the cut, so that step cannot come at once.
    begun = (
        invariant
        for invariant in requirements.invariants
        if invariant.until in wanted and (invariant.since is None or invariant.since in before)
    )
    bridging = merge(*(invariant.demands for invariant in begun)) if start else ()
    times = _times(requirements, wanted, room, start, end, leads_in=bool(bridging))
    if times is None:
        return None

    def when(step: int | None, default: float) -> float:
        if step is None:
            return default
        return start if step in before else times.get(step, end)

    invariants = [
        Stretch(invariant.demands, when(invariant.since, start), when(invariant.until, end))
        for invariant in requirements.invariants
    ]
    covers = start + INSTANT_SECONDS, end - INSTANT_SECONDS
    throughout = merge(
        *(kept.demands for kept in invariants + lasting if kept.start <= covers[0] and kept.end >= covers[1])
    )
    shown, timed = [], [(kept.start, kept) for kept in lasting]
    for number, following in zip(wanted, [*(times[number] for number in wanted[1:]), end], strict=False):
        shown.append(Stretch(steps[number].demands, times[number], min(following, room[number][1])))
        meanwhile = (kept.demands for kept in invariants if kept.start <= times[number] < kept.end)
        timed.append((times[number], Stretch(merge(steps[number].demands, *meanwhile), *room[number])))
    cells = _tile(invariants + lasting + shown, start, end)
    if any(conflicts(cell.demands) for cell in cells):
        return None
    cells[0] = cells[0]._replace(carried_over=tuple(demand for demand in bridging if demand not in throughout))
    asked = (
        step._replace(demands=tuple(demand for demand in step.demands if demand not in throughout))
        for _, step in sorted(timed, key=lambda pair: pair[0])
    )
    return Schedule(tuple(step for step in asked if step.demands), throughout, tuple(cells))


def _span(step: RequiredStep, length: float) -> tuple[float, float]:
    if step.window is None:
        return 0, length
    low, high = (edge.at(length) for edge in step.window)
    if abs(high - low) < INSTANT_SECONDS:  # a single moment: leave room around it
        low, high = low - _STEP_SECONDS / 2, high + _STEP_SECONDS / 2
    return max(low, 0), min(high, length)


def _room(
    requirements: Requirements,
    spans: list[tuple[float, float]],
    wanted: list[int],
    lasting: list[Stretch],
    start: float,
    end: float,
) -> dict[int, tuple[float, float]]:
    """Return the time that its window, its neighbours and the lasting steps leave to each wanted step."""
    steps = requirements.steps
    lows, highs = [max(low, start) for low, _ in spans], [min(high, end) for _, high in spans]
    for number in wanted:
        for earlier in steps[number].after:
            if steps[earlier].lasting or earlier in wanted:
                lows[number] = max(lows[number], spans[earlier][1] if steps[earlier].lasting else lows[earlier])
        for kept in sorted(lasting, key=lambda kept: kept.start):
            if kept.start < highs[number] and conflicts(merge(kept.demands, steps[number].demands)):
                if kept.start > lows[number] + INSTANT_SECONDS:
                    highs[number] = kept.start
                else:
                    lows[number] = max(lows[number], kept.end)
    for number in reversed(range(len(steps))):
        if steps[number].lasting or number in wanted:
            # What comes before a lasting step may share its first moment.
            limit = spans[number][0] or _STEP_SECONDS if steps[number].lasting else highs[number]
            for earlier in steps[number].after:
                highs[earlier] = min(highs[earlier], limit)
    return {number: (lows[number], highs[number]) for number in wanted}


def _times(
    requirements: Requirements,
    wanted: list[int],
    room: dict[int, tuple[float, float]],
    start: float,
    end: float,
    leads_in: bool,
) -> dict[int, float] | None:
    """Space the steps as evenly as their room allows."""
    slots = len(wanted) + leads_in
    least = min([_STEP_SECONDS, *((high - low) / slots for low, high in room.values())])
    if least <= INSTANT_SECONDS:
        return None
    needs = dict.fromkeys(wanted, least)
    for number in (number for number in wanted if requirements.steps[number].window):  # it has to outlast the margin
        needs[number] = max(least, min(1.25 * MARGIN_SECONDS, room[number][1] - room[number][0]))
    latest, limit = {}, end
    for number in reversed(wanted):
        latest[number] = limit = min(limit, room[number][1]) - needs[number]
    times, earliest = {}, start + least * leads_in
    for slot, number in enumerate(wanted, start=leads_in):
        even = start if requirements.steps[number].pinned else start + slot * (end - start) / slots
        times[number] = max(min(even, latest[number]), room[number][0], earliest)
        if times[number] > latest[number] + INSTANT_SECONDS:
            return None
        earliest = times[number] + needs[number]
    return times


def _tile(stretches: list[Stretch], start: float, end: float) -> list[Stretch]:
    edges = [start]
    for time in sorted({time for stretch in stretches for time in (stretch.start, stretch.end)}):
        if edges[-1] + INSTANT_SECONDS < time < end - INSTANT_SECONDS:
            edges.append(time)
    cells = []
    for low, high in zip(edges, [*edges[1:], end], strict=True):
        middle = (low + high) / 2
        cells.append(
            Stretch(merge(*(part.demands for part in stretches if part.start <= middle < part.end)), low, high)
        )
    return cells
