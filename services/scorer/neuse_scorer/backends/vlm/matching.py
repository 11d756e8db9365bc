"""A loaded SigLIP model: pictures and statements to embeddings, and their products to log-odds."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer
from torch import Tensor

from neuse.errors import NotConfigured
from neuse_common.models.checkpoints import Checkpoint
from neuse_common.models.pretrained import load_model
from neuse_scorer.backend import Context, Identity, Picture, Query
from neuse_scorer.backends.vlm.loading import ENCODER_STREAMS, choose_format, encoder_to_int8, move
from neuse_scorer.cache import Key
from neuse_scorer.settings import ScorerSettings

STATEMENTS_KEPT = 1024
VOCABULARY = "text_model.embeddings.token_embedding.weight"


class Matcher:
    def __init__(self, checkpoint: Checkpoint, identity: Identity, settings: ScorerSettings) -> None:
        whole = load_model(checkpoint, "AutoModel")
        self._identity = astuple(identity)
        self._scale, self._bias = whole.logit_scale.exp().item(), whole.logit_bias.item()
        self._vision, self._text = whole.vision_model, whole.text_model
        # The vocabulary is half of the weights, so only the rows in use are read, for each statement.
        self._weights, self._text.embeddings.token_embedding = checkpoint.weights, torch.nn.Identity()
        self._device, precision = choose_format(settings.scorer_device, settings.scorer_precision)
        for part in (self._vision, self._text):
            if precision == "int8":
                encoder_to_int8(part)
            move(part, self._device, precision)
        self._dtype = self._vision.dtype
        length = self._text.config.max_position_embeddings  # it was trained on text padded to this length
        self._tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(length)
        self._tokenizer.enable_padding(length=length, pad_id=self._tokenizer.token_to_id("<pad>") or 0)
        self._statement = lru_cache(STATEMENTS_KEPT)(self._embed_statement)
        self._workers = ThreadPoolExecutor(ENCODER_STREAMS if precision == "int8" else 1, "neuse-companion")

    def log_odds(self, queries: Sequence[Query], context: Context) -> list[list[float]]:
        texts = list(dict.fromkeys(text for query in queries for text in query.propositions))
        pictures = self._workers.map(lambda query: self._picture(query.pictures[-1], context), queries)
        embedded = dict(zip(texts, self._workers.map(self._statement, texts), strict=True))
        return [
            [float(embedded[text] @ picture) * self._scale + self._bias for text in query.propositions]
            for query, picture in zip(queries, pictures, strict=True)
        ]

    def _picture(self, picture: Picture, context: Context) -> NDArray[np.float32]:
        context.pause()
        key: Key = ("features", *self._identity, picture.digest)
        [known] = context.cache.get([key])
        embedding = np.frombuffer(known, np.float32) if known else self._embed_picture(picture)
        if not known:
            context.cache.put({key: embedding.tobytes()})
        return embedding

    @torch.inference_mode()
    def _embed_picture(self, picture: Picture) -> NDArray[np.float32]:
        pixels = torch.from_numpy(picture.pixels / np.float32(127.5) - 1).permute(2, 0, 1)[None]
        return _unit(self._vision(pixel_values=pixels.to(self._device, self._dtype)).pooler_output)

    @torch.inference_mode()
    def _embed_statement(self, statement: str) -> NDArray[np.float32]:
        words = _vocabulary_rows(self._weights, self._tokenizer.encode(statement.lower()).ids)
        states = words.to(self._device, self._dtype) + self._text.embeddings.position_embedding.weight
        states = self._text.encoder(states[None]).last_hidden_state
        return _unit(self._text.head(self._text.final_layer_norm(states)[:, -1]))


def _vocabulary_rows(files: Sequence[Path], ids: Sequence[int]) -> Tensor:
    for path in files:
        with safe_open(path, "pt") as file:
            if VOCABULARY in list(file.keys()):
                rows = file.get_slice(VOCABULARY)
                return torch.cat([rows[number : number + 1] for number in ids])
    raise NotConfigured(f"The companion model in {files[0].parent} lacks {VOCABULARY}.")


def _unit(embeddings: Tensor) -> NDArray[np.float32]:
    return torch.nn.functional.normalize(embeddings[0].float(), dim=0).cpu().numpy()
