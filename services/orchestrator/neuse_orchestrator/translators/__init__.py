"""Prompt to formula, and repair to prompt. A translator is an entry point of the group `neuse.translators`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Protocol

from neuse import plugins
from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ParseResponse, Repair
from neuse.v1.orchestrator_pb2 import Goal, Translation
from neuse_common.settings import EnvironmentSettings
from neuse_orchestrator.translators.demands import in_words, steps_of

MAX_PROMPT_CHARACTERS = 10_000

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


class TranslatorSettings(EnvironmentSettings):
    translator: str = ""
    llm_model: str = ""


def choose(name: str) -> tuple[str, Translator]:
    """Return a translator and its name. An empty name means the default."""
    if not name:
        settings = TranslatorSettings.load()
        name = settings.translator or ("llm" if settings.llm_model else "rules")
    return name, _made(name)


@cache
def _made(name: str) -> Translator:
    translator: Translator = plugins.load("translators", name)()
    return translator


async def translate(goal: Goal, parse: Parse) -> Translation:
    """Return the goal's formula: its own if it has one, or else a translation of its prompt."""
    if len(goal.prompt) > MAX_PROMPT_CHARACTERS:
        raise BadInput(f"The prompt has {len(goal.prompt):,} characters, and the limit is {MAX_PROMPT_CHARACTERS:,}.")
    if goal.spec.strip():
        parsed = await parse(goal.spec)
        return Translation(spec=parsed.spec, propositions=parsed.propositions, events=in_words(steps_of(parsed)))
    if not goal.prompt.strip():
        raise BadInput("The prompt is empty; say what the video should show, or give a formula with --spec.")
    _, translator = await asyncio.to_thread(choose, goal.translator)  # the first call imports the plugin
    return await translator.translate(goal.prompt, parse)
