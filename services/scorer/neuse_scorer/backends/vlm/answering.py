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
from neuse_scorer.backends.vlm.lanes import open_lanes
from neuse_scorer.backends.vlm.network import Network
from neuse_scorer.backends.vlm.wording import question, video_question
from neuse_scorer.cache import Key
from neuse_scorer.sampling import batched

QUESTIONS_A_PASS = 24  # bounds memory, and how long a cancel waits


class Answerer:
    def __init__(self, network: Network, identity: Identity, batch_size: int) -> None:
        self._network = network
        self._identity = astuple(identity)
        has_cores_to_share = network.device.type == "cpu" and torch.get_num_threads() >= batch_size
        self._lanes = open_lanes(batch_size) if has_cores_to_share else None

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        if self._lanes and len(queries) > 1:
            return list(self._lanes.map(lambda query: self._together([query], context)[0], queries))
        return self._together(queries, context)

    def _together(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        alike = defaultdict(list)
        for place, query in enumerate(queries):
            worded = tuple(map(video_question if query.whole_video else question, query.propositions))
            alike[worded, len(query.pictures), query.pictures[0].pixels.shape].append(place)
        answers: list[list[float]] = [[] for _ in queries]
        try:
            for (worded, count, (height, width, _)), places in alike.items():
                features = self._features([picture for place in places for picture in queries[place].pictures], context)
                for questions in batched(worded, QUESTIONS_A_PASS):
                    context.pause()
                    rows = self._network.ask(features.unflatten(0, (-1, count)), (width, height), questions)
                    for place, row in zip(places, rows, strict=True):
                        answers[place] += row
        except torch.OutOfMemoryError:
            raise Overloaded("The GPU is out of memory; free some, or choose a smaller NEUSE_SCORER_MODEL.") from None
        return answers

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
