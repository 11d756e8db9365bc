"""What a calibration found: the profile, and its figures on held-out data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neuse.errors import BadInput
from neuse_scorer.backend import Identity
from neuse_scorer.calibration import fitting
from neuse_scorer.calibration.fitting import Labels, Mapping, Numbers, Sweep
from neuse_scorer.calibration.labelled import Labelled
from neuse_scorer.calibration.profile import Profile

MIN_AUROC = 0.6


@dataclass(frozen=True)
class Outcome:
    raw: Numbers  # the model's log-odds
    labels: Labels
    held_out: Numbers  # after a mapping that never saw the pair's group
    mapping: Mapping  # fitted on everything

    @classmethod
    def of(cls, raw: Numbers, data: Labelled) -> Outcome:
        labels = np.array(data.labels)
        outcome = cls(raw, labels, fitting.held_out(raw, labels, data.groups), fitting.fit(raw, labels))
        if outcome.sweep.auroc < MIN_AUROC or outcome.mapping.slope <= 0:
            raise BadInput(
                f"The model hardly tells this data's true pairs from its false ones (AUROC {outcome.sweep.auroc:.2f}), "
                "so no profile was saved; check the labels, or try a larger model."
            )
        return outcome

    @cached_property
    def sweep(self) -> Sweep:
        return fitting.sweep(self.raw, self.labels)

    def figures(self, current: Profile | None) -> dict[str, dict[str, float]]:
        ways = {"before": self.raw, "after": self.held_out}
        if current:
            ways["current"] = Mapping(current.slope, current.intercept).apply(self.raw)
        return {way: fitting.figures(log_odds, self.labels) for way, log_odds in ways.items()}

    def profile(self, name: str, identity: Identity, fitted_on: str) -> Profile:
        held_out = {f"held_out_{key}": value for key, value in fitting.figures(self.held_out, self.labels).items()}
        measurements = {"pairs": len(self.raw), "auroc": self.sweep.auroc, **held_out}
        return Profile(
            name=name,
            model=identity.model,
            revision=identity.revision,
            wording=identity.wording,
            slope=self.mapping.slope,
            intercept=self.mapping.intercept,
            fitted_on=fitted_on,
            measurements={key: round(value, 4) for key, value in measurements.items()},
        )
