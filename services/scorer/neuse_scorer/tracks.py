"""One statement's answers over a video, and the Scores message that several make."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from neuse.v1.media_pb2 import Scores
from neuse_scorer.calibration.fitting import Numbers
from neuse_scorer.claims import claims, confidence

COMPANION_CHANGE_LIMIT = 4.0  # log-odds; a cut to another scene moves SigLIP by far more, whatever the statement


class Answers(NamedTuple):
    """Log-odds as the models gave them. Each holds from its time until the next."""

    times: list[float]
    own: list[float]
    companion: list[float]  # zeros if none was asked
    whole_video: float = 0  # that the video shows the statement at all, if that was asked
    estimated: Sequence[bool] = ()  # by time: the model was not shown that frame

    @property
    def presence(self) -> Numbers:
        """What says whether the statement is ever shown."""
        return np.array([self.whole_video, max(self.own), max(self.companion)])

    def changes(self, duration: float) -> Numbers:
        """Return what says when it is shown: a row for each time, with each model's distance from its mean."""
        values = np.array([self.own, self.companion])
        own, companion = values - np.average(values, 1, np.diff(self.times, append=duration), keepdims=True)
        return np.column_stack([own, COMPANION_CHANGE_LIMIT * np.tanh(companion / COMPANION_CHANGE_LIMIT)])


def on_common_times(
    propositions: Sequence[str], tracks: Mapping[str, tuple[Answers, Numbers]], duration: float
) -> Scores:
    """`tracks` holds the answers and the confidences of each statement that the propositions claim."""
    times = sorted({seconds for answers, _ in tracks.values() for seconds in answers.times})
    held, estimated = {}, {}
    for text, (answers, confidences) in tracks.items():
        samples = np.searchsorted(answers.times, times, side="right") - 1
        held[text] = confidences[samples]
        estimated[text] = np.array(answers.estimated or [False] * len(answers.times))[samples]
    scores = Scores(times=times, duration_seconds=duration)
    for text in propositions:
        parts = claims(text)
        moments = ({part.statement: held[part.statement][place] for part in parts} for place in range(len(times)))
        track = scores.tracks.add(proposition=text, confidences=[confidence(parts, moment) for moment in moments])
        if (flags := np.any([estimated[part.statement] for part in parts], axis=0)).any():
            track.estimated.extend(flags.tolist())
    return scores
