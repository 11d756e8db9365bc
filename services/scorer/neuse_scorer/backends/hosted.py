"""What the scorers behind OpenAI's API share: settings, sending side by side, waiting, cancelling."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import io
import json
import time
from collections.abc import Coroutine, Iterable, Sequence
from dataclasses import astuple
from typing import Any, TypeVar

import numpy as np
import openai
from PIL import Image
from pydantic import AliasChoices, BaseModel, Field, SecretStr

from neuse.errors import NotConfigured, Unavailable
from neuse.v1.media_pb2 import Progress
from neuse_common.http.openai_endpoint import OpenAIEndpoint
from neuse_common.settings import EnvironmentSettings
from neuse_scorer.backend import Backend, Context, Identity, Picture, Query
from neuse_scorer.cache import Cache
from neuse_scorer.sampling import batched
from neuse_scorer.settings import ScorerSettings

Result = TypeVar("Result")

JPEG_QUALITY = 92
CANCEL_POLL_SECONDS = 0.02


class HostedSettings(EnvironmentSettings):
    scorer_base_url: str = ""
    scorer_api_key: SecretStr = SecretStr("")
    scorer_revision: str = ""  # tells apart weights that a server offers under one name
    scorer_concurrency: int = Field(8, ge=1, le=256)
    scorer_retries: int = Field(5, ge=0, le=100)
    scorer_timeout_seconds: float = Field(120, gt=0, allow_inf_nan=False)


class Tokens(BaseModel):
    """What a reply says that it used, under the names of either API. Some servers do not say."""

    input: int = Field(0, validation_alias=AliasChoices("input_tokens", "prompt_tokens"))
    output: int = Field(0, validation_alias=AliasChoices("output_tokens", "completion_tokens"))


class HostedScorer(Backend):
    """A subclass sends one request, in `ask`."""

    default_model = ""
    wording: str
    questions_per_request: int

    def __init__(self, settings: ScorerSettings) -> None:
        super().__init__(settings)
        self.hosted = hosted = HostedSettings.load()
        self.model = settings.scorer_model or self.default_model
        if not self.model:
            raise NotConfigured(f"The {settings.scorer} scorer needs a model; name one in NEUSE_SCORER_MODEL.")
        self.endpoint = OpenAIEndpoint(
            "scorer",
            "NEUSE_SCORER",
            self.model,
            hosted.scorer_base_url,
            hosted.scorer_api_key,
            hosted.scorer_timeout_seconds,
        )
        self.endpoint.key()  # a missing key or a bad address is refused now
        self.batch_size = hosted.scorer_concurrency

    def identity(self) -> Identity:
        # A profile follows the model to another address. Cached answers do not, as some servers ignore its name.
        revision = "@".join(filter(None, (self.model, self.hosted.scorer_revision)))
        return Identity(self.model, revision, self.wording, hashlib.sha256(self.endpoint.url.encode()).hexdigest())

    def load(self, context: Context) -> None:
        """Ask one small question, so that a wrong address, key or model is found before footage is paid for."""
        query = Query((Picture(np.full((64, 64, 3), 255, np.uint8)),), ("the picture is white",))
        asyncio.run(_Batch(self, context, Cache()).answer([query]))

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        context.pause()
        return asyncio.run(_Batch(self, context, context.cache).answer(queries))

    async def ask(
        self, client: openai.AsyncOpenAI, images: Sequence[str], propositions: Sequence[str], context: Context
    ) -> list[float]:
        """Return the log-odds of at most `questions_per_request` propositions. The images are data URLs."""
        raise NotImplementedError

    def count(self, tokens: Tokens | None, context: Context) -> None:
        context.count_usage(self.model, *((tokens.input, tokens.output) if tokens else (0, 0)))

    def refusal(self, proposition: str) -> Unavailable:
        return Unavailable(f"The model {self.model} refused to judge {proposition!r} on one of the pictures.")


class _Batch:
    """The requests of one call. The first failure, or the caller's leaving, closes all that are open."""

    def __init__(self, scorer: HostedScorer, context: Context, cache: Cache) -> None:
        self._scorer = scorer
        self._cache = cache
        self._context = context
        self._identity = astuple(scorer.identity())
        self._slots = asyncio.Semaphore(scorer.hosted.scorer_concurrency)
        self._held_until = 0.0
        self._client = scorer.endpoint.client(scorer.hosted.scorer_retries, self._hold_back)

    async def answer(self, queries: Sequence[Query]) -> list[list[float]]:
        async with self._client:
            work = asyncio.create_task(_together(map(self._frame, queries)))
            while not work.done() and not self._context.cancelled.is_set():
                await asyncio.wait([work], timeout=CANCEL_POLL_SECONDS)
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        self._context.pause()
        return work.result()

    async def _frame(self, query: Query) -> list[float]:
        images = [_data_url(picture) for picture in query.pictures]
        first, *others = batched(query.propositions, self._scorer.questions_per_request)
        answers = await self._request(query, images, first)  # alone, so that the others find the images cached
        for more in await _together(self._request(query, images, texts) for texts in others):
            answers += more
        return answers

    async def _request(self, query: Query, images: Sequence[str], texts: Sequence[str]) -> list[float]:
        """Each reply is kept at once, so that it is not paid for again if another of the batch fails."""
        key = ("reply", *self._identity, json.dumps(texts), *(picture.digest for picture in query.pictures))
        if kept := self._cache.get([key])[0]:
            return list(json.loads(kept))
        async with self._slots:
            while (seconds := self._held_until - time.monotonic()) > 0:
                await asyncio.sleep(seconds)
            answers = await self._scorer.ask(self._client, images, texts, self._context)
        self._cache.put({key: json.dumps(answers).encode()})
        return answers

    def _hold_back(self, retry: openai.RetryEvent) -> None:
        """The SDK makes a refused request wait as long as the server asks. New ones must wait too."""
        if retry.status_code == 429 or retry.server_delay:
            self._held_until = max(self._held_until, time.monotonic() + retry.planned_delay)
            self._context.report(Progress(stage="Waiting for the scorer endpoint's rate limit"))


def statement(proposition: str, pictures: int) -> str:
    """Return the question about a proposition, or about a caption, which need not be a sentence."""
    shown = "the image" if pictures == 1 else "these video frames, which are in playing order"
    return f"Description: {' '.join(proposition.split())}\nIs this description true of {shown}?"


async def _together(jobs: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]


def _data_url(picture: Picture) -> str:
    file = io.BytesIO()
    Image.fromarray(picture.pixels).save(file, "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
