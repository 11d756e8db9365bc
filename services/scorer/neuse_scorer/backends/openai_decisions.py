"""The `openai-decisions` plugin: OpenAI's decisions API, which answers all questions about a frame in one request."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import openai
from openai.types import DecisionInputImageParam
from pydantic import BaseModel, Field

from neuse_scorer.backend import Context
from neuse_scorer.backends.hosted import HostedScorer, Tokens, statement

MIN_PROBABILITY = 0.005  # answers seem to be rounded to two decimals, so 0 means less than this
_EXPECTED = "a decision for each question"


# The SDK does not validate replies, so we do.
class _Predicate(BaseModel):
    type: Literal["predicate"]
    probability: float = Field(ge=0, le=1, strict=True)


class _Refusal(BaseModel):
    type: Literal["refusal"]


class _Decision(BaseModel):
    answers: list[_Predicate | _Refusal]
    usage: Tokens | None = None


class OpenAIDecisionsScorer(HostedScorer):
    default_model = "gpt-6-luna"
    wording = "decisions-1"
    questions_per_request = 400

    async def ask(
        self, client: openai.AsyncOpenAI, images: Sequence[str], propositions: Sequence[str], context: Context
    ) -> list[float]:
        parts = [DecisionInputImageParam(type="input_image", image_url=url, detail="low") for url in images]
        with self.endpoint.explained(_EXPECTED):
            reply = await client.decisions.with_raw_response.create(
                model=self.model,
                input=[{"role": "user", "content": parts}],
                questions=[{"type": "predicate", "instructions": statement(t, len(images))} for t in propositions],
                prompt_cache_options={"mode": "explicit"},  # a frame is sent once, so no paid cache write
            )
            decision = _Decision.model_validate_json(reply.content)
        self.count(decision.usage, context)
        answers = decision.answers
        if len(answers) != len(propositions):
            raise self.endpoint.unexpected(_EXPECTED)
        return [self._log_odds(answer, text) for answer, text in zip(answers, propositions, strict=True)]

    def _log_odds(self, answer: _Predicate | _Refusal, proposition: str) -> float:
        if isinstance(answer, _Refusal):
            raise self.refusal(proposition)
        probability = min(max(answer.probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)
        return math.log(probability / (1 - probability))
