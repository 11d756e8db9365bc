"""A video and propositions in, confidences over time out. All of it blocks.

pipeline = Pipeline(ScorerSettings.load(), home)
scores = pipeline.score(path, digest, ["a dog is visible"], Sampling(), Context(cache=pipeline.cache))
"""

from __future__ import annotations

import json
import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path

from neuse import __version__, plugins
from neuse.errors import BadInput
from neuse.v1 import media_pb2
from neuse_common import video
from neuse_common.progress import Report
from neuse_scorer.backend import Backend, Context, Picture, Query
from neuse_scorer.cache import DiskCache, Key
from neuse_scorer.calibration.profile import UNCALIBRATED, Profile, find_profile
from neuse_scorer.claims import claims, confidence
from neuse_scorer.model import SharedModel
from neuse_scorer.motion import window_offsets
from neuse_scorer.sampling import GRID_PER_SECOND, Sampler, Track, View
from neuse_scorer.settings import ScorerSettings

MAX_PROPOSITIONS = 64
MAX_PROPOSITION_CHARACTERS = 500
MAX_SAMPLES = 20_000  # on the grid

Steps = list[tuple[float, float]]  # (seconds, the confidence from then on)


@dataclass(frozen=True)
class Sampling:
    per_second: float = GRID_PER_SECOND
    fixed_grid: bool = False

    def times(self, duration: float) -> list[float]:
        if not 0 < self.per_second < math.inf:
            raise BadInput("The number of samples a second must be above zero.")
        rate = self.per_second if self.fixed_grid else max(self.per_second, GRID_PER_SECOND)
        if duration * rate > MAX_SAMPLES:
            raise BadInput(
                f"Scoring {duration:,.0f} s at {rate:g} samples a second passes the limit of {MAX_SAMPLES:,} samples."
            )
        return [step / rate for step in range(max(math.ceil((duration - 1e-6) * rate), 1))]


class Pipeline:
    def __init__(self, settings: ScorerSettings, home: Path, backend: Backend | None = None) -> None:
        self.settings = settings
        self.backend: Backend = backend or plugins.load("scorers", settings.scorer)(settings)
        self.model = SharedModel(self.backend)
        self.cache = DiskCache(home / "cache" / "scores-v1.sqlite", settings.scorer_cache_bytes)
        self._home = home

    def profile(self) -> Profile:
        """Read anew for each call, so that a profile saved meanwhile counts."""
        return find_profile(self.backend.identity(), self._home, self.settings.scorer_profile)

    def prepare(self, propositions: Sequence[str], sampling: Sampling, duration: float, context: Context) -> None:
        """Raise what `score` would for any video of this length."""
        _check(propositions)
        sampling.times(duration)
        self.model.load(context)
        self.profile()

    def score(
        self, path: Path, digest: str, propositions: Sequence[str], sampling: Sampling, context: Context
    ) -> media_pb2.Scores:
        """Score the file at `path`, whose content `digest` names. Tracks that are cached need no decoding."""
        _check(propositions)
        properties = video.probe(path)
        times = sampling.times(properties.duration)
        identity = self.model.identity(context)
        profile = self.profile()
        statements = [claim.statement for text in propositions for claim in claims(text)]
        windows = {text: window_offsets(text, self.settings.scorer_motion_frames) for text in statements}
        method = (__version__, *astuple(identity), profile.slope, profile.intercept, *astuple(sampling))
        keys: dict[str, Key] = {text: ("track", digest, text, len(windows[text]), *method) for text in windows}
        cached = zip(keys, context.cache.get(list(keys.values())), strict=True)
        steps: dict[str, Steps] = {text: json.loads(value) for text, value in cached if value}

        progress = _Progress(context.report)
        for offsets in sorted({windows[text] for text in keys if text not in steps}):
            sampler = Sampler(
                properties.frame_times,
                partial(self.views, path, offsets, context),
                partial(self._confidences, profile, context),
                self.backend.batch_size,
                progress.advance,
            )
            texts = [text for text in keys if text not in steps and windows[text] == offsets]
            new = _sample(sampler, properties, texts, times, sampling.fixed_grid)
            context.cache.put({keys[text]: json.dumps(new[text]).encode() for text in new})
            steps |= new
        scores = _on_common_times(propositions, steps, properties.duration)
        scores.usage.extend(context.usage)
        if profile.name == UNCALIBRATED:
            scores.warnings.append(
                f"The scorer model {identity.model} is uncalibrated, so its confidences may lean to yes or to no; "
                "neuse calibrate fits a profile for it."
            )
        return scores

    def close(self) -> None:
        self.model.close()
        self.cache.close()

    def views(self, path: Path, offsets: Sequence[float], context: Context, frames: Sequence[int]) -> Iterator[View]:
        """Yield what the model is shown for each of some rising frame numbers."""
        properties = video.probe(path)
        size = self.backend.picture_size(properties.width, properties.height)
        starts, last = [properties.frame_times[frame] for frame in frames], properties.frame_times[-1]
        streams = [video.frames_at(path, [min(max(t + offset, 0), last) for t in starts]) for offset in offsets]
        for frame, window in zip(frames, zip(*streams, strict=True), strict=True):
            context.pause()
            yield View(frame, tuple(Picture(decoded.rgb(*size)) for decoded in window))

    def _confidences(self, profile: Profile, context: Context, queries: Sequence[Query]) -> list[list[float]]:
        return [[profile.confidence(value) for value in row] for row in self.model.log_odds(queries, context)]


class _Progress:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._done = self._total = 0

    def advance(self, done: int, added: int) -> None:
        self._done += done
        self._total += added
        self._report(media_pb2.Progress(stage="Scoring frames", done=self._done, total=self._total))


def _check(propositions: Sequence[str]) -> None:
    if not 0 < len(propositions) <= MAX_PROPOSITIONS:
        raise BadInput(f"Give between 1 and {MAX_PROPOSITIONS} propositions, not {len(propositions)}.")
    if not all(text.strip() for text in propositions):
        raise BadInput("A proposition is empty.")
    if max(map(len, propositions)) > MAX_PROPOSITION_CHARACTERS:
        raise BadInput(f"A proposition is longer than the limit of {MAX_PROPOSITION_CHARACTERS} characters.")


def _sample(
    sampler: Sampler, properties: video.VideoProperties, texts: Sequence[str], times: Sequence[float], fixed: bool
) -> dict[str, Steps]:
    frames = [properties.index_at(seconds) for seconds in times]
    tracks: dict[str, Track]
    if fixed:
        tracks = sampler.on_grid(sorted(set(frames)), texts)
        return {text: [(t, tracks[text][frame]) for t, frame in zip(times, frames, strict=True)] for text in texts}
    tracks = sampler.on_grid(sorted({*frames, len(properties.frame_times) - 1}), texts)
    sampler.refine(tracks)
    return {text: [(properties.frame_times[f], tracks[text][f]) for f in sorted(tracks[text])] for text in texts}


def _on_common_times(propositions: Sequence[str], steps: dict[str, Steps], duration: float) -> media_pb2.Scores:
    times = sorted({seconds for track in steps.values() for seconds, _ in track})
    held = [
        {text: track[bisect_right(track, seconds, key=itemgetter(0)) - 1][1] for text, track in steps.items()}
        for seconds in times
    ]
    scores = media_pb2.Scores(times=times, duration_seconds=duration)
    for text in propositions:
        parts = claims(text)
        scores.tracks.add(proposition=text, confidences=[confidence(parts, moment) for moment in held])
    return scores
