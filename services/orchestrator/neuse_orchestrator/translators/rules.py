"""The `rules` translator: plain English sentences, with no model. Anything else gets a doubtful reading."""

from __future__ import annotations

import asyncio

from neuse.errors import BadInput
from neuse_common.progress import Report
from neuse_orchestrator.translators.built_in import WAY_OUT, EventTranslator
from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.plain import read_plainly
from neuse_orchestrator.translators.events import Reading
from neuse_orchestrator.translators.structure.passages import Structure

_LONGEST_STORY = 60  # words in one part


class RuleTranslator(EventTranslator):
    async def read(self, structure: Structure, report: Report) -> Reading:
        if not lexicon.is_english(structure.cast_and_story):
            raise BadInput(
                f"The prompt was not understood as English; {WAY_OUT}, or choose the translator local or llm."
            )
        reading = await asyncio.to_thread(read_plainly, structure)
        if any(len(part.story.split()) > _LONGEST_STORY for part in structure.parts):
            reading.doubts.append("The story is too long for the rules to tell its main events from description.")
        return reading
