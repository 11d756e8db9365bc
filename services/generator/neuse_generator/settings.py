"""The generator service's settings. Each plugin keeps its own beside its code."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt
from pydantic_settings import NoDecode

from neuse_common.settings import EnvironmentSettings
from neuse_generator.plugin import Size


def _items(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


def _size(text: object) -> object:
    return text.lower().split("x") if isinstance(text, str) else text


# Annotated[tuple[...], *COMMA_SEPARATED] reads "a,b" where pydantic would want JSON.
COMMA_SEPARATED = (NoDecode, BeforeValidator(_items))
_Side = Annotated[int, Field(gt=0, le=8192, multiple_of=2)]
_Size = Annotated[tuple[_Side, _Side], BeforeValidator(_size), AfterValidator(Size._make)]
Sizes = Annotated[tuple[_Size, ...], *COMMA_SEPARATED, Field(min_length=1)]
Names = Annotated[tuple[str, ...], *COMMA_SEPARATED]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class GeneratorSettings(EnvironmentSettings):
    generators: Names = ()  # the plugins that `neuse serve` offers besides takes
    keyframe_editors: Names = ()
    provider_poll_seconds: PositiveFloat = 5  # Runway asks for no less; pauses before retries are multiples of it
    provider_timeout_seconds: PositiveFloat = 180
    max_footage_bytes: PositiveInt = 1 << 30
