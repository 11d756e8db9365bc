"""What the built-in translators share: everything but the reading of events from the story."""

from __future__ import annotations

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import Repair
from neuse.v1.orchestrator_pb2 import PromptPart, Translation
from neuse_common import usage
from neuse_common.progress import Report
from neuse_orchestrator.translators import BuiltInTranslator, Parse
from neuse_orchestrator.translators.continuations import continuation, keyframe_instruction, notes
from neuse_orchestrator.translators.demands import capitalised, sentence
from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.plain import read_plainly
from neuse_orchestrator.translators.english.prose import sorted_prose
from neuse_orchestrator.translators.events import Event, Link, Reading
from neuse_orchestrator.translators.formula import formula_of
from neuse_orchestrator.translators.model_answer import source_of
from neuse_orchestrator.translators.requirements import Requirement, requirements_of
from neuse_orchestrator.translators.structure import read_structure
from neuse_orchestrator.translators.structure.passages import Part, Passage, Role, Structure

WAY_OUT = "give its events in plain English with --event"


class EventTranslator(BuiltInTranslator):
    model = ""

    @abstractmethod
    async def read(self, structure: Structure, report: Report) -> Reading: ...

    async def translate(
        self, prompt: str, parse: Parse, events: Sequence[str] = (), report: Report = lambda progress: None
    ) -> Translation:
        whole, structure = await asyncio.to_thread(_structures, prompt, events)
        if (text := structure.cast_and_story) and not (lexicon.is_english(text) or lexicon.is_foreign(text)):
            raise BadInput(f"The prompt was not understood; reword it, or {WAY_OUT}.")
        with usage.collecting() as used:
            reading = await self.read(structure, report) if structure.texts(Role.STORY) else Reading()
        if not (required := requirements_of(reading, structure)):
            raise BadInput(f"Nothing in the prompt can be seen in a frame; say what the video shows, or {WAY_OUT}.")
        shown = {one.event.part for one in required}
        reading.doubts += [f'No frame can show "{text}".' for index, text in enumerate(events) if index not in shown]
        parsed = await parse(formula_of(required))
        shots = range(len(structure.parts)) if structure.parts[1:] and not events else ()
        return Translation(
            spec=parsed.spec,
            propositions=parsed.propositions,
            events=events or _steps(reading.events),
            ignored=dict.fromkeys([*reading.ignored, *whole.ignored]),
            warnings=dict.fromkeys(reading.doubts),
            doubtful=bool(reading.doubts),
            negative_prompt=whole.negative_prompt,
            parts=[_part(structure, index, required) for index in shots],
            usage=usage.totals(used),
        )

    async def continuation(
        self, prompt: str, repair: Repair, events: Sequence[str] = (), spec_given: bool = False
    ) -> str:
        whole, structure = await asyncio.to_thread(_structures, prompt, events)
        needs_no_model = spec_given or not structure.texts(Role.STORY)
        reading = read_plainly(structure) if needs_no_model else await self.read(structure, lambda progress: None)
        required = requirements_of(reading, structure)
        for event in reading.events if events else ():  # the speech and sound that go with it are in the prompt
            source = source_of(event, whole, None)
            event.place = source.place if source else (len(whole.parts) - 1, len(whole.parts[-1].passages))
        return continuation(prompt, whole, required, repair, own_events=not events)

    async def keyframe_instruction(self, prompt: str, repair: Repair) -> str:
        return keyframe_instruction(repair)


def _structures(prompt: str, events: Sequence[str]) -> tuple[Structure, Structure]:
    """Return the prompt's structure, and the one to read events from."""
    whole = sorted_prose(read_structure(prompt))
    listed = [Part([Passage(Role.STORY, " ".join(text.split()))]) for text in events]
    return whole, sorted_prose(Structure(listed)) if events else whole


def _steps(events: Sequence[Event]) -> list[str]:
    steps: list[str] = []
    for index, event in enumerate(events):
        if event.joins and steps:
            same = f"{event.subject.definite} " if event.subject == events[index - 1].subject else ""
            steps[-1] += f" {'while' if event.link is Link.WHILE else 'and'} {event.told.removeprefix(same)}"
        else:
            steps.append(capitalised(event.told))
    return steps


def _part(structure: Structure, index: int, required: Sequence[Requirement]) -> PromptPart:
    part, own = structure.parts[index], [one for one in required if one.event.part == index]
    text = " ".join(one.text for one in part.passages if one.role in (Role.STORY, Role.SPEECH)).removeprefix("then ")
    names = dict.fromkeys(str(one.event.subject) for one in own if one.event.subject.head not in text.lower())
    return PromptPart(
        prompt=" ".join([*map(sentence, filter(None, [*names, text])), *notes(structure, {index}, text)]),
        spec=formula_of(own if part.start is None else [replace(one, window=None) for one in own]),
        start_seconds=part.start,
        end_seconds=part.end,
        new_shot=index > 0 and part.new_shot,
    )
