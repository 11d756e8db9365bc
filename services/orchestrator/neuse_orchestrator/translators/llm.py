"""The `llm` translator: a language model behind any OpenAI-compatible chat endpoint reads the story."""

from __future__ import annotations

import json
from typing import Any

import openai
from openai.types.chat import ChatCompletion
from pydantic import PositiveFloat, SecretStr, TypeAdapter, ValidationError

from neuse.errors import BadInput, NotConfigured, Unavailable
from neuse.v1.media_pb2 import Usage
from neuse_common import usage
from neuse_common.http.openai_endpoint import OpenAIEndpoint
from neuse_common.progress import Report
from neuse_orchestrator.translators import TranslatorSettings
from neuse_orchestrator.translators.built_in import EventTranslator
from neuse_orchestrator.translators.events import Reading
from neuse_orchestrator.translators.model_answer import Answer
from neuse_orchestrator.translators.model_request import Request, opening_messages, read_with_model
from neuse_orchestrator.translators.structure.passages import Structure

TRIES = 3  # answers asked for, before giving up on a usable one

_FORMAT = "Answer with a JSON object that has a list of events for each numbered part."
_EVENTS_BY_PART = TypeAdapter(dict[str, list[str]])


class LlmSettings(TranslatorSettings):
    llm_base_url: str = ""
    llm_api_key: SecretStr = SecretStr("")
    llm_timeout_seconds: PositiveFloat = 120


class LlmTranslator(EventTranslator):
    def __init__(self) -> None:
        settings = LlmSettings.load()
        self.model = settings.llm_model
        if not self.model:
            raise NotConfigured("The llm translator needs a model; name one in NEUSE_LLM_MODEL.")
        self._endpoint = OpenAIEndpoint(
            "LLM", "NEUSE_LLM", self.model, settings.llm_base_url, settings.llm_api_key, settings.llm_timeout_seconds
        )

    async def read(self, structure: Structure, report: Report) -> Reading:
        return await read_with_model(structure, f"{self.model} at {self._endpoint.url}", self._answer)

    async def _answer(self, request: Request) -> Answer:
        numbers = [str(number) for number in range(1, len(request.parts) + 1)]
        messages = opening_messages(lambda answer: json.dumps(dict(enumerate(answer, 1))))
        messages[0]["content"] += f" {_FORMAT}"
        messages.append({"role": "user", "content": request.text})
        async with self._endpoint.client(max_retries=1) as client:
            for _ in range(TRIES):
                content = await self._complete(client, messages, numbers, request.most)
                try:
                    events = _EVENTS_BY_PART.validate_json(content)
                    return [events[number][: request.most] for number in numbers]
                except (ValidationError, KeyError):
                    messages.append({"role": "assistant", "content": content})
                    messages.append({"role": "user", "content": f"That is not the JSON asked for. {_FORMAT}"})
        raise Unavailable(f"The LLM {self.model} gave no usable answer in {TRIES} tries; it must support JSON schemas.")

    async def _complete(self, client: openai.AsyncOpenAI, messages: Any, numbers: list[str], most: int) -> str:
        properties = {number: {"type": "array", "items": {"type": "string"}, "maxItems": most} for number in numbers}
        schema = {"type": "object", "properties": properties, "required": numbers, "additionalProperties": False}
        shape: Any = {"type": "json_schema", "json_schema": {"name": "events", "schema": schema, "strict": True}}
        with self._endpoint.explained("a chat completion"):
            reply = await client.chat.completions.create(model=self.model, messages=messages, response_format=shape)
        if not isinstance(reply, ChatCompletion) or not reply.choices or not reply.choices[0].message:
            raise self._endpoint.unexpected("a chat completion")
        used = Usage(purpose="translation", model=self.model, requests=1)
        if reply.usage:
            used.input_tokens, used.output_tokens = reply.usage.prompt_tokens or 0, reply.usage.completion_tokens or 0
        usage.count(used)
        choice = reply.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise BadInput(f"The LLM {self.model} refused the prompt; reword it, or set NEUSE_TRANSLATOR=local.")
        return choice.message.content or ""
