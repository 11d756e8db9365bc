"""The `openai-chat` plugin: the odds of "yes" as the first token, from OpenAI, vLLM, SGLang or llama.cpp."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import openai
from pydantic import BaseModel, Field, Json

from neuse.errors import NotConfigured, Unavailable
from neuse_common.redaction import redact
from neuse_common.settings import EnvironmentSettings
from neuse_scorer.backend import Context
from neuse_scorer.backends.hosted import HostedScorer, Tokens, statement
from neuse_scorer.settings import ScorerSettings

MIN_ANSWER_SHARE = 0.1  # with less probability on yes and no together, the model was about to say something else
MIN_PROBABILITY = 1e-9
# The date is the one that the openai SDK lists for GPT-4o and GPT-4.1.
GPT_4_ADVICE = "OpenAI's last day for its GPT-4 models is 2027-01-14; set NEUSE_SCORER_MODEL=gpt-6-luna."


class ChatSettings(EnvironmentSettings):
    scorer_extra_body: Json[dict[str, Any]] | None = None  # further fields for each request, which win over ours


# The SDK does not validate replies, and its types demand fields that other servers omit. These are the parts we read.
class Candidate(BaseModel):
    token: str
    logprob: float | None = Field(le=0.01)  # null is how JSON writes minus infinity

    @property
    def probability(self) -> float:
        return 0 if self.logprob is None else math.exp(self.logprob)


class _Position(BaseModel):
    top_logprobs: list[Candidate] | None = None


class _Logprobs(BaseModel):
    content: list[_Position] | None = None


class _Message(BaseModel):
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Tokens | None = None


class OpenAIChatScorer(HostedScorer):
    questions_per_request = 1

    def __init__(self, settings: ScorerSettings) -> None:
        super().__init__(settings)
        self._extra_body = ChatSettings.load().scorer_extra_body
        self.wording = "chat-1" + (f" {json.dumps(self._extra_body, sort_keys=True)}" if self._extra_body else "")

    async def ask(
        self, client: openai.AsyncOpenAI, images: Sequence[str], propositions: Sequence[str], context: Context
    ) -> list[float]:
        (proposition,) = propositions
        question = f"{statement(proposition, len(images))} Answer yes or no."
        with self.endpoint.explained("a chat completion"):
            try:
                reply = await client.chat.completions.with_raw_response.create(
                    **_request(self.model, images, question), extra_body=self._extra_body
                )
            except openai.NotFoundError:
                if self.model.startswith("gpt-4"):
                    raise NotConfigured(f"The scorer endpoint has no model {self.model}. {GPT_4_ADVICE}") from None
                raise
            completion = _Completion.model_validate_json(reply.content)
        self.count(completion.usage, context)
        choice = completion.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise self.refusal(proposition)
        positions = choice.logprobs and choice.logprobs.content
        if not positions or not (candidates := positions[0].top_logprobs):
            raise NotConfigured(
                f"The scorer endpoint gave no log-probabilities for {self.model}; use a server and a model that do."
            )
        if (answer := yes_log_odds(candidates)) is None:
            start = redact(max(candidates, key=lambda candidate: candidate.probability).token)[:20]
            raise Unavailable(
                f"The model {self.model} answered neither yes nor no about {proposition!r}, but began with {start!r}; "
                "it may have refused, or be set to think first."
            )
        return [answer]


def yes_log_odds(candidates: Sequence[Candidate]) -> float | None:
    """Sum the spellings of yes and of no. One that is not listed gets the most that it can have."""
    shares = {"yes": 0.0, "no": 0.0}
    for candidate in candidates:
        if (word := candidate.token.strip(" \n\t▁Ġ.").lower()) in shares:
            shares[word] += candidate.probability
    if sum(shares.values()) < MIN_ANSWER_SHARE:
        return None
    listed = [candidate.probability for candidate in candidates if candidate.probability]
    unlisted = min(*listed, 1 - sum(listed))
    yes, no = (max(share or unlisted, MIN_PROBABILITY) for share in shares.values())
    return math.log(yes / no)


def _request(model: str, images: Sequence[str], question: str) -> dict[str, Any]:
    """The images come first, so that all questions about a frame share a prefix."""
    parts: list[dict[str, Any]] = [{"type": "image_url", "image_url": {"url": url, "detail": "low"}} for url in images]
    request: dict[str, Any] = {
        "model": model,
        "messages": [{"role": "user", "content": [*parts, {"type": "text", "text": question}]}],
        "logprobs": True,
        "top_logprobs": 20,
        "temperature": 0,
        "max_completion_tokens": 1,
    }
    gpt = re.match(r"gpt-(\d+)(?:\.(\d+))?", model)
    version = (int(gpt[1]), int(gpt[2] or 0)) if gpt else (0, 0)
    if version >= (5, 0):  # these refuse a request for more
        request["top_logprobs"] = 5
    if version >= (5, 1):  # these give log-probabilities only without reasoning, and count hidden tokens as output
        request |= {"reasoning_effort": "none", "max_completion_tokens": 16}
    if version >= (5, 6):  # these charge for cache writes, which by default would cover the question too
        parts[-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
        request["prompt_cache_options"] = {"mode": "explicit"}
    return request
