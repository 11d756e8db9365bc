"""A simulated scorer that errs as often as the default one. `python -m benchmarks.simulated_scorer` fits it.

Like the real scorer, it judges separately whether a clip shows a statement and when. The first is one Gaussian draw of
log-odds, which becomes the track's peak. Of that draw's variance, 80% is shared by all clips of one scene, which is an
assumption. The second is the truth plus noise that drifts with a correlation time of 1 s, sampled twice a second.

Its six parameters are fitted so that the real checker, on simulated clips of one or two steps, passes and fails each
kind of story as often as `python -m benchmarks.order` measured on real clips. Each rate is met to about 7 points. Fit
it again whenever those rates or the checker's rule for order change.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neuse.defaults import DEFAULT_THRESHOLD
from neuse.v1.checker_pb2 import RateEditsRequest
from neuse_checker import calls
from neuse_common.answers import FAILING_BELOW

SAMPLE_SECONDS = 0.5
DRIFT_SECONDS = 1.0
SCENE_SHARE = 0.8
# The shares of stories that pass and that fail. Of the rest, neuse cannot tell.
MEASURED_RATES = {
    "true": (0.45, 0.08),
    "missing step": (0.10, 0.51),
    "wrong order": (0.025, 0.68),  # the mean of swapped stories and of clips played backwards
    "one step, shown": (0.84, 0.01),
    "one step, not shown": (0.27, 0.27),
}

Span = tuple[float, float]
_DAMPINGS = (0.002, 0.02, 0.2)  # each round of the fit takes the best of these, or stays where it is
_FIRST_HALF, _SECOND_HALF = [(0.25, 2.25)], [(2.75, 4.75)]
_STORIES = {
    "true": (_FIRST_HALF, _SECOND_HALF),
    "missing step": (_FIRST_HALF, []),
    "wrong order": (_SECOND_HALF, _FIRST_HALF),
    "one step, shown": (_FIRST_HALF,),
    "one step, not shown": ([],),
}


class SimulatedScorer(NamedTuple):
    """All but `separation` are in log-odds."""

    shown_mean: float
    shown_deviation: float
    unshown_mean: float
    unshown_deviation: float
    separation: float  # between moments with and without the event, in deviations of the noise
    noise_deviation: float

    def confidences(self, holds: np.ndarray, scene_error: float, random: np.random.Generator) -> np.ndarray:
        """Return a track, given the truth at each sample and the scene's own standard normal draw."""
        error = math.sqrt(SCENE_SHARE) * scene_error + math.sqrt(1 - SCENE_SHARE) * random.normal()
        mean, deviation = self[:2] if holds.any() else self[2:4]
        memory = math.exp(-SAMPLE_SECONDS / DRIFT_SECONDS)
        noise = random.normal(size=len(holds))
        for index in range(1, len(noise)):
            noise[index] = memory * noise[index - 1] + math.sqrt(1 - memory**2) * noise[index]
        timing = self.noise_deviation * (self.separation * holds + noise)
        return 1 / (1 + np.exp(-(mean + deviation * error + timing - timing.max())))


FITTED = SimulatedScorer(1.35, 1.05, 0.0, 0.74, 1.07, 0.92)


def sample_times(seconds: float) -> np.ndarray:
    return np.arange(0, seconds, SAMPLE_SECONDS)


def truth_at(times: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    return np.array([any(start <= time < end for start, end in spans) for time in times], float)


def story_rates(scorer: SimulatedScorer, stories: int, seed: int) -> dict[str, tuple[float, float]]:
    """Return what corresponds to MEASURED_RATES."""
    random, times, rates = np.random.default_rng(seed), sample_times(5), {}
    for kind, steps in _STORIES.items():
        request = RateEditsRequest(spec='"a" THEN "b"' if len(steps) == 2 else 'EVENTUALLY "a"')
        truths = [truth_at(times, spans) for spans in steps]
        for name in map(str, range(stories)):
            scores = request.sources[name]
            scores.times.extend(times)
            scores.duration_seconds = 5
            for proposition, holds in zip("ab", truths, strict=False):
                confidences = scorer.confidences(holds, random.normal(), random)
                scores.tracks.add(proposition=proposition, confidences=confidences.tolist())
            request.edits.add().clips.add(digest=name, end_seconds=5)
        chances = np.array([rating.probability for rating in calls.rate_edits(request).ratings])
        rates[kind] = float((chances >= DEFAULT_THRESHOLD).mean()), float((chances < FAILING_BELOW).mean())
    return rates


def fit(stories: int = 1500, rounds: int = 5, step: float = 0.05) -> SimulatedScorer:
    """Damped Gauss-Newton steps from FITTED, with the same random numbers for every trial."""

    def misfit(parameters: np.ndarray) -> np.ndarray:
        rates = story_rates(SimulatedScorer(*parameters), stories, seed=0)
        return np.ravel([np.subtract(rates[kind], measured) for kind, measured in MEASURED_RATES.items()])

    parameters, identity = np.array(FITTED), np.eye(len(FITTED))
    for _ in range(rounds):
        errors = misfit(parameters)
        slopes = np.array([(misfit(parameters + step * axis) - errors) / step for axis in identity]).T
        moves = (np.linalg.solve(slopes.T @ slopes + damping * identity, slopes.T @ errors) for damping in _DAMPINGS)
        parameters = min(parameters, *(parameters - move for move in moves), key=lambda each: sum(misfit(each) ** 2))
    return SimulatedScorer(*parameters.round(2).tolist())


if __name__ == "__main__":
    print(fitted := fit())
    for kind, (passed, failed) in story_rates(fitted, 4000, seed=1).items():
        print(f"{kind}: pass {passed:.1%}, fail {failed:.1%}; measured {MEASURED_RATES[kind]}")
