"""Sampling for a verdict: the model sees a few key frames, and its cheaper companion watches the frames between.

The model is shown a further frame only where the companion sees something that the key frames missed, or cannot place
a change between them. Every other frame gets an estimate. As in `sampling`, no statement's track depends on another.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np

from neuse_scorer.backend import Query
from neuse_scorer.claims import is_about_visibility
from neuse_scorer.sampling import Sampler, Track, batched
from neuse_scorer.views import View

LEAST_KEY_FRAMES = 4
LONGEST_KEY_GAP_SECONDS = 3.6
LONGEST_COMPANION_GAP_SECONDS = 1.8  # for an action; for whether something is visible, it sees the whole grid
CLEAR_CHANGE = 2.0  # in the companion's log-odds; a smaller change is as often the camera's doing
ODD_FRAME_RATIO = 1.5  # a frame this much further from both neighbours than they are apart shows something brief
KEY_GAPS_AT_ONCE = 7  # bounds the frames in memory

Looks = dict[int, float]  # place in a section -> log-odds


@dataclass
class CoarseTrack:
    """Log-odds by frame number, for the whole grid."""

    own: Track = field(default_factory=dict)
    companion: Track = field(default_factory=dict)
    shown: set[int] = field(default_factory=set)  # the frames whose own answer is no estimate


def key_frames(grid: Sequence[int], frame_times: Sequence[float], steps: int = 0) -> list[int]:
    """Return evenly spaced frames of the grid, with its first and last, and more than there are steps."""
    gaps = max(LEAST_KEY_FRAMES - 1, steps, math.ceil(frame_times[-1] / LONGEST_KEY_GAP_SECONDS))
    return sorted({grid[round(gap * (len(grid) - 1) / gaps)] for gap in range(gaps + 1)})


def sample_coarsely(
    model: Sampler, companion: Sampler, grid: Sequence[int], keys: Sequence[int], statements: Sequence[str]
) -> dict[str, CoarseTrack]:
    tracks = {text: CoarseTrack() for text in statements}
    changes: dict[tuple[int, int], list[str]] = defaultdict(list)
    stream, place_of = model.read(grid), {frame: place for place, frame in enumerate(grid)}
    views = [next(stream)]
    model.advance(0, len(keys))
    for first in range(0, max(len(keys) - 1, 1), KEY_GAPS_AT_ONCE):
        places = [place_of[key] - place_of[keys[first]] for key in keys[first : first + KEY_GAPS_AT_ONCE + 1]]
        views = [views[-1], *islice(stream, places[-1])]
        model.advance(0, first > 0)  # two sections share a key frame
        for text, track in _Section(model, companion, views, places, statements).tracks().items():
            tracks[text].own |= track.own
            tracks[text].companion |= track.companion
            tracks[text].shown |= track.shown
    for text in filter(is_about_visibility, statements):
        for span in pairwise(grid):
            if _flips(model, *(tracks[text].own[frame] for frame in span)):
                changes[span].append(text)
    for (start, end), texts in sorted(changes.items()):
        frame = _first_frame_of_change(list(model.read(model.candidates(start, end))))
        for track in (tracks[text] for text in texts):
            track.own[frame], track.companion[frame] = track.own[end], track.companion[end]
    return tracks


class _Section:
    """The grid's frames between some key frames. A place counts these from zero."""

    def __init__(
        self, model: Sampler, companion: Sampler, views: list[View], keys: list[int], statements: Sequence[str]
    ) -> None:
        self._model, self._companion, self._views, self._keys = model, companion, views, keys
        self._stand_ins = [0]  # by place: the earlier place whose answers it takes, if it looks the same
        last_key = 0  # only a key frame stands in for another, since the question about the whole video needs them
        for place, view in enumerate(views[1:], 1):
            earlier = last_key if place in keys else self._stand_ins[-1]
            self._stand_ins.append(earlier if view.looks_like(views[earlier]) else place)
            last_key = self._stand_ins[-1] if place in keys else last_key
        self._own: dict[str, Looks] = {text: {} for text in statements}
        self._seen: dict[str, Looks] = {text: {} for text in statements}

    def tracks(self) -> dict[str, CoarseTrack]:
        sparse, every = self._companion_places(), range(len(self._views))
        self._ask(
            self._companion, self._seen, {text: every if is_about_visibility(text) else sparse for text in self._own}
        )
        self._ask(self._model, self._own, dict.fromkeys(self._own, self._keys))
        self._model.advance(len(self._keys), 0)
        while wanted := {text: places for text in self._own if (places := self._worth_showing(text))}:
            count = len({place for places in wanted.values() for place in places})
            self._model.advance(0, count)
            self._ask(self._model, self._own, wanted)
            self._model.advance(count, 0)
        return {text: self._track(text) for text in self._own}

    def _ask(self, sampler: Sampler, looks: Mapping[str, Looks], wanted: Mapping[str, Iterable[int]]) -> None:
        asked: dict[int, list[str]] = defaultdict(list)
        for text, places in wanted.items():
            for place in {self._stand_ins[place] for place in places} - looks[text].keys():
                asked[place].append(text)
        for batch in batched(sorted(asked), sampler.batch_size):
            rows = sampler.ask([Query(self._views[place].pictures, tuple(asked[place])) for place in batch])
            for place, row in zip(batch, rows, strict=True):
                for text, answer in zip(asked[place], row, strict=True):
                    looks[text][place] = answer
        for text in wanted:
            answers = looks[text]
            answers |= {place: answers[twin] for place, twin in enumerate(self._stand_ins) if twin in answers}

    def _companion_places(self) -> list[int]:
        """Divide each gap between key frames evenly, and add any frame that is unlike those around it."""
        times, places = self._model.frame_times, set(self._keys)
        for start, end in pairwise(self._keys):
            seconds = times[self._views[end].frame] - times[self._views[start].frame]
            parts = max(math.ceil(seconds / LONGEST_COMPANION_GAP_SECONDS), 2)
            places |= {start + (end - start) * part // parts for part in range(parts)}
        for start, end in pairwise(sorted(places)):
            first, last = self._views[start], self._views[end]
            oddness = {
                place: min(self._views[place].distance(first), self._views[place].distance(last))
                for place in range(start + 1, end)
            }
            if oddness and max(oddness.values()) > ODD_FRAME_RATIO * first.distance(last):
                places.add(max(oddness, key=oddness.__getitem__))
        return sorted(places)

    def _worth_showing(self, text: str) -> list[int]:
        own, seen = self._own[text], self._seen[text]
        if not is_about_visibility(text):
            peak = max(sorted(seen), key=seen.__getitem__)
            return [peak] if seen[peak] - max(seen[place] for place in own) >= CLEAR_CHANGE else []
        places = []
        for start, end in pairwise(sorted(own)):
            if end == start + 1:
                continue
            sign = -1 if self._model.confidence(own[start]) >= 0.5 else 1  # the way in which a change would go
            if _flips(self._model, own[start], own[end]):
                if sign * (seen[end] - seen[start]) < CLEAR_CHANGE:
                    places.append((start + end) // 2)
                continue
            extreme = max(range(start + 1, end), key=lambda place: sign * seen[place])
            if min(sign * (seen[extreme] - seen[edge]) for edge in (start, end)) >= CLEAR_CHANGE:
                places.append(extreme)
        return places

    def _track(self, text: str) -> CoarseTrack:
        own, seen = self._own[text], self._seen[text]
        estimates = self._filled(own)
        for start, end in pairwise(sorted(own)):
            if is_about_visibility(text) and end > start + 1 and _flips(self._model, own[start], own[end]):
                nearer_end = [
                    abs(seen[place] - seen[start]) - abs(seen[place] - seen[end]) for place in range(start, end)
                ]
                change = start + 1 + int(np.cumsum(nearer_end).argmin())
                estimates[start:end] = [own[start]] * (change - start) + [own[end]] * (end - change)
        frames = [view.frame for view in self._views]
        return CoarseTrack(
            dict(zip(frames, estimates, strict=True)),
            dict(zip(frames, self._filled(seen), strict=True)),
            {frames[place] for place in own},
        )

    def _filled(self, looks: Looks) -> list[float]:
        """Give each frame between two answers a blend of them, by how much it looks like each. A cut stays sharp."""
        values = []
        for start, end in pairwise(sorted(looks)):
            values.append(looks[start])
            for view in self._views[start + 1 : end]:
                from_start, from_end = (view.distance(self._views[edge]) ** 2 + 1e-9 for edge in (start, end))
                values.append((looks[start] * from_end + looks[end] * from_start) / (from_start + from_end))
        return [*values, looks[len(self._views) - 1]]


def _flips(model: Sampler, before: float, after: float) -> bool:
    return model.differ(before, after) and (model.confidence(before) >= 0.5) != (model.confidence(after) >= 0.5)


def _first_frame_of_change(views: Sequence[View]) -> int:
    """Return the first frame that looks more like the last of the views than like the first."""
    return next(view.frame for view in views[1:] if view.distance(views[-1]) <= view.distance(views[0]))
