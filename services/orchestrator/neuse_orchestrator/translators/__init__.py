"""Prompt to formula, and repair to prompt. A translator is an entry point of the group `neuse.translators`."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Protocol

from neuse import plugins
from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ParseResponse, Repair
from neuse.v1.orchestrator_pb2 import Goal, Translation
from neuse_common.progress import Report
from neuse_common.settings import EnvironmentSettings
from neuse_orchestrator.translators.demands import in_words, sentence, steps_of
from neuse_orchestrator.translators.structure import MAX_PARTS, read_structure
from neuse_orchestrator.translators.structure.passages import Role, Structure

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


class BuiltInTranslator(ABC):
    """Takes the prompt as it was written, and the user's own events. See `built_in.EventTranslator`."""

    @abstractmethod
    async def translate(self, prompt: str, parse: Parse, events: Sequence[str], report: Report) -> Translation: ...

    @abstractmethod
    async def continuation(self, prompt: str, repair: Repair, events: Sequence[str], spec_given: bool) -> str: ...


class TranslatorSettings(EnvironmentSettings):
    translator: str = ""
    translator_model: str = ""  # of the local translator
    llm_model: str = ""


def choose(name: str) -> tuple[str, Translator]:
    """Return a translator and its name. An empty name means the default."""
    if not name:
        settings = TranslatorSettings.load()
        name = settings.translator or ("llm" if settings.llm_model else "local" if can_run_a_model() else "rules")
    return name, _made(name)


def can_run_a_model() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


@cache
def _made(name: str) -> Translator:
    translator: Translator = plugins.load("translators", name)()
    return translator


async def translate(goal: Goal, parse: Parse, report: Report = lambda progress: None) -> Translation:
    """Return the goal's formula: its own if it has one, or else a translation of its events or its prompt."""
    _validate(goal)
    if goal.spec.strip():
        parsed = await parse(goal.spec)
        negative = (await asyncio.to_thread(read_structure, goal.prompt)).negative_prompt
        events = in_words(steps_of(parsed))
        return Translation(spec=parsed.spec, propositions=parsed.propositions, events=events, negative_prompt=negative)
    _, translator = await asyncio.to_thread(choose, goal.translator)  # the first call imports the plugin
    if isinstance(translator, BuiltInTranslator):
        return await translator.translate(goal.prompt, parse, goal.events, report)
    structure = read_structure(goal.prompt)
    translation = await translator.translate(_story(goal, structure), parse)
    translation.negative_prompt = translation.negative_prompt or structure.negative_prompt
    translation.ignored.extend(text for text in structure.ignored if text not in translation.ignored)
    return translation


async def continuation(goal: Goal, repair: Repair) -> str:
    _, translator = await asyncio.to_thread(choose, goal.translator)
    if isinstance(translator, BuiltInTranslator):
        return await translator.continuation(goal.prompt, repair, goal.events, bool(goal.spec.strip()))
    from neuse_orchestrator.translators.continuations import notes  # it loads the English word lists

    structure = read_structure(goal.prompt)
    story = _story(goal, structure)
    told = await translator.continuation(story, repair)
    if told == story:
        return goal.prompt or told
    return " ".join([told, *notes(structure, set(range(len(structure.parts))), told)])


async def keyframe_instruction(goal: Goal, repair: Repair) -> str:
    _, translator = await asyncio.to_thread(choose, goal.translator)
    return await translator.keyframe_instruction(_story(goal, read_structure(goal.prompt)), repair)


def _validate(goal: Goal) -> None:
    for noun, length in (("prompt has", len(goal.prompt)), ("events have", sum(map(len, goal.events)))):
        if length > MAX_PROMPT_CHARACTERS:
            raise BadInput(f"The {noun} {length:,} characters, and the limit is {MAX_PROMPT_CHARACTERS:,}.")
    if goal.events and goal.spec.strip():
        raise BadInput("Give either --event or --spec, not both.")
    if len(goal.events) > MAX_PARTS or not all(map(str.strip, goal.events)):
        raise BadInput(f"Give at most {MAX_PARTS} events, and none that is empty.")
    if not (goal.prompt.strip() or goal.spec.strip() or goal.events):
        raise BadInput("The prompt is empty; say what the video should show, or give a formula with --spec.")


def _story(goal: Goal, structure: Structure) -> str:
    """What a plugin is given to read. A prompt that is all story reaches it unchanged."""
    if goal.events:
        return " Then: ".join(map(sentence, goal.events))
    all_story = not (structure.parts[1:] or structure.ignored or structure.negative_prompt)
    if all_story and not goal.prompt.lstrip().startswith(("{", "[", "`")):
        return goal.prompt
    times = [
        f"{part.start:g}-{part.end:g}s: " if part.end else f"At {part.start:g}s: " if part.start else ""
        for part in structure.parts
    ]
    lines = [time + sentence(part.story) for time, part in zip(times, structure.parts, strict=True) if part.story]
    return "\n".join([*map(sentence, structure.texts(Role.SUBJECT)), *lines])
