"""The `rules` translator: plain English sentences, with no model. Anything else gets a doubtful reading."""

from __future__ import annotations

import asyncio

from neuse.errors import BadInput
from neuse_common.progress import Report
from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.plain import read_plainly
from neuse_orchestrator.translators.events import Reading
from neuse_orchestrator.translators.story import StoryTranslator
from neuse_orchestrator.translators.structure.script import Script

_LONGEST_STORY = 60  # words in one part


class RuleTranslator(StoryTranslator):
    async def read(self, script: Script, report: Report) -> Reading:
        if not lexicon.is_english(script.cast_and_story):
            raise BadInput(
                "The prompt was not understood, since the rules read only English; "
                "give its events in plain English with --event, or choose the translator local or llm."
            )
        reading = await asyncio.to_thread(read_plainly, script)
        if any(len(part.story.split()) > _LONGEST_STORY for part in script.parts):
            reading.doubts.append("The story is too long for the rules to tell its main events from description.")
        return reading
