"""Asks whether a video shows a statement at all, with a few of its frames in one question.

A small model tells that far better than it does from its answers for single frames.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from neuse_scorer.backend import Query
from neuse_scorer.sampling import Sampler, Track

FRAMES_SHOWN = 4
MISSED_LOG_ODDS = 1.0  # frames that all fall this far short of the peak have missed the event


def ask_whole_video(sampler: Sampler, keys: Sequence[int], tracks: Mapping[str, Track]) -> dict[str, float]:
    """Return log-odds for each statement. The tracks hold the key frames, and only frames that are already encoded."""
    asked: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for text, track in tracks.items():
        asked[frames_to_show(keys, track)].append(text)
    wanted = sorted({frame for frames in asked for frame in frames})
    sampler.advance(0, len(asked))
    views = {view.frame: view for view in sampler.read(wanted)}
    answers: dict[str, float] = {}
    for frames, texts in asked.items():
        pictures = [views[frames[0]]]
        for frame in frames[1:]:
            if not views[frame].looks_like(pictures[-1]):
                pictures.append(views[frame])
        [row] = sampler.ask([Query(tuple(view.pictures[0] for view in pictures), tuple(texts), whole_video=True)])
        answers |= zip(texts, row, strict=True)
        sampler.advance(1, 0)
    return answers


def frames_to_show(keys: Sequence[int], track: Track) -> tuple[int, ...]:
    """Take a run of key frames around the peak, so that most statements share them, but do not miss a brief event."""
    peak = max(sorted(track), key=track.__getitem__)
    last_start = max(len(keys) - FRAMES_SHOWN, 0)
    runs = (list(keys[start:][:FRAMES_SHOWN]) for start in (*range(0, last_start, FRAMES_SHOWN - 1), last_start))
    frames = next(run for run in runs if run[-1] >= peak)
    if max(track[frame] for frame in frames) < track[peak] - MISSED_LOG_ODDS:
        frames[min(range(len(frames)), key=lambda place: abs(frames[place] - peak))] = peak
    return tuple(sorted(frames))
