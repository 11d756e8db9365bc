"""Works out where a video could be cut, what new footage must then show, and the result's probability."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuse_checker.model.confidences import Confidences, Indices
from neuse_checker.model.worlds import Bits, share
from neuse_checker.planning.completion import reached, still_to_come, violated
from neuse_checker.planning.planned_videos import build_planned_videos
from neuse_checker.planning.requirements import Demands, Requirements
from neuse_checker.planning.scheduling import Layout, Stretch, schedule_steps
from neuse_checker.planning.spec import Spec
from neuse_common.timeline import INSTANT_SECONDS

_LIKELY = 0.5  # a cut whose best repair is less probable than this comes after a violation
_PLAUSIBLE = 0.15  # below this chance, a step does not count as possibly done
_NEARLY_SURE = 0.9
_WORTH_A_STEP = 0.01  # the least gain in probability that justifies asking for one more step
_NOTABLE_CHANGE = 0.05
_LEAST_SECONDS = 0.5  # of new footage, for each step
_MAX_CHANGES = 24
_MAX_MIDDLE_CHANGES = 8
_MAX_SHORTER_USES = 4
_MAX_COUNTS = 6  # of steps done, for each cut
_USUAL_WORK = 20_000  # in samples times propositions; larger inputs get proportionally fewer cuts tried
_STEP_WORK = 300  # planning one step for one segment length costs about as much as this many confidences
_BATCH_GUESSES = 256


@dataclass(frozen=True)
class Bounds:
    segments: Sequence[float]
    max_length: float
    keep_ending: bool
    cut: float | None


class Option(NamedTuple):
    layout: Layout
    steps: tuple[Stretch, ...]
    throughout: Demands
    probability: float


class _Guess(NamedTuple):
    """Which required steps the old footage is counted on to show, before the new footage and after it."""

    layout: Layout
    requirements: Requirements
    before: frozenset[int]
    after: frozenset[int]

    @property
    def kept_steps(self) -> int:
        windows = (step.window for step in self.requirements.steps if step.lasting and step.window)
        return len(self.before) + sum(window.start.at(self.layout.length) < self.layout.cut for window in windows)


def list_options(spec: Spec, old: Confidences | None, bounds: Bounds) -> list[tuple[float, Option]]:
    """Return the repairs, each with the length of footage to buy for it. `old` is free of glitches."""
    segments = sorted(set(bounds.segments))
    uses = {
        (segment, place): _uses(spec, old, place, segment, bounds)
        for place in _places(spec, old, bounds)
        for segment in segments
    }
    options: dict[Layout, list[Option]] = {}
    every_layout = list(dict.fromkeys(layout for layouts in uses.values() for layout in layouts))
    guesses = _guesses(spec, old, every_layout, _plausible_counts)
    for first in range(0, len(guesses), _BATCH_GUESSES):
        for option in _try(spec, old, guesses[first : first + _BATCH_GUESSES]):
            options.setdefault(option.layout, []).append(option)
    result = []
    for (segment, _), layouts in uses.items():
        found = [
            option
            for layout in layouts
            for option in options.get(layout, ())
            if _is_worth_buying(option, segment, bounds)
        ]
        if old is None or any(option.probability >= _LIKELY for option in found):
            kept = _undominated(option for option in found if old is None or option.probability >= _PLAUSIBLE)
            result += [(segment, option) for option in kept]
    if old is None:  # a first clip is needed even if it cannot reach a late window
        listed = {segment for segment, _ in result}
        steps, throughout = spec.outline
        for segment in (segment for segment in segments if segment not in listed):
            used = min(segment, bounds.max_length)
            untimed = tuple(Stretch(demands, 0, used) for demands in steps)
            result.append((segment, Option(Layout(0, used, used), untimed, throughout, 0)))
    return result


def best_cut(spec: Spec, old: Confidences, threshold: float) -> float:
    """Return the latest of the cuts that keep the most steps, or 0 if nothing is worth keeping."""
    length = float(old.lengths[0])
    least = _LEAST_SECONDS * (max((len(requirements.steps) for requirements in spec.alternatives), default=0) + 1)
    edges = [time for window in spec.windows for edge in window if 0 < (time := edge.at(length)) < length]
    most = _affordable(_MAX_MIDDLE_CHANGES, spec, old, 1)
    cuts = sorted({*_changes(spec, old, most), *edges[:most], length})
    layouts = [Layout(cut, used, cut + used) for cut in cuts for used in [max(length - cut, least)]]
    guesses = [
        guess
        for guess in _guesses(spec, old, layouts, _likeliest_counts)
        if guess.kept_steps or guess.requirements.can_be_violated
    ]
    guesses.sort(key=lambda guess: (guess.kept_steps, guess.layout.cut), reverse=True)
    for batch in (guesses[:1], guesses[1:]):  # the first guess usually passes, which saves checking the rest
        for option in _try(spec, old, batch):
            if option.probability >= threshold:
                return option.layout.cut
    return 0


def _affordable(most: int, spec: Spec, old: Confidences, segments: int) -> int:
    work = old.confidences.size + _STEP_WORK * segments * sum(
        len(requirements.steps) for requirements in spec.alternatives
    )
    return max(min(most, most * _USUAL_WORK // work), 2)


def _changes(spec: Spec, old: Confidences, most: int) -> list[float]:
    """Return the times of the largest changes in confidence, and that of the first violation."""
    confidences = old.confidences[:, 0]
    weights = abs(np.diff(confidences)).max(axis=0) + np.diff(confidences > 0.5).any(axis=0)
    order = np.argsort(-weights, kind="stable")[:most]
    times = set(old.starts[0, 1:][order[weights[order] >= _NOTABLE_CHANGE]].tolist())
    if guarded := [requirements for requirements in spec.alternatives if requirements.can_be_violated]:
        trace = spec.trace(old)
        for requirements in guarded:
            broken = share(violated(trace, requirements, reached(trace, requirements), with_margins=True))[:, 0]
            times |= {float(trace.scores.starts[0, (broken > level).argmax()]) for level in (_PLAUSIBLE, _LIKELY)}
    return sorted(times - {0.0})


def _places(spec: Spec, old: Confidences | None, bounds: Bounds) -> list[tuple[float, float | None]]:
    """Return the pairs of cut and resumption to consider."""
    if old is None:
        return [(0, None)]
    length = float(old.lengths[0])
    if bounds.cut is not None:
        cuts = [min(bounds.cut, length)]
    else:
        wishes = [bounds.max_length - used for used in (*bounds.segments, 1, 2)]
        for edge in dict.fromkeys(edge for window in spec.windows for edge in window):
            wishes.append(edge.at(length))
            if edge.share < 1:  # the cut at which the new footage starts just where the window does
                wishes += [edge.at(segment) / (1 - edge.share) for segment in bounds.segments]
        wishes = list(dict.fromkeys(round(wish, 6) for wish in wishes if _LEAST_SECONDS <= wish < length))
        most = _affordable(_MAX_CHANGES, spec, old, len(bounds.segments))
        cuts = sorted({0, length, *_changes(spec, old, most), *wishes[:most]})
    places: list[tuple[float, float | None]] = [(cut, None) for cut in cuts]
    if bounds.keep_ending:
        joints = [0, *_changes(spec, old, _affordable(_MAX_MIDDLE_CHANGES, spec, old, len(bounds.segments)))]
        for cut in joints if bounds.cut is None else cuts:
            places += [(cut, resume) for resume in sorted({cut, *joints}) if cut <= resume <= length - _LEAST_SECONDS]
    return places


def _uses(
    spec: Spec, old: Confidences | None, place: tuple[float, float | None], segment: float, bounds: Bounds
) -> list[Layout]:
    """Return the layout that uses all of a segment that fits, then shorter ones that move a window somewhere useful."""
    cut, resume = place
    kept = cut + (float(old.lengths[0]) - resume if old and resume is not None else 0)
    most = min(segment, bounds.max_length - kept)
    if most < min(_LEAST_SECONDS, segment, bounds.max_length) - INSTANT_SECONDS:
        return []
    uses = [most]
    edges = dict.fromkeys(edge for window in spec.windows for edge in window if edge.share and edge != (1, 0))
    if old and spec.windows:
        seen = old.starts[0, 1:][np.diff(old.confidences[:, 0] > 0.5).any(axis=0)]
        anchors = [cut, *seen[seen < cut][::-1][:_MAX_SHORTER_USES].tolist()]
        wishes = [float(old.lengths[0]) - kept]  # the old length, at which the old footage met the windows
        wishes += [
            (anchor - margin - edge.seconds) / edge.share - kept
            for anchor in anchors
            for edge in edges
            for margin in (0, _LEAST_SECONDS)
        ]
        fitting = dict.fromkeys(round(wish, 6) for wish in wishes if _LEAST_SECONDS <= wish < most - INSTANT_SECONDS)
        uses += sorted(list(fitting)[:_MAX_SHORTER_USES], reverse=True)
    return [Layout(cut, used, kept + used, resume) for used in uses]


def _guesses(
    spec: Spec, old: Confidences | None, layouts: list[Layout], counts: Callable[[Requirements, list[float]], list[int]]
) -> list[_Guess]:
    """Guess which steps each layout's old footage shows. `counts` picks how many, from their sorted chances."""
    guesses = []
    blanks = [(layout, [Stretch((), layout.cut, layout.cut + layout.used)]) for layout in layouts]
    for numbers, scores in build_planned_videos(old, spec.propositions, len(spec.windows), blanks):
        trace = spec.trace(scores)
        batch = [layouts[number] for number in numbers.tolist()]
        cuts = np.array([layout.cut for layout in batch])[:, None] - INSTANT_SECONDS
        # Nothing is known of the new footage, so its first cell has the progress of what comes before and after it.
        blank = (trace.scores.starts < cuts).sum(axis=1), np.arange(len(batch))
        resumes = any(layout.resume is not None for layout in batch)
        for requirements in spec.alternatives:
            events = [number for number, step in enumerate(requirements.steps) if not step.lasting]
            done = _chances(reached(trace, requirements), blank)
            ahead = _chances(still_to_come(trace, requirements), blank) if resumes else done
            for layout, before, after in zip(batch, done, ahead, strict=True):
                ranked = sorted(events, key=before.__getitem__, reverse=True)
                endings = [frozenset[int]()]
                if layout.resume is not None:
                    endings = [frozenset(n for n in events if after[n] >= level) for level in (_LIKELY, _NEARLY_SURE)]
                for count in counts(requirements, [before[number] for number in ranked]) if layout.cut else [0]:
                    kept = frozenset(ranked[:count])
                    guesses += [_Guess(layout, requirements, kept, ending - kept) for ending in dict.fromkeys(endings)]
    return guesses


def _chances(steps: list[Bits], cells: tuple[Indices, Indices]) -> list[list[float]]:
    """Return, for each video, each step's share of the worlds in the given cell."""
    if not steps:
        return [[] for _ in cells[0]]
    chances: list[list[float]] = share(np.array([bits[cells] for bits in steps])).T.tolist()
    return chances


def _likeliest_counts(requirements: Requirements, chances: list[float]) -> list[int]:
    likely = sum(chance >= _LIKELY for chance in chances)
    return [likely, likely - 1] if requirements.invariants and likely else [likely]


def _plausible_counts(requirements: Requirements, chances: list[float]) -> list[int]:
    sure, likely, possible = (
        sum(chance >= level for chance in chances) for level in (1 - _WORTH_A_STEP, _LIKELY, _PLAUSIBLE)
    )
    # A step that was surely shown may have to be shown again, if a state that it began has since ended.
    fewest = max(sure - 1, 0) if requirements.invariants or sure == len(chances) else sure
    return sorted({fewest, *sorted(range(fewest, possible + 1), key=lambda count: abs(count - likely))[:_MAX_COUNTS]})


def _try(spec: Spec, old: Confidences | None, guesses: list[_Guess]) -> list[Option]:
    """Schedule each guess, and check the formula on the video that it would give. The order is kept."""
    scheduled = [
        (layout, schedule)
        for layout, requirements, before, after in guesses
        if (schedule := schedule_steps(requirements, layout, before, after)) and (schedule.steps or schedule.throughout)
    ]
    probabilities = np.zeros(len(scheduled))
    for numbers, scores in build_planned_videos(
        old, spec.propositions, len(spec.windows), [(layout, schedule.cells) for layout, schedule in scheduled]
    ):
        probabilities[numbers] = spec.trace(scores).probabilities(spec.program)
    return [
        Option(layout, schedule.steps, schedule.throughout, probability)
        for (layout, schedule), probability in zip(scheduled, probabilities.tolist(), strict=True)
    ]


def _is_worth_buying(option: Option, segment: float, bounds: Bounds) -> bool:
    """Whether the footage used has time for its steps. A whole segment, or the whole length allowed, always has."""
    used = option.layout.used + INSTANT_SECONDS
    return used >= min(_LEAST_SECONDS * len(option.steps), segment, bounds.max_length)


def _undominated(options: Iterable[Option]) -> list[Option]:
    """Drop a repair if one that uses at least as much footage asks for no more and is as probable."""
    kept: list[Option] = []
    for option in sorted(options, key=lambda one: (-one.layout.used, len(one.steps), -one.probability)):
        if not any(
            other.probability + _WORTH_A_STEP >= option.probability and _asks_no_more(other, option) for other in kept
        ):
            kept.append(option)
    return kept


def _asks_no_more(one: Option, other: Option) -> bool:
    mine, theirs = (Counter(step.demands for step in option.steps) for option in (one, other))
    return mine <= theirs and set(one.throughout) <= set(other.throughout)
