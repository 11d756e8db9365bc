"""Asks the models about one video: on a fixed grid, for whole tracks, or only as much as a verdict needs."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from neuse.errors import BadInput
from neuse_common.video import VideoProperties
from neuse_scorer.coarse_sampling import key_frames, sample_coarsely
from neuse_scorer.sampling import GRID_PER_SECOND, Sampler, Track
from neuse_scorer.tracks import Answers
from neuse_scorer.whole_video import ask_whole_video

MAX_SAMPLES = 20_000  # on the grid


@dataclass(frozen=True)
class Sampling:
    per_second: float = GRID_PER_SECOND
    fixed_grid: bool = False
    verdict_steps: int = 0  # zero asks for whole tracks

    def times(self, duration: float) -> list[float]:
        if not 0 < self.per_second < math.inf:
            raise BadInput("The number of samples a second must be above zero.")
        rate = self.per_second if self.fixed_grid else max(self.per_second, GRID_PER_SECOND)
        if duration * rate > MAX_SAMPLES:
            raise BadInput(
                f"Scoring {duration:,.0f} s at {rate:g} samples a second passes the limit of {MAX_SAMPLES:,} samples."
            )
        return [step / rate for step in range(max(math.ceil((duration - 1e-6) * rate), 1))]


@dataclass
class Samplers:
    model: Sampler
    companion: Sampler | None = None
    whole_video: Sampler | None = None  # the model again, shown one picture for each frame


def ask_about_video(
    samplers: Samplers,
    properties: VideoProperties,
    texts: Sequence[str],
    about_whole: Sequence[str],
    sampling: Sampling,
) -> dict[str, Answers]:
    """`about_whole` are the texts that are also asked of the video as a whole."""
    model, companion, times = samplers.model, samplers.companion, sampling.times(properties.duration)
    frames = [properties.index_at(seconds) for seconds in times]
    if sampling.fixed_grid:
        own = model.on_grid(sorted(set(frames)), texts)
        return {text: Answers(times, [own[text][frame] for frame in frames], [0] * len(times)) for text in texts}

    grid = sorted({*frames, len(properties.frame_times) - 1})
    keys = key_frames(grid, properties.frame_times, sampling.verdict_steps)
    if companion and sampling.verdict_steps:
        coarse = sample_coarsely(model, companion, grid, keys, texts)
        own, seen = ({text: getattr(coarse[text], name) for text in texts} for name in ("own", "companion"))
        shown = {text: coarse[text].shown for text in texts}
    else:
        own = model.on_grid(grid, texts)
        model.refine(own)
        on_grid = companion.on_grid(grid, about_whole) if companion and about_whole else {}
        seen = {text: _on_frames_of(own[text], grid, on_grid.get(text)) for text in texts}
        shown = {text: set(own[text]) for text in texts}

    encoded = {text: {frame: own[text][frame] for frame in shown[text].intersection(grid)} for text in about_whole}
    overall = ask_whole_video(samplers.whole_video, keys, encoded) if samplers.whole_video else {}
    return {
        text: Answers(
            times=[properties.frame_times[frame] for frame in sorted(own[text])],
            own=[own[text][frame] for frame in sorted(own[text])],
            companion=[seen[text][frame] for frame in sorted(own[text])],
            whole_video=overall.get(text, 0.0),
            estimated=[frame not in shown[text] for frame in sorted(own[text])],
        )
        for text in texts
    }


def _on_frames_of(own: Track, grid: Sequence[int], companion: Track | None) -> Track:
    """A frame between two of the grid takes the companion's answer from the one whose own answer is more like its."""
    if companion is None:
        return dict.fromkeys(own, 0.0)
    answers = dict(companion)
    for frame in own.keys() - companion.keys():
        after = bisect_left(grid, frame)
        answers[frame] = companion[min(grid[after - 1 : after + 1], key=lambda near: abs(own[near] - own[frame]))]
    return answers
