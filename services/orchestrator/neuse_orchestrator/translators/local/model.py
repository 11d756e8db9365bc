"""A small chat model on the CPU that can write only what a regular expression allows."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import regex  # type: ignore[import-untyped]
import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import AttentionInterface, AutoTokenizer, DynamicCache

from neuse_common.models.checkpoints import Checkpoint
from neuse_common.models.int8 import Int8Linear, has_avx2, replace_linears
from neuse_common.models.pretrained import load_model, loading

_PLACEHOLDER = "\0"
_CANDIDATES = 200  # tokens tried at each position, from the likeliest down
_RESTARTS = 8  # of words, in one answer
_GUESSED = 4  # tokens; reading the weights takes so long that checking these too is almost free


class ChatModel:
    """The opening messages are read once, and their attention cache serves every request. Not for two threads."""

    @torch.inference_mode()
    def __init__(self, checkpoint: Checkpoint, opening: list[dict[str, str]]) -> None:
        self._model, self._tokenizer = _load(checkpoint)
        messages = [*opening, {"role": "user", "content": _PLACEHOLDER}]
        text = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        before, self._closing = (
            self._tokenizer.encode(part, add_special_tokens=False) for part in text.split(_PLACEHOLDER)
        )
        self._cache = DynamicCache()
        self._opening_length = len(before)
        self._logits(before, keep=1)

    @torch.inference_mode()
    def complete(self, request: str, allowed: str, likely: str) -> str:
        """Return the greedy answer that matches `allowed`. An answer that quotes `likely` comes faster."""
        pattern, quotable = regex.compile(allowed), self._encode(likely)
        self._crop(self._opening_length)
        asked = self._encode(request) + self._closing
        written: list[int] = []
        dead_ends: list[list[int]] = []
        while True:
            self._crop(self._opening_length + len(asked + written) - 1)
            unread = (asked + written)[self._cache.get_seq_length() - self._opening_length :]
            guess = _guess(written, quotable)
            for row, guessed in zip(self._logits(unread + guess, len(guess) + 1), [*guess, None], strict=True):
                token = self._best(row, written, pattern, dead_ends)
                stuck = token is None or (token != row.argmax() and self._is_inside_a_word([*written, token]))
                if stuck and written and len(dead_ends) < _RESTARTS:
                    # The word that it meant is not allowed, and one that only starts alike would be nonsense.
                    while self._is_inside_a_word(written):
                        written.pop()
                    dead_ends.append(written[:])
                    written.pop()
                    break
                if token is None or token == self._tokenizer.eos_token_id:
                    return str(self._tokenizer.decode(written))
                written.append(token)
                if token != guessed:
                    break

    def _is_inside_a_word(self, tokens: list[int]) -> bool:
        """Whether the last token goes on with the word before it."""
        start = len(self._tokenizer.decode(tokens[:-1]))
        return start > 0 and str(self._tokenizer.decode(tokens))[start - 1 : start + 1].isalpha()

    def _encode(self, text: str) -> list[int]:
        """The spelling of a control token stays plain text."""
        return list(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def _crop(self, length: int) -> None:
        if (extra := self._cache.get_seq_length() - length) > 0:
            self._cache.crop(-extra)

    def _logits(self, tokens: list[int], keep: int) -> Tensor:
        output = self._model(torch.tensor([tokens]), cache=self._cache, use_cache=True, logits_to_keep=keep)
        return torch.as_tensor(output.logits[0])

    def _best(self, logits: Tensor, written: list[int], pattern: Any, dead_ends: list[list[int]]) -> int | None:
        """Return the likeliest token that is allowed, if one is likely at all."""
        so_far = self._tokenizer.decode(written)
        candidates = logits.topk(min(_CANDIDATES, len(logits))).indices.tolist()
        for token in sorted(candidates, key=lambda token: [*written, token] in dead_ends):
            text, ends = self._tokenizer.decode([*written, token]), token == self._tokenizer.eos_token_id
            if pattern.fullmatch(so_far) if ends else text != so_far and pattern.fullmatch(text, partial=True):
                return int(token)
        return None


def _guess(written: list[int], quotable: list[int]) -> list[int]:
    """What followed the latest tokens where they came before."""
    source = written[:-1] + quotable
    for length in (3, 2, 1):
        for start in range(len(source) - length):
            if source[start : start + length] == written[-length:]:
                return source[start + length : start + length + _GUESSED]
    return []


def _load(checkpoint: Checkpoint) -> tuple[Any, Any]:
    with loading(checkpoint):
        tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, local_files_only=True)
    model = load_model(checkpoint, "AutoModelForCausalLM")
    if has_avx2():
        _to_int8(model, checkpoint)
    AttentionInterface.register("grouped", _grouped_attention)
    model.config._attn_implementation = "grouped"
    return model, tokenizer


def _grouped_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, scaling: float, **__: Any
) -> tuple[Tensor, None]:
    """Causal attention that does not copy the cache once for each of the heads that share it."""
    heads, new, width = query.shape[1:]
    shared, known = key.shape[1:3]
    mask = torch.ones(new, known, dtype=torch.bool).tril(known - new).repeat(heads // shared, 1)
    output = nn.functional.scaled_dot_product_attention(
        query.reshape(1, shared, -1, width), key, value, mask, scale=scaling
    )
    return output.reshape(1, heads, new, width).transpose(1, 2), None


def _to_int8(model: Any, checkpoint: Checkpoint) -> None:
    """The loaded weights only map the files, and each page read through them would stay in memory. So read anew."""
    names = {id(weight): name for name, weight in model.named_parameters()}
    with ExitStack() as stack:
        files = [stack.enter_context(safe_open(path, "pt", backend="pread")) for path in checkpoint.weights]
        holders = {name: file for file in files for name in list(file.keys())}

        def stored(weight: Tensor) -> Tensor:
            name = names[id(weight)]
            return torch.as_tensor(holders[name].get_tensor(name) if name in holders else weight)

        def converted(linear: nn.Linear) -> nn.Module:
            linear.weight = nn.Parameter(stored(linear.weight))
            replacement = Int8Linear(linear)
            del linear.weight
            return replacement

        replace_linears(model, converted)
        embedding = model.get_input_embeddings()
        embedding.register_forward_hook(lambda module, inputs, output: output.float())
        for weight in model.parameters():
            weight.data = stored(weight) if weight is embedding.weight else stored(weight).float()
