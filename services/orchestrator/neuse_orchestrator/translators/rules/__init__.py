"""The translator that needs no model: English grammar, and rules for what single frames can show.

text -> clauses -> story (subjects, pronouns, order) -> states (what a frame shows) -> formula
"""

from __future__ import annotations

import asyncio

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import Repair
from neuse.v1.orchestrator_pb2 import Translation
from neuse_orchestrator.translators import Parse
from neuse_orchestrator.translators.rules.continuation import continuation, keyframe_instruction
from neuse_orchestrator.translators.rules.formula import formula_of
from neuse_orchestrator.translators.rules.reading import read


class RuleTranslator:
    model = ""

    async def translate(self, prompt: str, parse: Parse) -> Translation:
        reading = await asyncio.to_thread(read, prompt)
        if not reading.understood:
            raise BadInput(
                "The prompt was not understood, since the rules read only English; "
                "reword it, give a formula with --spec, or choose an LLM with NEUSE_LLM_MODEL."
            )
        if not reading.beats:
            raise BadInput("Nothing in the prompt can be seen in a frame; say what the video should show.")
        parsed = await parse(formula_of(reading.beats))
        return Translation(
            spec=parsed.spec,
            propositions=parsed.propositions,
            events=reading.events,
            ignored=reading.ignored,
            warnings=reading.warnings,
        )

    async def continuation(self, prompt: str, repair: Repair) -> str:
        return await asyncio.to_thread(continuation, prompt, repair)

    async def keyframe_instruction(self, prompt: str, repair: Repair) -> str:
        return keyframe_instruction(repair)
