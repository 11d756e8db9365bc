"""The generator service's settings. Each plugin keeps its own beside its code."""

from __future__ import annotations

from pydantic import PositiveFloat, PositiveInt

from neuse_common.settings import EnvironmentSettings


class GeneratorSettings(EnvironmentSettings):
    generators: str = ""  # comma-separated plugins that `neuse serve` offers besides takes
    keyframe_editors: str = ""
    provider_poll_seconds: PositiveFloat = 5  # Runway asks for no less; pauses before retries are multiples of it
    provider_timeout_seconds: PositiveFloat = 180
    max_footage_bytes: PositiveInt = 1 << 30
