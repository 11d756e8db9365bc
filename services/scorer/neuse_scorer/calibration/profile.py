"""A calibration profile: the mapping from one model's log-odds, under one wording, to confidences."""

from __future__ import annotations

import hashlib
import math
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from neuse.errors import NotConfigured
from neuse_scorer.backend import Identity
from neuse_scorer.calibration.fitting import Numbers
from neuse_scorer.tracks import Answers

SHIPPED = Path(__file__).parent / "profiles"
UNCALIBRATED = "uncalibrated"
SELF_TESTED = "self-tested"


class OverTime(BaseModel):
    """Calibrates apart whether a video shows a statement, which sets the track's peak, and when, which is its shape."""

    model_config = ConfigDict(frozen=True)

    presence_slopes: tuple[FiniteFloat, FiniteFloat, FiniteFloat]  # of `Answers.presence`
    presence_intercept: FiniteFloat
    change_slopes: tuple[FiniteFloat, FiniteFloat]  # of `Answers.changes`
    companion_revision: str = ""  # empty if there is no companion
    fitted_on: str = ""

    def peak(self, answers: Answers) -> float:
        return float(answers.presence @ self.presence_slopes) + self.presence_intercept

    def log_odds(self, answers: Answers, duration: float) -> Numbers:
        shape: Numbers = answers.changes(duration) @ np.array(self.change_slopes)
        return self.peak(answers) + shape - float(shape.max())


class Profile(BaseModel):
    """confidence = sigmoid(slope * log_odds + intercept), for a frame by itself. `over_time` is for a whole video."""

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    name: str
    model: str  # for people: a model matches by revision, wherever its files lie
    revision: str
    wording: str
    slope: FiniteFloat = Field(gt=0)
    intercept: FiniteFloat
    fitted_on: str = ""  # the data, in words
    measurements: dict[str, float] = {}
    over_time: OverTime | None = None

    def confidence(self, log_odds: float) -> float:
        return 0.5 + 0.5 * math.tanh((self.slope * log_odds + self.intercept) / 2)  # a sigmoid that cannot overflow

    def fits(self, identity: Identity) -> bool:
        return (self.revision, self.wording) == (identity.revision, identity.wording)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{path.name}.part")
        unfinished.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
        unfinished.replace(path)


def read_profile(path: Path) -> Profile:
    try:
        return Profile.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise NotConfigured(f"The calibration profile {path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("format_version",):
            raise NotConfigured(f"The calibration profile {path} needs a newer release of neuse.") from None
        cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise NotConfigured(f"The calibration profile {path} is not valid ({cause}).") from None


def saved_path(home: Path, identity: Identity) -> Path:
    """Return where a home keeps the user's own profile for a model."""
    key = hashlib.sha256(f"{identity.revision}\n{identity.wording}".encode()).hexdigest()[:16]
    return home / "calibration" / f"{key}.json"


def find_profile(identity: Identity, home: Path, chosen: Path | None = None) -> Profile:
    """Return the chosen profile, else the home's, else a shipped one, else the model's own odds as `UNCALIBRATED`."""
    if chosen:
        profile = read_profile(chosen.expanduser())
        if identity.revision and not profile.fits(identity):
            raise NotConfigured(
                f"The calibration profile {chosen} was fitted to other weights or another wording than "
                f"{identity.model} now has; run neuse calibrate again."
            )
        return profile
    for path in (saved_path(home, identity), *sorted(SHIPPED.glob("*.json"))):
        if path.exists() and (profile := read_profile(path)).fits(identity):
            return profile
    return Profile(
        name=UNCALIBRATED,
        model=identity.model,
        revision=identity.revision,
        wording=identity.wording,
        slope=1,
        intercept=0,
    )
