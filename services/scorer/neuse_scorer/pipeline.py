"""A video and propositions in, confidences over time out. All of it blocks.

pipeline = Pipeline(ScorerSettings.load(), home)
scores = pipeline.score(path, digest, ["a dog is visible"], Sampling(), Context(cache=pipeline.cache))
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image

from neuse import __version__, plugins
from neuse.errors import BadInput, NotConfigured
from neuse.v1 import media_pb2
from neuse_common import video
from neuse_common.progress import Report
from neuse_scorer.backend import Backend, Context, Identity, Picture, Query
from neuse_scorer.cache import DiskCache, Key
from neuse_scorer.calibration.fitting import sigmoid
from neuse_scorer.calibration.profile import SELF_TESTED, UNCALIBRATED, Profile, find_profile
from neuse_scorer.calibration.self_test import self_tested_profile
from neuse_scorer.claims import claims, is_about_visibility
from neuse_scorer.model import SharedModel
from neuse_scorer.motion import window_offsets
from neuse_scorer.sampling import Sampler
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.tracks import Answers, on_common_times
from neuse_scorer.video_answers import Samplers, Sampling, ask_about_video
from neuse_scorer.views import ViewReader

MAX_PROPOSITIONS = 64
MAX_PROPOSITION_CHARACTERS = 500
_STILL = (0.0,)  # the offsets of a view that holds one picture
_WARNINGS = {
    UNCALIBRATED: "is uncalibrated, so its confidences may lean to yes or to no",
    SELF_TESTED: "is calibrated only on its self-test's drawings, so its confidences may lean to yes or to no",
}


class Pipeline:
    def __init__(self, settings: ScorerSettings, home: Path, backend: Backend | None = None) -> None:
        self.settings = settings
        self.backend: Backend = backend or plugins.load("scorers", settings.scorer)(settings)
        self.model = SharedModel(self.backend)
        self.cache = DiskCache(home / "cache" / "scores-v1.sqlite", settings.scorer_cache_bytes)
        self._home = home
        self._self_tested: dict[Identity, Profile] = {}

    @cached_property
    def companion(self) -> SharedModel | None:
        backend = self.backend.companion()
        return SharedModel(backend) if backend else None

    def profile(self) -> Profile:
        """Read anew for each call, so that a profile saved meanwhile counts."""
        return find_profile(self.backend.identity(), self._home, self.settings.scorer_profile)

    def load(self, context: Context) -> Profile:
        """Load every model that scoring will need, and raise whatever it would about them."""
        self.model.load(context)
        profile = self._tested_profile(context)
        if companion := self._companion_for(profile, context):
            companion.load(context)
        return profile

    def prepare(self, propositions: Sequence[str], sampling: Sampling, duration: float, context: Context) -> None:
        """Raise what `score` would for any video of this length."""
        _check(propositions)
        sampling.times(duration)
        self.load(context)

    def score(
        self, path: Path, digest: str, propositions: Sequence[str], sampling: Sampling, context: Context
    ) -> media_pb2.Scores:
        """Score the file at `path`, whose content `digest` names. On a fixed grid, each frame is judged by itself."""
        _check(propositions)
        duration = video.probe(path).duration
        sampling.times(duration)
        profile = self._tested_profile(context)
        over_time = None if sampling.fixed_grid else profile.over_time
        statements = [claim.statement for text in propositions for claim in claims(text)]
        tracks = {}
        for text, answers in self.answers(path, digest, statements, sampling, profile, context).items():
            if over_time and not is_about_visibility(text):
                tracks[text] = answers, sigmoid(over_time.log_odds(answers, duration))
            else:
                tracks[text] = answers, np.array([profile.confidence(value) for value in answers.own])
        scores = on_common_times(propositions, tracks, duration)
        scores.usage.extend(context.usage)
        if warning := _WARNINGS.get(profile.name):
            scores.warnings.append(
                f"The scorer model {profile.model} {warning}; neuse calibrate fits a profile for it."
            )
        return scores

    def answers(
        self, path: Path, digest: str, statements: Sequence[str], sampling: Sampling, profile: Profile, context: Context
    ) -> dict[str, Answers]:
        """Ask the models all that the profile weighs. Tracks that are cached need no decoding."""
        over_time = profile.over_time is not None and not sampling.fixed_grid
        companion = self._companion_for(profile, context) if over_time else None
        whole_video = over_time and self.backend.reads_whole_video
        if not companion:
            sampling = replace(sampling, verdict_steps=0)
        models = [self.model, companion] if companion else [self.model]
        identities = [part for model in models for part in astuple(model.identity(context))]
        method = (__version__, *identities, profile.slope, profile.intercept, whole_video, *astuple(sampling))
        windows = {text: window_offsets(text, self.settings.scorer_motion_frames) for text in statements}
        keys: dict[str, Key] = {
            text: ("track", "log-odds", digest, text, len(windows[text]), *method) for text in windows
        }
        cached = zip(keys, context.cache.get(list(keys.values())), strict=True)
        known = {text: Answers(*json.loads(value)) for text, value in cached if value}
        if companion and keys.keys() - known.keys():
            self.model.start_loading(context)  # while the companion, which is asked first, loads too

        progress = _Progress(context.report)
        for offsets in sorted({windows[text] for text in keys if text not in known}):
            texts = [text for text in keys if text not in known and windows[text] == offsets]
            samplers = self._samplers(path, offsets, companion, whole_video, profile, progress, context)
            actions = [text for text in texts if not is_about_visibility(text)]
            own_sampling = sampling if offsets == _STILL else replace(sampling, verdict_steps=0)
            new = ask_about_video(samplers, video.probe(path), texts, actions, own_sampling)
            context.cache.put({keys[text]: json.dumps(new[text]).encode() for text in new})
            known |= new
        return known

    def close(self) -> None:
        self.model.close()
        if companion := vars(self).get("companion"):
            companion.close()
        self.cache.close()

    def _samplers(
        self,
        path: Path,
        offsets: tuple[float, ...],
        companion: SharedModel | None,
        whole_video: bool,
        profile: Profile,
        progress: _Progress,
        context: Context,
    ) -> Samplers:
        readers = {each: ViewReader(self.backend, path, each, context) for each in {offsets, _STILL}}
        times = video.probe(path).frame_times

        def sampler(model: SharedModel, ask: Callable[..., list[list[float]]], reader: ViewReader) -> Sampler:
            asking = partial(ask, model, context=context)
            return Sampler(times, reader.read, asking, model.backend.batch_size, progress.advance, profile.confidence)

        return Samplers(
            sampler(self.model, SharedModel.log_odds, readers[offsets]),
            sampler(companion, _ask_resized, readers[_STILL]) if companion else None,
            sampler(self.model, SharedModel.log_odds, readers[_STILL]) if whole_video else None,
        )

    def _tested_profile(self, context: Context) -> Profile:
        identity = self.model.identity(context)
        profile = self.profile()
        if profile.name != UNCALIBRATED or not self.backend.self_tested:
            return profile
        if identity not in self._self_tested:
            self._self_tested[identity] = self_tested_profile(self.model, context)
        return self._self_tested[identity]

    def _companion_for(self, profile: Profile, context: Context) -> SharedModel | None:
        if not (profile.over_time and profile.over_time.companion_revision):
            return None
        if not self.companion or self.companion.identity(context).revision != profile.over_time.companion_revision:
            raise NotConfigured(
                f"The calibration profile {profile.name} was fitted with another companion model than "
                "NEUSE_SCORER_COMPANION_MODEL names; run neuse calibrate again."
            )
        return self.companion


def _ask_resized(model: SharedModel, queries: Sequence[Query], context: Context) -> list[list[float]]:
    """Show a model pictures that were decoded for another, which saves decoding the video twice."""

    def resized(picture: Picture) -> Picture:
        image = Image.fromarray(picture.pixels)
        return Picture(np.array(image.resize(model.backend.picture_size(*image.size), Image.Resampling.BILINEAR)))

    return model.log_odds([replace(query, pictures=tuple(map(resized, query.pictures))) for query in queries], context)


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
