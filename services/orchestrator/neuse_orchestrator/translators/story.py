"""What the built-in translators share: everything but the reading of events from the story."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import Repair
from neuse.v1.orchestrator_pb2 import PromptPart, Translation
from neuse_common import usage
from neuse_common.progress import Report
from neuse_orchestrator.translators import BuiltInTranslator, Parse
from neuse_orchestrator.translators.beats import Beat, beats_of
from neuse_orchestrator.translators.checking import source_of
from neuse_orchestrator.translators.constraints import notes
from neuse_orchestrator.translators.continuations import continuation, keyframe_instruction
from neuse_orchestrator.translators.demands import capitalised, sentence
from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.plain import read_plainly
from neuse_orchestrator.translators.english.prose import sorted_prose
from neuse_orchestrator.translators.events import Event, Link, Place, Reading
from neuse_orchestrator.translators.formula import formula_of
from neuse_orchestrator.translators.structure import read_structure
from neuse_orchestrator.translators.structure.script import Part, Passage, Role, Script

_WAY_OUT = "give its events in plain English with --event"


class StoryTranslator(BuiltInTranslator):
    model = ""

    async def read(self, script: Script, report: Report) -> Reading:
        raise NotImplementedError

    async def translate(
        self, prompt: str, parse: Parse, events: Sequence[str] = (), report: Report = lambda progress: None
    ) -> Translation:
        whole, script = await asyncio.to_thread(_scripts, prompt, events)
        understood = lexicon.is_english(script.cast_and_story) or lexicon.is_foreign(script.cast_and_story)
        if script.cast_and_story and not understood:
            raise BadInput(f"The prompt was not understood; reword it, or {_WAY_OUT}.")
        with usage.collecting() as used:
            reading = await self.read(script, report) if any(part.story for part in script.parts) else Reading()
        beats = beats_of(reading, script)
        if not beats:
            raise BadInput(
                f"Nothing in the prompt can be seen in a frame; say what the video should show, or {_WAY_OUT}."
            )
        if events:
            shown = {beat.event.place.part for beat in beats}
            reading.doubts += [
                f'No frame can show "{text}".' for index, text in enumerate(events) if index not in shown
            ]
        parsed = await parse(formula_of(beats))
        ignored = [*reading.ignored, *whole.texts(*set(Role) - {Role.STORY, Role.NEGATIVE})]
        return Translation(
            spec=parsed.spec,
            propositions=parsed.propositions,
            events=events or _steps(reading.events),
            ignored=dict.fromkeys(" ".join(text.split()) for text in ignored),
            warnings=dict.fromkeys(reading.doubts),
            doubtful=bool(reading.doubts),
            negative_prompt=whole.negative_prompt,
            parts=[_part(script, index, beats) for index in range(len(script.parts))]
            if script.parts[1:] and not events
            else [],
            usage=usage.totals(used),
        )

    async def continuation(
        self, prompt: str, repair: Repair, events: Sequence[str] = (), spec_given: bool = False
    ) -> str:
        whole, script = await asyncio.to_thread(_scripts, prompt, events)
        needs_no_model = spec_given or not any(part.story for part in script.parts)
        reading = read_plainly(script) if needs_no_model else await self.read(script, lambda progress: None)
        beats = beats_of(reading, script)
        if events:
            beats = [replace(beat, event=replace(beat.event, place=_place_in(whole, beat.event))) for beat in beats]
        return continuation(prompt, whole, beats, repair, own_events=not events)

    async def keyframe_instruction(self, prompt: str, repair: Repair) -> str:
        return keyframe_instruction(repair)


def _scripts(prompt: str, events: Sequence[str]) -> tuple[Script, Script]:
    """Return the prompt's script, and the one to read events from."""
    whole = sorted_prose(read_structure(prompt))
    if not events:
        return whole, whole
    listed = read_structure(
        "\n".join(f"Step {number}: {' '.join(text.split())}" for number, text in enumerate(events, 1))
    )
    parts = listed.parts if len(listed.parts) == len(events) else [Part([Passage(Role.STORY, text)]) for text in events]
    return whole, sorted_prose(Script(parts))


def _place_in(script: Script, event: Event) -> Place:
    sources = (source_of(event, script, part) for part in range(len(script.parts)))
    return next(
        (source.place for source in sources if source), Place(len(script.parts) - 1, len(script.parts[-1].passages))
    )


def _steps(events: Sequence[Event]) -> list[str]:
    steps: list[str] = []
    for previous, event in zip([None, *events], events, strict=False):
        told = event.written or event.told
        if event.joins and previous:
            same = f"{event.subject.definite} " if event.subject == previous.subject else ""
            steps[-1] += f" {'while' if event.link is Link.WHILE else 'and'} {told.removeprefix(same)}"
        else:
            steps.append(capitalised(told))
    return steps


def _part(script: Script, index: int, beats: Sequence[Beat]) -> PromptPart:
    part = script.parts[index]
    own = [beat for beat in beats if beat.event.place.part == index]
    text = " ".join(
        passage.text for passage in part.passages if passage.role in (Role.STORY, Role.SPEECH)
    ).removeprefix("then ")
    names = dict.fromkeys(str(beat.event.subject) for beat in own if beat.event.subject.head not in text.lower())
    windows = [beat.window if not part.window or beat.window != part.window else None for beat in own]
    alone = [replace(beat, window=window) for beat, window in zip(own, windows, strict=True)]
    return PromptPart(
        prompt=" ".join([*map(sentence, filter(None, [*names, text])), *notes(script, {index}, text)]),
        spec=formula_of(alone),
        start_seconds=part.start,
        end_seconds=part.end,
        new_shot=index > 0 and part.new_shot,
    )
