"""Queries to log-odds: each picture is encoded once, and like queries share a pass."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple

import safetensors.torch
import torch
from torch import Tensor

from neuse.errors import Overloaded
from neuse_scorer.backend import Context, Identity, Picture, Query
from neuse_scorer.backends.vlm.attention import padded_length
from neuse_scorer.backends.vlm.network import Network
from neuse_scorer.backends.vlm.wording import question, video_question
from neuse_scorer.cache import Key
from neuse_scorer.sampling import batched

QUESTIONS_A_PASS = 24  # bounds memory, and how long a cancel waits


class Answerer:
    def __init__(self, network: Network, identity: Identity) -> None:
        self._network = network
        self._identity = astuple(identity)

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        alike = defaultdict(list)
        for place, query in enumerate(queries):
            worded = tuple(map(video_question if query.whole_video else question, query.propositions))
            alike[worded, len(query.pictures), query.pictures[0].pixels.shape].append(place)
        answers = [[0.0] * len(query.propositions) for query in queries]
        try:
            for (worded, count, (height, width, _)), places in alike.items():
                features = self._features([picture for place in places for picture in queries[place].pictures], context)
                for numbers in self._passes(worded):
                    context.pause()
                    questions = [worded[number] for number in numbers]
                    rows = self._network.ask(features.unflatten(0, (-1, count)), (width, height), questions)
                    for place, row in zip(places, rows, strict=True):
                        for number, answer in zip(numbers, row, strict=True):
                            answers[place][number] = answer
        except torch.OutOfMemoryError:
            raise Overloaded("The GPU is out of memory; free some, or choose a smaller NEUSE_SCORER_MODEL.") from None
        return answers

    def _passes(self, questions: Sequence[str]) -> list[Sequence[int]]:
        """Return, for each pass, the numbers of its questions."""
        alike = defaultdict(list)
        for number, text in enumerate(questions):
            alike[padded_length(len(self._network.prompt.question(text)))].append(number)
        return [batch for numbers in alike.values() for batch in batched(numbers, QUESTIONS_A_PASS)]

    def _features(self, pictures: Sequence[Picture], context: Context) -> Tensor:
        keys: list[Key] = [("features", *self._identity, picture.digest) for picture in pictures]
        known = {
            key: safetensors.torch.load(value)["features"].to(self._network.device)
            for key, value in zip(keys, context.cache.get(keys), strict=True)
            if value
        }
        if missing := {key: picture.pixels for key, picture in zip(keys, pictures, strict=True) if key not in known}:
            known |= zip(missing, self._network.encode(list(missing.values())), strict=True)
            if context.cache.keeps:
                context.cache.put({key: safetensors.torch.save({"features": known[key].cpu()}) for key in missing})
        return torch.stack([known[key] for key in keys])
