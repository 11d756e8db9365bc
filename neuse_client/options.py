"""The choices of a check and of a repair. None leaves a choice to the server; orchestrator.proto gives the defaults."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from neuse_client.sources import FileSource, path_of


@dataclass(frozen=True)
class Mark:
    """Overrules the scorer: the user says that a statement of the formula holds, or does not, between two times."""

    statement: str
    holds: bool
    start_seconds: float = 0
    end_seconds: float | None = None  # None is the video's end


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    samples_per_second: float | None = None
    no_cache: bool = False
    engine: str | None = None
    paper: bool = False
    threshold: float | None = None
    marks: Sequence[Mark] = ()


@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    generator: str | None = None
    model: str | None = None
    takes: Sequence[FileSource] = ()
    policy: str | None = None
    max_repairs: int | None = None
    max_length_seconds: float | None = None
    cut_seconds: float | None = None
    budget_dollars: float | None = None
    budget_seconds: float | None = None
    segment_seconds: float | None = None
    seed: int | None = None
    keyframe_editor: str | None = None
    crossfade_seconds: float | None = None
    width: int | None = None
    height: int | None = None
    allow_cuts: bool = False
    repair_unsure: bool = False
    image: FileSource | None = None
    last_image: FileSource | None = None
    references: Sequence[FileSource] = ()
    negative_prompt: str | None = None
    continuation_prompt: str | None = None
    sound: bool | None = None

    @property
    def paths(self) -> list[Path]:
        """The files that the repair reads, which no output may replace."""
        return [*filter(None, map(path_of, (*self.takes, self.image, self.last_image, *self.references)))]
