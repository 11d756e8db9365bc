"""The table of hosted models: models.toml, with the user's own file laid over it."""

from __future__ import annotations

import tomllib
from abc import ABC
from collections.abc import Mapping, Sequence
from datetime import date
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from neuse.errors import NotConfigured
from neuse_common.settings import EnvironmentSettings
from neuse_generator.generators.request_templates import PLACEHOLDERS, fill, placeholders
from neuse_generator.plugin import HostedGenerator, Model, Shot, Size
from neuse_generator.settings import Dollars

BUILT_IN = Path(__file__).with_name("models.toml")


class ModelTableSettings(EnvironmentSettings):
    models_file: Path | None = None


def _lengths(value: object) -> object:
    if not isinstance(value, str):
        return value
    first, _, last = value.partition("-")
    return range(int(first), int(last or first) + 1)


_Lengths = Annotated[tuple[PositiveFloat, ...], BeforeValidator(_lengths)]
_SizeName = Annotated[str, Field(pattern=r"^[1-9]\d+([pP]|x[1-9]\d+)$")]  # such as 720p or 1104x832
_Shape = Annotated[str, Field(pattern=r"^[1-9]\d*:[1-9]\d*$")]


class ModelEndpoint(BaseModel, extra="forbid"):
    endpoint: str = Field(pattern=r"^\w[\w./-]*$")
    input: dict[str, JsonValue] = {}


class ModelEntry(BaseModel, extra="forbid"):
    """One model of the table.

    If it has endpoints, their placeholders determine what it can do. Otherwise the Boolean fields do.
    """

    source: str = ""
    read: date | None = None
    retired: date | bool = False
    successor: str = ""

    seconds: _Lengths = ()
    reference_seconds: _Lengths = ()
    shapes: tuple[_Shape, ...] = Field(("16:9", "9:16"), min_length=1)
    dollars: dict[_SizeName, Dollars] = {}
    silent_dollars: dict[_SizeName, Dollars] = {}
    image_only_sizes: tuple[_SizeName, ...] = ()
    max_references: NonNegativeInt = 0
    max_prompt_length: PositiveInt = Model.max_prompt_length

    text_to_video: bool = True
    image_to_video: bool = True
    last_frame: bool = False
    negative_prompt: bool = False
    references_with_frames: bool = False

    input: dict[str, JsonValue] = {}  # for all the endpoints
    text: ModelEndpoint | None = None
    image: ModelEndpoint | None = None
    frames: ModelEndpoint | None = None  # for a first and a last frame, where `image` takes no last
    references: ModelEndpoint | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.gone and not (self.seconds and self.dollars):
            raise ValueError("it needs seconds and dollars")
        needs = [(self.text, "prompt"), (self.image, "first_frame"), (self.frames, "last_frame")]
        for endpoint, needed in [*needs, (self.references, "references")]:
            if unknown := self._placeholders_of(endpoint) - PLACEHOLDERS:
                raise ValueError(f"there is no placeholder ${min(unknown)}")
            # A length or a size that is priced but never sent would leave the bill to the provider's default.
            priced = {"seconds"} if len(self.seconds) > 1 else set()
            if len(self.dollars) > 1 and "width" not in self._placeholders_of(endpoint):
                priced.add("resolution")
            if endpoint and (missing := ({needed, "prompt"} | priced) - self._placeholders_of(endpoint)):
                raise ValueError(f"the input of {endpoint.endpoint} lacks ${min(missing)}")
        return self

    @property
    def gone(self) -> bool:
        return self.retired if isinstance(self.retired, bool) else self.retired <= date.today()

    @property
    def endpoints(self) -> list[ModelEndpoint]:
        return [endpoint for endpoint in (self.text, self.image, self.frames, self.references) if endpoint]

    def model(self, name: str) -> Model:
        sizes = self._sizes()
        can = self.model_dump(
            include={"text_to_video", "image_to_video", "last_frame", "negative_prompt", "references_with_frames"}
        )
        optional_sound, max_references = bool(self.silent_dollars), self.max_references
        if self.endpoints:
            everywhere = set.intersection(*map(self._placeholders_of, self.endpoints))
            optional_sound, max_references = "sound" in everywhere, max_references if self.references else 0
            can = {
                "text_to_video": bool(self.text),
                "image_to_video": bool(self.image),
                "last_frame": "last_frame" in self._placeholders_of(self.frames or self.image),
                "negative_prompt": "negative_prompt" in everywhere,
                "references_with_frames": {"first_frame", "last_frame"} <= self._placeholders_of(self.references),
            }
        silent = self.dollars | self.silent_dollars
        return Model(
            name,
            sorted(self.seconds),
            {size: self.dollars[tier] for size, (tier, _) in sizes.items()},
            silent_sizes={size: silent[tier] for size, (tier, _) in sizes.items()} if optional_sound else None,
            image_only_sizes=[size for size, (tier, _) in sizes.items() if tier in self.image_only_sizes],
            reference_seconds=sorted(self.reference_seconds),
            max_references=max_references,
            max_prompt_length=self.max_prompt_length,
            **can,
        )

    def request(self, shot: Shot, frame_urls: Sequence[str], reference_urls: Sequence[str]) -> tuple[str, JsonValue]:
        """Return the endpoint that serves a shot, and the body for it."""
        by_frame_count = (self.text, self.image, self.frames or self.image)
        endpoint = self.references if reference_urls else by_frame_count[len(frame_urls)]
        assert endpoint is not None, "orders are checked against the model"
        resolution, shape = self._sizes()[shot.size]
        values: dict[str, JsonValue] = {
            "prompt": shot.prompt,
            "negative_prompt": shot.negative_prompt or None,
            "seconds": int(shot.seconds) if shot.seconds == int(shot.seconds) else shot.seconds,
            "resolution": resolution,
            "shape": shape,
            "width": shot.size.width,
            "height": shot.size.height,
            "seed": shot.seed,
            "sound": shot.sound,
            "first_frame": frame_urls[0] if frame_urls else None,
            "last_frame": frame_urls[1] if len(frame_urls) > 1 else None,
            "references": list(reference_urls) or None,
        }
        return endpoint.endpoint, fill(self.input | endpoint.input, values)

    def _placeholders_of(self, endpoint: ModelEndpoint | None) -> set[str]:
        return placeholders(self.input | endpoint.input) if endpoint else set()

    def _sizes(self) -> dict[Size, tuple[str, str]]:
        """Return each size with its name in `dollars` and its shape."""
        sizes = {}
        for tier in self.dollars:
            if "x" in tier:
                size = Size(*map(int, tier.split("x")))
                sizes[size] = (tier, size.aspect_ratio)
                continue
            for shape in self.shapes:
                parts = [int(part) for part in shape.split(":")]
                sides = (2 * round(Fraction(int(tier[:-1]) * part, 2 * min(parts))) for part in parts)
                sizes[Size(*sides)] = (tier, shape)
        return sizes


def load_entries(generator: str) -> dict[str, ModelEntry]:
    path, table = ModelTableSettings.load().models_file, tomllib.loads(BUILT_IN.read_text("utf-8"))
    try:
        own = tomllib.loads(path.expanduser().read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise NotConfigured(f"Cannot read NEUSE_MODELS_FILE: {getattr(error, 'strerror', error)}.") from None
    if unknown := [name for name, models in own.items() if name not in table or not isinstance(models, dict)]:
        raise NotConfigured(f"NEUSE_MODELS_FILE has {unknown[0]!r}, but its tables begin with {', '.join(table)}.")
    entries = {}
    for name, fields in _merged(table, own)[generator].items():
        try:
            entries[name] = ModelEntry.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[-1]
            place = ".".join([generator, f'"{name}"', *map(str, problem["loc"][:2])])
            reason = problem["msg"].removeprefix("Value error, ")
            raise NotConfigured(f"{place} in NEUSE_MODELS_FILE is not valid: {reason}.") from None
    return entries


def _merged(under: Any, over: Any) -> Any:
    if not isinstance(under, dict) or not isinstance(over, dict):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


class TableGenerator(HostedGenerator, ABC):
    """A generator whose models are one section of the table."""

    section: str
    entries: Mapping[str, ModelEntry]

    def reload_models(self) -> None:
        self._offer(load_entries(self.section))

    def _offer(self, entries: Mapping[str, ModelEntry]) -> None:
        self.entries = entries
        self.models = [entry.model(name) for name, entry in entries.items() if not entry.gone]
        self.unavailable = {
            name: f"The model {name} has been retired; {successor_advice(entry)}."
            for name, entry in entries.items()
            if entry.gone
        }


def successor_advice(entry: ModelEntry | None) -> str:
    return f"its successor is {entry.successor}" if entry and entry.successor else "choose another with --model"


def with_endpoints(entries: dict[str, ModelEntry]) -> dict[str, ModelEntry]:
    """Refuse entries that do not say where their orders go."""
    for name, entry in entries.items():
        if not entry.gone and not entry.endpoints:
            raise NotConfigured(f"The model {name} in NEUSE_MODELS_FILE needs a text or an image endpoint.")
    return entries
