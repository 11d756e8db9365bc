"""One back end, shared by all callers: loaded when first needed, and asked only what the cache does not know."""

from __future__ import annotations

import math
import struct
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace

from neuse.errors import Unavailable
from neuse_common.models.memory import release_freed_memory
from neuse_scorer import metrics
from neuse_scorer.backend import Backend, Context, Identity, Query
from neuse_scorer.cache import Key

_NUMBER = struct.Struct("<d")


class SharedModel:
    """Callers take turns a batch at a time, so a long video never holds up a short one."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._turns = ThreadPoolExecutor(1, thread_name_prefix="neuse-model")
        self._loaded = False

    def load(self, context: Context) -> None:
        self._turns.submit(self._load, context).result()

    def start_loading(self, context: Context) -> None:
        """Load in the background. Whoever next needs the model waits for it, or meets the same error."""
        self._turns.submit(self._load, context)

    def identity(self, context: Context) -> Identity:
        """Return the identity in full, which takes a download the first time."""
        if not self.backend.identity().revision:
            self.load(context)
        return self.backend.identity()

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        """Answer at most `backend.batch_size` queries."""
        return self._turns.submit(self._answer, queries, context, time.monotonic()).result()

    def close(self) -> None:
        self._turns.shutdown(wait=False, cancel_futures=True)

    def _load(self, context: Context) -> None:
        if not self._loaded:
            with metrics.STAGE_SECONDS.labels("load").time():
                self.backend.load(context)
            release_freed_memory()
            self._loaded = True

    def _answer(self, queries: Sequence[Query], context: Context, asked_at: float) -> list[list[float]]:
        # The cache is read in turn too, so that two calls about one video share the work.
        metrics.STAGE_SECONDS.labels("wait").observe(time.monotonic() - asked_at)
        context.pause()
        identity = astuple(self.backend.identity())
        keys: list[dict[str, Key]] = [
            {text: ("answer", *identity, text, *_shown(query)) for text in query.propositions} for query in queries
        ]
        every_key = [key for row in keys for key in row.values()]
        known = {key: value for key, value in zip(every_key, context.cache.get(every_key), strict=True) if value}
        missing = [
            (replace(query, propositions=texts), row)
            for query, row in zip(queries, keys, strict=True)
            if (texts := tuple(text for text, key in row.items() if key not in known))
        ]
        if missing:
            answers = self._infer([query for query, _ in missing], context)
            new = {
                row[text]: _NUMBER.pack(value)
                for (query, row), values in zip(missing, answers, strict=True)
                for text, value in zip(query.propositions, values, strict=True)
            }
            context.cache.put(new)
            known |= new
        return [
            [_NUMBER.unpack(known[row[text]])[0] for text in query.propositions]
            for query, row in zip(queries, keys, strict=True)
        ]

    def _infer(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        self._load(context)
        with metrics.STAGE_SECONDS.labels("inference").time():
            answers = self.backend.log_odds(queries, context)
        metrics.FRAMES.inc(len(queries))
        if not all(math.isfinite(value) for values in answers for value in values):
            raise Unavailable(f"The model {self.backend.identity().model} gave an answer that is not a number.")
        return answers


def _shown(query: Query) -> list[str]:
    return [picture.digest for picture in query.pictures] + ["whole video"] * query.whole_video
