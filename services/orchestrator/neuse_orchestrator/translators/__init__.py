"""Prompt to formula, and repair to prompt. A translator is an entry point of the group `neuse.translators`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Protocol

from neuse.v1.checker_pb2 import ParseResponse, Repair
from neuse.v1.orchestrator_pb2 import Translation

Parse = Callable[[str], Awaitable[ParseResponse]]  # the checker's Parse call; raises BadInput


class Translator(Protocol):
    """Made with no arguments, and reads its own settings."""

    model: str  # empty if it uses none

    async def translate(self, prompt: str, parse: Parse) -> Translation:
        """Return a formula that `parse` accepted, or raise BadInput saying why there is none."""

    async def continuation(self, prompt: str, repair: Repair) -> str:
        """Write a generator's prompt for the repair's steps and no others. `prompt` is empty for a bare formula."""

    async def keyframe_instruction(self, prompt: str, repair: Repair) -> str:
        """Write an image editor's instruction that readies the keyframe for the repair's first step."""
