"""Which frames the model is shown: a grid, less what has not changed, plus more where an answer does.

A proposition is followed up only where its own answer changes, so its track owes nothing to the others.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import TypeVar

from neuse_scorer.backend import Query
from neuse_scorer.views import View

Item = TypeVar("Item")
Track = dict[int, float]  # frame number -> the answer that holds from there on

GRID_PER_SECOND = 2.0  # no half-second event fits between two samples
MAX_LAG_SECONDS = 0.1001  # a change is reported at most this late, so a glitch under 0.2 s holds under 0.3 s
FINEST_STEP_SECONDS = 0.03  # frames closer than this are not told apart, which bounds memory at any frame rate
CUT_RATIO = 3  # a frame this many times nearer to one neighbour than to the other is of the same shot


@dataclass
class Sampler:
    frame_times: Sequence[float]
    read: Callable[[Sequence[int]], Iterator[View]]  # the views of rising frame numbers, as a stream
    ask: Callable[[Sequence[Query]], list[list[float]]]
    batch_size: int = 1
    advance: Callable[[int, int], None] = field(default=lambda done, added: None)  # steps done, and newly foreseen
    confidence: Callable[[float], float] = field(default=float)  # of an answer

    def on_grid(self, frames: Sequence[int], propositions: Sequence[str]) -> dict[str, Track]:
        """Score rising frames. One that looks like the last that was shown takes its answers."""
        tracks: dict[str, Track] = {proposition: {} for proposition in propositions}
        stand_ins: dict[int, int] = {}
        self.advance(0, len(frames))

        def changed_views() -> Iterator[View]:
            shown = None
            for view in self.read(frames):
                if shown and view.looks_like(shown):
                    self.advance(1, 0)
                else:
                    yield (shown := view)
                stand_ins[view.frame] = shown.frame

        for views in batched(changed_views(), self.batch_size):
            answers = self.ask([Query(view.pictures, tuple(propositions)) for view in views])
            for view, row in zip(views, answers, strict=True):
                for track, answer in zip(tracks.values(), row, strict=True):
                    track[view.frame] = answer
            self.advance(len(views), 0)
        return {text: {frame: track[stand_ins[frame]] for frame in frames} for text, track in tracks.items()}

    def refine(self, tracks: Mapping[str, Track]) -> None:
        """Add to tracks on one grid the samples that show when each change happens."""
        changes = {
            (start, end): changing
            for start, end in pairwise(next(iter(tracks.values())))
            if end > start + 1
            and (changing := [text for text, track in tracks.items() if self.differ(track[start], track[end])])
        }
        self.advance(0, len(changes))
        candidates = {span: self.candidates(*span) for span in changes}
        stream = self.read([frame for frames in candidates.values() for frame in frames])
        for spans in batched(changes, self.batch_size):
            views = {span: list(islice(stream, len(candidates[span]))) for span in spans}
            gaps = [(text, views[span]) for span in spans for text in changes[span]]
            while gaps:
                gaps = self._halve(gaps, tracks)
            self.advance(len(spans), 0)

    def candidates(self, start: int, end: int) -> list[int]:
        """Return the frames at which a change between two frames may be placed, with those two."""
        frames = [start]
        for frame in range(start + 1, end):
            if frame == start + 1 or self.frame_times[frame] - self.frame_times[frames[-1]] >= FINEST_STEP_SECONDS:
                frames.append(frame)
        return [*frames, end]

    def _halve(self, gaps: list[tuple[str, list[View]]], tracks: Mapping[str, Track]) -> list[tuple[str, list[View]]]:
        """Score the middle of each run of views whose ends differ, and return the halves whose ends still do."""
        halves = []
        wanted: dict[int, tuple[View, list[str]]] = {}
        for text, views in gaps:
            first, middle, last = views[0], views[len(views) // 2], views[-1]
            track = tracks[text]
            lag = self.frame_times[last.frame] - self.frame_times[first.frame + 1]
            if len(views) == 2 or lag <= MAX_LAG_SECONDS:
                track[_start_of_shot(views).frame] = track[last.frame]
                continue
            twins = [end for end in (first, last) if middle.looks_like(end)]
            if twins:
                track[middle.frame] = track[min(twins, key=middle.distance).frame]
            else:
                wanted.setdefault(middle.frame, (middle, []))[1].append(text)
            halves += [(text, views[: len(views) // 2 + 1]), (text, views[len(views) // 2 :])]
        for batch in batched(wanted.values(), self.batch_size):
            answers = self.ask([Query(view.pictures, tuple(texts)) for view, texts in batch])
            for (view, texts), row in zip(batch, answers, strict=True):
                for text, answer in zip(texts, row, strict=True):
                    tracks[text][view.frame] = answer
        return [
            (text, run) for text, run in halves if self.differ(tracks[text][run[0].frame], tracks[text][run[-1].frame])
        ]

    def differ(self, before: float, after: float) -> bool:
        """Whether two answers are different, rather than one answer and the model's jitter."""
        before, after = self.confidence(before), self.confidence(after)
        crosses = (before >= 0.5) != (after >= 0.5)
        return abs(after - before) >= (0.15 if crosses else 0.35)


def _start_of_shot(views: Sequence[View]) -> View:
    """Return the first of the views that plainly belong with the last, so that a hard cut is found to the frame."""
    start = views[-1]
    for view in reversed(views[1:-1]):
        if CUT_RATIO * view.distance(views[-1]) >= view.distance(views[0]):
            break
        start = view
    return start


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch
