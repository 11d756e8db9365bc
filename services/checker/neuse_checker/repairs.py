"""Works out where a video could be cut, what new footage must then show, and how likely that is to do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neuse_checker.footage import INSTANT_SECONDS, Floats, Footage
from neuse_checker.progress import reached, still_to_come, violated
from neuse_checker.rehearsal import rehearse
from neuse_checker.script import Script
from neuse_checker.spec import Spec
from neuse_checker.staging import Layout, Staging, Stretch, stage
from neuse_checker.worlds import share

_SOUND = 0.5  # below this chance at best, a cut comes after a violation
_PLAUSIBLE = 0.15  # below this chance, a step does not count as possibly done
_WORTH_A_STEP = 0.01  # the least gain for which a repair may ask for more than another
_NOTABLE_CHANGE = 0.05
_LEAST_SECONDS = 0.5  # of new footage, for each step
_MAX_CHANGES = 24
_MAX_MIDDLE_CHANGES = 8
_MAX_SHORTER_USES = 4
_MAX_COUNTS = 6  # of steps done, for each cut
_LONG_VIDEO_CELLS = 20_000  # samples times propositions; past this, the bounds above shrink in proportion


@dataclass(frozen=True)
class Bounds:
    segments: Sequence[float]
    max_length: float
    keep_ending: bool
    cut: float | None


class Option(NamedTuple):
    layout: Layout
    staging: Staging
    probability: float
    kept_beats: int  # how many of the script's beats the footage before the cut is counted on for


def list_options(spec: Spec, old: Footage | None, bounds: Bounds) -> list[tuple[float, Option]]:
    """Return the repairs, each with the length of footage to buy for it. `old` is free of glitches."""
    segments = sorted(set(bounds.segments))
    uses = {
        (segment, place): _uses(spec, old, place, segment, bounds)
        for place in _places(spec, old, bounds)
        for segment in segments
    }
    options = _weigh(spec, old, list(dict.fromkeys(layout for layouts in uses.values() for layout in layouts)))
    result = []
    for (segment, _), layouts in uses.items():
        found = [
            option
            for layout in layouts
            for option in options.get(layout, ())
            if _is_worth_buying(option, segment, bounds)
        ]
        if old is None or any(option.probability >= _SOUND for option in found):
            kept = _undominated(option for option in found if old is None or option.probability >= _PLAUSIBLE)
            result += [(segment, option) for option in kept]
    if old is None and spec.stagings:  # a first clip is needed even if it cannot reach a late window
        staging, listed = next(iter(spec.stagings.values())), {segment for segment, _ in result}
        for segment in (segment for segment in segments if segment not in listed):
            used = min(segment, bounds.max_length)
            untimed = tuple(Stretch(step.demands, 0, used) for step in staging.steps)
            result.append((segment, Option(Layout(0, used, used), Staging(untimed, staging.throughout, ()), 0, 0)))
    return result


def best_cut(spec: Spec, old: Footage, threshold: float) -> float:
    """Return the latest of the cuts that keep the most steps, or 0 if nothing is worth keeping."""
    length = float(old.lengths[0])
    least = _LEAST_SECONDS * (max((len(script.beats) for script in spec.scripts), default=0) + 1)
    edges = [time for window in spec.windows for edge in window if 0 < (time := edge.at(length)) < length]
    cuts = sorted({*_changes(spec, old, _MAX_MIDDLE_CHANGES), *edges[:_MAX_MIDDLE_CHANGES], length})
    layouts = [Layout(cut, used, cut + used) for cut in cuts for used in [max(length - cut, least)]]
    options = [option for group in _weigh(spec, old, layouts, likeliest=True).values() for option in group]
    guarded = any(script.can_be_violated for script in spec.scripts)
    sound = (option for option in options if option.probability >= threshold and (option.kept_beats or guarded))
    return max(((option.kept_beats, option.layout.cut) for option in sound), default=(0, 0.0))[1]


def _changes(spec: Spec, old: Footage, most: int) -> list[float]:
    """Return the times at which the most changes. Those of the first violation always count."""
    confidences = old.confidences[:, 0]
    most = max(min(most, most * _LONG_VIDEO_CELLS // confidences.size), 2)
    weights = abs(np.diff(confidences)).max(axis=0) + np.diff(confidences > 0.5).any(axis=0)
    order = np.argsort(-weights, kind="stable")[:most]
    times = set(old.starts[0, 1:][order[weights[order] >= _NOTABLE_CHANGE]].tolist())
    if guarded := [script for script in spec.scripts if script.can_be_violated]:
        trace = spec.trace(old)
        for script in guarded:
            broken = share(violated(trace, script, reached(trace, script), with_margins=True))[:, 0]
            times |= {float(trace.footage.starts[0, (broken > level).argmax()]) for level in (_PLAUSIBLE, _SOUND)}
    return sorted(times - {0.0})


def _places(spec: Spec, old: Footage | None, bounds: Bounds) -> list[tuple[float, float | None]]:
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
        cuts = sorted({0, length, *_changes(spec, old, _MAX_CHANGES), *wishes[:_MAX_CHANGES]})
    places: list[tuple[float, float | None]] = [(cut, None) for cut in cuts]
    if bounds.keep_ending:
        joints = [0, *_changes(spec, old, _MAX_MIDDLE_CHANGES)]
        for cut in joints if bounds.cut is None else cuts:
            places += [(cut, resume) for resume in sorted({cut, *joints}) if cut <= resume <= length - _LEAST_SECONDS]
    return places


def _uses(
    spec: Spec, old: Footage | None, place: tuple[float, float | None], segment: float, bounds: Bounds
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


def _weigh(
    spec: Spec, old: Footage | None, layouts: list[Layout], likeliest: bool = False
) -> dict[Layout, list[Option]]:
    """Stage each script in each layout, for each number of beats that may be done, and check the formula on each."""
    staged = []
    blanks = [(layout, [Stretch((), layout.cut, layout.cut + layout.used)]) for layout in layouts]
    for numbers, footage in rehearse(old, spec.propositions, blanks):
        trace = spec.trace(footage)
        batch = [layouts[number] for number in numbers]
        videos, last_cell = np.arange(len(batch)), trace.footage.starts.shape[1] - 1
        cuts = np.array([layout.cut for layout in batch])[:, None] - INSTANT_SECONDS
        # Nothing is known of the new footage, so its first cell has the progress of what comes before and after it.
        blank = np.minimum((trace.footage.starts < cuts).sum(axis=1), last_cell)
        for script in spec.scripts:
            shape = (len(script.beats), len(batch))
            done = np.reshape([share(bits[blank, videos]) for bits in reached(trace, script)], shape)
            ahead = np.zeros(shape)
            if any(layout.resume is not None for layout in batch):
                ahead = np.reshape([share(bits[blank, videos]) for bits in still_to_come(trace, script)], shape)
            for layout, before, after in zip(batch, done.T, ahead.T, strict=True):
                staged += _stagings(script, layout, before, after, likeliest)
    probabilities = np.zeros(len(staged))
    for numbers, footage in rehearse(
        old, spec.propositions, [(option.layout, option.staging.cells) for option in staged]
    ):
        probabilities[numbers] = spec.trace(footage).probabilities(spec.program)
    options: dict[Layout, list[Option]] = {}
    for option, probability in zip(staged, probabilities.tolist(), strict=True):
        options.setdefault(option.layout, []).append(option._replace(probability=probability))
    return options


def _stagings(script: Script, layout: Layout, done: Floats, ahead: Floats, likeliest: bool) -> list[Option]:
    """`done` and `ahead` are each beat's chance of being shown before the new footage, and after it."""
    beats, chances = script.beats, done.tolist()
    begun = sum(
        bool(beat.lasting and beat.window and beat.window.start.at(layout.length) < layout.cut) for beat in beats
    )
    ranked = sorted((number for number, beat in enumerate(beats) if not beat.lasting), key=lambda n: -chances[n])
    if not layout.cut:
        counts = [0]
    else:
        sure, likely, possible = (
            sum(chances[n] >= level for n in ranked) for level in (1 - _WORTH_A_STEP, 0.5, _PLAUSIBLE)
        )
        # Even a step that is surely done may have to be done again, if what it began has lapsed.
        fewest = max(sure - 1, 0) if script.holds or sure == len(ranked) else sure
        if likeliest:
            counts = [likely, likely - 1] if script.holds and likely else [likely]
        else:
            counts = sorted({fewest, *sorted(range(fewest, possible + 1), key=lambda n: abs(n - likely))[:_MAX_COUNTS]})
    endings = [frozenset[int]()]
    if layout.resume is not None:
        endings = list(dict.fromkeys(frozenset(np.flatnonzero(ahead >= level).tolist()) for level in (0.5, 0.9)))
    options = []
    for count in counts:
        before = frozenset(ranked[:count])
        for after in endings:
            if (staging := stage(script, layout, before, after - before)) and (staging.steps or staging.throughout):
                options.append(Option(layout, staging, 0, count + begun))
    return options


def _is_worth_buying(option: Option, segment: float, bounds: Bounds) -> bool:
    """Whether the footage used has time for its steps. A whole segment, or a whole video, has to do."""
    used = option.layout.used + INSTANT_SECONDS
    return used >= min(_LEAST_SECONDS * len(option.staging.steps), segment, bounds.max_length)


def _undominated(options: Iterable[Option]) -> list[Option]:
    """Drop a repair if one that uses at least as much footage asks for no more and is as likely to do."""
    kept: list[Option] = []
    for option in sorted(options, key=lambda one: (-one.layout.used, len(one.staging.steps), -one.probability)):
        if not any(
            other.probability + _WORTH_A_STEP >= option.probability and _asks_no_more(other, option) for other in kept
        ):
            kept.append(option)
    return kept


def _asks_no_more(one: Option, other: Option) -> bool:
    mine, theirs = (Counter(step.demands for step in option.staging.steps) for option in (one, other))
    return mine <= theirs and set(one.staging.throughout) <= set(other.staging.throughout)
