"""What a scorer plugin is. Sampling, caching, calibration and queueing are done for it.

class Brightness(Backend):
    def identity(self):
        return Identity(model="brightness", revision="1", wording="none")

    def log_odds(self, queries, context):
        return [[query.pictures[-1].pixels.mean() / 16 - 8 for _ in query.propositions] for query in queries]
"""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from neuse.v1.media_pb2 import Usage
from neuse_common.progress import Report
from neuse_scorer.cache import Cache
from neuse_scorer.settings import ScorerSettings

LONGEST_SIDE = 512  # pixels, for a plugin that names no size of its own


@dataclass(frozen=True)
class Identity:
    """All that decides a plugin's answers. Cached answers are tied to the whole of it."""

    model: str  # for people
    revision: str  # of the weights; empty only while they are yet to be fetched by `load`
    wording: str  # changes whenever the question does
    variant: str = ""  # whatever else moves answers, but too little to call for another calibration


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: NDArray[np.uint8]  # height x width x RGB, at the plugin's `picture_size`

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self.pixels.shape).encode() + self.pixels.tobytes()).hexdigest()


@dataclass(frozen=True)
class Query:
    pictures: tuple[Picture, ...]  # one frame or, for motion, a few in playing order
    propositions: tuple[str, ...]
    whole_video: bool = False  # the pictures span a video, and the question is whether it shows each at some time


@dataclass(frozen=True)
class Context:
    """What belongs to one caller."""

    report: Report = lambda progress: None
    cache: Cache = field(default_factory=Cache)  # also for a plugin's own results, such as encoded pictures
    cancelled: threading.Event = field(default_factory=threading.Event)
    _requests: list[tuple[str, int, int]] = field(default_factory=list, init=False)

    def count_usage(self, model: str, input_tokens: int, output_tokens: int) -> None:
        """Record one request to a hosted model. Safe in any thread."""
        self._requests.append((model, input_tokens, output_tokens))

    @property
    def usage(self) -> list[Usage]:
        totals: dict[str, Usage] = {}
        for model, input_tokens, output_tokens in self._requests:
            total = totals.setdefault(model, Usage(purpose="scoring", model=model))
            total.requests += 1
            total.input_tokens += input_tokens
            total.output_tokens += output_tokens
        return list(totals.values())

    def pause(self, seconds: float = 0) -> None:
        """Wait, but raise CancelledError as soon as the caller has gone."""
        if self.cancelled.wait(seconds):
            raise CancelledError


class Backend:
    """An entry point of the group `neuse.scorers`. `load` and `log_odds` block, and all run on one thread."""

    batch_size = 1  # the most queries in one call of `log_odds`; a hosted model should send them side by side
    reads_whole_video = False  # whether it may be sent queries with `whole_video`
    self_tested = False  # a general model, which without a profile must first tell drawn shapes and colours apart

    def __init__(self, settings: ScorerSettings) -> None:
        """Be quick, and raise NotConfigured for a setting that is missing."""
        self.settings = settings

    def identity(self) -> Identity:
        """Answer without loading the model or using the network."""
        raise NotImplementedError

    def load(self, context: Context) -> None:
        """Fetch and load the model. Called before the first query, and again if it failed."""

    def companion(self) -> Backend | None:
        """Return a cheap back end whose changes over time a profile may weigh in beside this one's."""
        return None

    def picture_size(self, width: int, height: int) -> tuple[int, int]:
        """Return the size to which a picture of this size is stretched. May be called before `load`."""
        scale = min(LONGEST_SIDE / max(width, height), 1)
        return max(round(width * scale), 1), max(round(height * scale), 1)

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        """Return a finite log(P(yes) / P(no)) for each proposition of each query, or raise a NeuseError."""
        raise NotImplementedError
