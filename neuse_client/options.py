"""The choices of a check and of a repair. None leaves a choice to the server; orchestrator.proto gives the defaults."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from neuse_client.files import StrPath


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    samples_per_second: float | None = None
    no_cache: bool = False
    engine: str | None = None
    paper: bool = False
    threshold: float | None = None


@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    generator: str | None = None
    model: str | None = None
    takes: Sequence[StrPath] = ()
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
