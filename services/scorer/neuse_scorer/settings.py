"""The scorer's settings."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from pydantic import Field

from neuse_common.settings import EnvironmentSettings


class ScorerSettings(EnvironmentSettings):
    scorer: str = "transformers"  # the plugin
    scorer_model: str = ""  # empty means the plugin's default
    scorer_profile: Path | None = None  # unset means the saved or shipped profile that fits the model
    scorer_companion_model: str = ""  # the SigLIP model that helps the transformers plugin; empty means the default
    second_scorer: str = ""  # a plugin to ask about the steps that the first leaves in doubt; empty means none
    second_scorer_model: str = ""
    scorer_device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    scorer_precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    scorer_motion_frames: int = Field(1, ge=1, le=3)  # shown for a proposition about motion
    scorer_cache_bytes: int = Field(1 << 30, ge=0)
    scorer_max_calls: int = Field(32, ge=1)  # in flight at once; one more is refused

    @property
    def second(self) -> ScorerSettings | None:
        """The settings of the second scorer. Naming only a model means another model of the same plugin."""
        if not (self.second_scorer or self.second_scorer_model):
            return None
        own = {"scorer": self.second_scorer or self.scorer, "scorer_model": self.second_scorer_model}
        return self.model_copy(update=own | {"scorer_profile": None})
