"""The paper's translator: a language model behind any OpenAI-compatible chat endpoint."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import TypeVar

import openai
from openai.types.chat import ChatCompletion, ChatCompletionMessageParam
from pydantic import BaseModel, ConfigDict, PositiveFloat, SecretStr, ValidationError

from neuse.errors import BadInput, NotConfigured, Unavailable
from neuse.v1.checker_pb2 import Repair
from neuse.v1.orchestrator_pb2 import Translation
from neuse_common.http.openai_endpoint import OpenAIEndpoint, brief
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
        settings = LlmSettings.load()
        self.model = settings.llm_model
        if not self.model:
            raise NotConfigured("The llm translator needs a model; name one in NEUSE_LLM_MODEL.")
        self._endpoint = OpenAIEndpoint(
            "LLM", "NEUSE_LLM", self.model, settings.llm_base_url, settings.llm_api_key, settings.llm_timeout_seconds
        )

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
        async with self._endpoint.client(max_retries=1) as client:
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
        raise Unavailable(f"The LLM {self.model} gave no usable answer in {TRIES} tries (the last: {brief(problem)}).")

    async def _complete(
        self, client: openai.AsyncOpenAI, messages: list[ChatCompletionMessageParam], shape: type[BaseModel]
    ) -> str:
        with self._endpoint.explained("a chat completion"):
            reply = await client.chat.completions.create(
                model=self.model,
                messages=messages,
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": shape.__name__, "schema": shape.model_json_schema(), "strict": True},
                },
            )
        if not isinstance(reply, ChatCompletion) or not reply.choices or not reply.choices[0].message:
            raise self._endpoint.unexpected("a chat completion")
        choice = reply.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise BadInput(f"The LLM {self.model} refused the prompt; reword it, or set NEUSE_TRANSLATOR=rules.")
        return choice.message.content or ""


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
