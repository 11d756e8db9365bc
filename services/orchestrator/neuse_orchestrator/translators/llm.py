"""The paper's translator: a language model behind any OpenAI-compatible chat endpoint."""

from __future__ import annotations

import json
import os
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import TypeVar

import openai
from openai.types.chat import ChatCompletion, ChatCompletionMessageParam
from pydantic import BaseModel, ConfigDict, PositiveFloat, SecretStr, ValidationError

from neuse.errors import BadInput, NeuseError, NotConfigured, Overloaded, Unavailable
from neuse.v1.checker_pb2 import Repair
from neuse.v1.orchestrator_pb2 import Translation
from neuse_orchestrator.translators import Parse, TranslatorSettings
from neuse_orchestrator.translators.demands import Fact, is_restart, steps_of

TRIES = 3  # answers asked for, before giving up on a usable one

AnswerT = TypeVar("AnswerT", bound=BaseModel)
ResultT = TypeVar("ResultT")


class LlmSettings(TranslatorSettings):
    llm_base_url: str = ""
    llm_api_key: SecretStr = SecretStr("")
    llm_timeout_seconds: PositiveFloat = 120


class _Answer(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})  # strict mode demands it


class Formula(_Answer):
    events: list[str]
    ignored: list[str]
    warnings: list[str]
    spec: str


class Wording(_Answer):
    text: str
    covers_whole_prompt: bool


class _Unusable(Exception):
    """What is wrong with an answer, in words for the model."""


class LlmTranslator:
    def __init__(self) -> None:
        self._settings = LlmSettings.load()
        self.model = self._settings.llm_model
        if not self.model:
            raise NotConfigured("The llm translator needs a model; name one in NEUSE_LLM_MODEL.")

    async def translate(self, prompt: str, parse: Parse) -> Translation:
        async def accept(answer: Formula) -> Translation:
            if not answer.spec.strip():
                raise BadInput("The LLM found nothing in the prompt that a frame can show; say what should be seen.")
            try:
                parsed = await parse(answer.spec)
            except BadInput as error:
                raise _Unusable(str(error)) from None
            return Translation(
                spec=parsed.spec, propositions=parsed.propositions, **answer.model_dump(exclude={"spec"})
            )

        return await self._ask("formula", {"prompt": prompt}, Formula, accept)

    async def continuation(self, prompt: str, repair: Repair) -> str:
        wording = await self._ask("continuation", _request(prompt, repair), Wording, _not_empty)
        return prompt if prompt.strip() and is_restart(repair) and wording.covers_whole_prompt else wording.text

    async def keyframe_instruction(self, prompt: str, repair: Repair) -> str:
        first_step = Repair(steps=repair.steps[:1], throughout=repair.throughout, cut_seconds=repair.cut_seconds)
        return (await self._ask("keyframe", _request(prompt, first_step), Wording, _not_empty)).text

    async def _ask(
        self, task: str, request: object, shape: type[AnswerT], accept: Callable[[AnswerT], Awaitable[ResultT]]
    ) -> ResultT:
        """Ask until `accept` takes the answer, telling the model each time what was wrong with the last."""
        messages: list[ChatCompletionMessageParam] = [
            {"role": "system", "content": (files(__package__) / "instructions" / f"{task}.md").read_text("utf-8")},
            {"role": "user", "content": json.dumps(request, ensure_ascii=False)},
        ]
        async with self._client() as client:
            for _ in range(TRIES):
                content = await self._complete(client, messages, shape)
                try:
                    return await accept(shape.model_validate_json(content))
                except ValidationError as error:
                    first = error.errors()[0]
                    problem = f"It is not the JSON asked for ({'.'.join(map(str, first['loc']))} {first['msg']})."
                except _Unusable as error:
                    problem = str(error)
                messages.append({"role": "assistant", "content": content})
                messages.append({"role": "user", "content": f"That answer cannot be used. {problem}\nAnswer again."})
        raise Unavailable(f"The LLM {self.model} gave no usable answer in {TRIES} tries (the last: {_brief(problem)}).")

    async def _complete(
        self, client: openai.AsyncOpenAI, messages: list[ChatCompletionMessageParam], shape: type[BaseModel]
    ) -> str:
        try:
            reply = await client.chat.completions.create(
                model=self.model,
                messages=messages,
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": shape.__name__, "schema": shape.model_json_schema(), "strict": True},
                },
            )
        except (openai.APIError, json.JSONDecodeError) as error:
            raise self._failure(error, client.api_key) from None
        if not isinstance(reply, ChatCompletion) or not reply.choices or not reply.choices[0].message:
            raise Unavailable("The LLM endpoint did not answer with a chat completion; check its base URL.")
        choice = reply.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise BadInput(f"The LLM {self.model} refused the prompt; reword it, or set NEUSE_TRANSLATOR=rules.")
        return choice.message.content or ""

    def _client(self) -> openai.AsyncOpenAI:
        settings = self._settings
        key, withheld = settings.llm_api_key.get_secret_value(), []
        if settings.llm_base_url:  # what the environment holds for OpenAI is not for another server
            custom = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
            withheld = ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
        else:
            key = key or os.getenv("OPENAI_API_KEY", "")
            if not key and not os.getenv("OPENAI_BASE_URL"):
                raise NotConfigured("The llm translator needs NEUSE_LLM_API_KEY, or a server in NEUSE_LLM_BASE_URL.")
        key = key.strip() or "unused"  # the SDK insists on one, and local servers ignore it
        headers = dict.fromkeys(withheld, openai.omit) | {"Authorization": f"Bearer {key}"}
        return openai.AsyncOpenAI(
            api_key=key,
            base_url=settings.llm_base_url or None,
            timeout=settings.llm_timeout_seconds,
            max_retries=1,
            default_headers=headers,  # type: ignore[arg-type]  # the SDK honours `omit` here, but types it out
        )

    def _failure(self, error: Exception, key: str) -> NeuseError:
        match error:
            case openai.APITimeoutError():
                return Unavailable(f"The LLM did not answer within {self._settings.llm_timeout_seconds:g} seconds.")
            case openai.APIConnectionError():
                return Unavailable("The LLM endpoint cannot be reached; check NEUSE_LLM_BASE_URL.")
            case openai.AuthenticationError() | openai.PermissionDeniedError():
                return NotConfigured("The LLM endpoint refused the key; check NEUSE_LLM_API_KEY.")
            case openai.NotFoundError():
                return NotConfigured(f"The LLM endpoint has no model {self.model}; check its name and the base URL.")
            case openai.RateLimitError():
                return Overloaded("The LLM endpoint is over its rate limit or its quota; try again later.")
            case openai.APIStatusError(body={"message": str(said)}):
                return Unavailable(
                    f"The LLM endpoint failed with {error.status_code}: {_brief(said.replace(key, '***'))}."
                )
            case openai.APIStatusError():
                return Unavailable(f"The LLM endpoint failed with {error.status_code}.")
        return Unavailable("The LLM endpoint did not answer with a chat completion; check its base URL.")


def _request(prompt: str, repair: Repair) -> dict[str, object]:
    return {
        "prompt": prompt,
        "continues_a_video": repair.cut_seconds > 0,
        "steps": [[fact.formula for fact in step] for step in steps_of(repair)],
        "throughout": [Fact.of(demand).formula for demand in repair.throughout],
    }


async def _not_empty(wording: Wording) -> Wording:
    if not wording.text.strip():
        raise _Unusable("Its text is empty.")
    return wording


def _brief(text: str) -> str:
    return text.strip().partition("\n")[0][:200].rstrip(".:")
