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
    scorer_device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    scorer_precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    scorer_motion_frames: int = Field(1, ge=1, le=3)  # shown for a proposition about motion
    scorer_cache_bytes: int = Field(1 << 30, ge=0)
    scorer_max_calls: int = Field(32, ge=1)  # in flight at once; one more is refused
