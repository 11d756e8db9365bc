"""What a generator or a keyframe editor implements. The service does the rest: checks, records, retries and storage.

    class Mine(LocalGenerator):
        models = (Model("mine-1", seconds=(2, 4), sizes={Size(832, 480): 0}),)

        def generate(self, shot: Shot, output: Path, step: Step) -> None: ...

A constructor must be quick and make no network calls. It raises NotConfigured for a missing key or setting.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from PIL.Image import Image

# Reports progress as (stage, work done, total work). It raises once the task is cancelled; do not catch that.
Step = Callable[[str, float, float], None]


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def resolution(self) -> str:
        return f"{min(self)}p"

    @property
    def aspect_ratio(self) -> str:
        ratio = Fraction(self.width, self.height).limit_denominator(16)
        return f"{ratio.numerator}:{ratio.denominator}"


HD = (Size(1280, 720), Size(720, 1280))


@dataclass(frozen=True)
class Model:
    """What one model can do. An order outside it is refused before anything is paid."""

    name: str
    seconds: Sequence[float]  # the lengths on sale, shortest first
    sizes: Mapping[Size, float]  # the most dollars that a second costs at each size; the first is the default
    text_to_video: bool = True
    image_to_video: bool = True
    last_frame: bool = False
    image_only_sizes: Collection[Size] = ()
    max_prompt_length: int = 4000  # UTF-16 code units; also of the negative prompt
    negative_prompt: bool = False
    max_references: int = 0
    references_with_frames: bool = False  # whether one order may have both
    reference_seconds: Sequence[float] = ()  # the lengths on sale with references, if not all are
    silent_sizes: Mapping[Size, float] | None = None  # as `sizes`, without sound; None if the model leaves no choice

    def lengths(self, with_references: bool) -> Sequence[float]:
        return (with_references and self.reference_seconds) or self.seconds


@dataclass(frozen=True)
class Shot:
    """One clip to generate: an order that was checked against its model. The frames are RGB, and exactly `size`."""

    model: str
    prompt: str
    seconds: float
    size: Size
    first_frame: Image | None = None
    last_frame: Image | None = None
    seed: int | None = None
    pngs: Sequence[bytes] = ()  # `keyframes` as files, for a hosted generator
    references: Sequence[bytes] = ()  # PNG files, each in its own shape
    negative_prompt: str = ""
    sound: bool | None = None  # None if the model leaves no choice

    @property
    def keyframes(self) -> list[Image]:
        return [frame for frame in (self.first_frame, self.last_frame) if frame]


@dataclass(frozen=True)
class Running:
    share_done: float | None = None  # from 0 to 1
    queued: bool = False

    @property
    def nearly_done(self) -> bool:
        """Whether the task could finish before a cancel arrives. At some providers, that erases the footage."""
        return (self.share_done or 0) >= 0.8


@dataclass(frozen=True)
class Finished:
    content: AsyncGenerator[bytes]  # the video file
    dollars: float | None = None  # the provider's own bill; without one, the quote counts


@dataclass(frozen=True)
class Failed:
    """A task that ended with no video. With `dollars` None, the quoted price counts as spent."""

    reason: str  # in the provider's words
    worth_retrying: bool = False
    cancelled: bool = False
    dollars: float | None = None


State = Running | Finished | Failed


class Generator:
    models: Sequence[Model]  # the first is the default
    supplies_takes = False
    unavailable: Mapping[str, str] = MappingProxyType({})  # other models, each with a sentence on what to do

    def reload_models(self) -> None:
        """Read again the files that `models` comes from. Runs in a worker thread before each check of an order."""

    @property
    def paid(self) -> bool:
        """Whether its orders cost money, so that a job needs a budget."""
        return any(any(model.sizes.values()) for model in self.models)


class LocalGenerator(Generator, ABC):
    """A generator that runs on this machine. Its work is free to repeat, so it simply runs again after a crash."""

    @abstractmethod
    def generate(self, shot: Shot, output: Path, step: Step) -> None:
        """Write a video to `output`. Runs in a worker thread, one shot at a time."""

    def prepare(self, shot: Shot, step: Step) -> None:
        """Load what the shot needs. Runs before a keyframe edit is paid for, so that a failure here costs nothing."""


class HostedGenerator(Generator, ABC):
    """A generator that calls a provider. Each method must send its request once, and not catch HTTP errors."""

    @property
    def paid(self) -> bool:
        """Override this if a price of 0 means free, and not unknown."""
        return True

    @abstractmethod
    async def create(self, shot: Shot) -> str:
        """Place the order, and return all that `poll` needs to find it from another process."""

    @abstractmethod
    async def poll(self, reference: str) -> State: ...

    async def cancel(self, reference: str, state: Running) -> bool:
        """Try to stop a task that was in `state` a moment ago, and return whether a request was sent."""
        return False


class KeyframeEditor:
    sizes: Sequence[Size]
    dollars: float = 0  # the most that one edit costs


class LocalKeyframeEditor(KeyframeEditor, ABC):
    @abstractmethod
    def edit(self, image: Image, instruction: str, seed: int | None, step: Step) -> Image:
        """Change an image that has one of `sizes`. Runs in a worker thread."""


class HostedKeyframeEditor(KeyframeEditor, ABC):
    @abstractmethod
    async def edit(self, image: Image, instruction: str) -> bytes:
        """Change an image that has one of `sizes`, in one request, and return an image file."""
