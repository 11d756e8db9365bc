"""The default models' stacks of layers, each as one OpenVINO graph with eight-bit products."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from neuse_scorer.backends.vlm.attention import padded_length
from neuse_scorer.backends.vlm.int8_graphs import Graph, Value, constant, linear, ops, reshaped


class Int8Encoder(nn.Module):
    """SigLIP's encoder, which is also SmolVLM's vision tower. Every token sees every other."""

    def __init__(self, encoder: Any, streams: int) -> None:
        super().__init__()
        width, heads = encoder.config.hidden_size, encoder.config.num_attention_heads
        states = inputs = ops.parameter([-1, width], np.float32)
        for layer in encoder.layers:
            own = layer.self_attn
            projected = linear(_layer_norm(states, layer.layer_norm1), own.q_proj, own.k_proj, own.v_proj)
            parts = [reshaped(part, 1, -1, heads, width // heads) for part in ops.split(projected, 1, 3).outputs()]
            attended = reshaped(_attention(*parts, causal=False), -1, width)
            states = ops.add(states, linear(attended, own.out_proj))
            hidden = ops.gelu(linear(_layer_norm(states, layer.layer_norm2), layer.mlp.fc1), "tanh")
            states = ops.add(states, linear(hidden, layer.mlp.fc2))
        self._graph = Graph([inputs], states, streams)

    @staticmethod
    def fits(config: Any) -> bool:
        is_siglip = config.model_type in ("siglip_vision_model", "siglip_text_model", "smolvlm_vision")
        return is_siglip and config.hidden_act == "gelu_pytorch_tanh"

    def forward(self, inputs_embeds: Tensor, **_: Any) -> SimpleNamespace:
        states = torch.stack(self._graph.run([[each] for each in inputs_embeds]))
        return SimpleNamespace(last_hidden_state=states, hidden_states=None, attentions=None)


class Int8DecoderLayers:
    """Layers of a Llama decoder, for a shared opening and questions that are blind to each other: see `attention`.

    Only for attention, each question gets a row with a copy of the opening. Rows are padded at the end, where a causal
    mask hides it.
    """

    def __init__(self, layers: Sequence[Any], config: Any) -> None:
        heads, shared_heads, size = config.num_attention_heads, config.num_key_value_heads, config.head_dim
        states = inputs = ops.parameter([-1, config.hidden_size], np.float32)
        cosines, sines = (ops.parameter([-1, 1, size], np.float32) for _ in range(2))
        rows, places = ops.parameter([-1, -1], np.int64), ops.parameter([-1], np.int64)
        shared_head_of = np.arange(heads) // (heads // shared_heads)
        for layer in layers:
            own = layer.self_attn
            projected = linear(_rms_norm(states, layer.input_layernorm), own.q_proj, own.k_proj, own.v_proj)
            turning, value = _split(reshaped(projected, 0, -1, size), [heads + shared_heads, shared_heads], axis=1)
            first, second = _split(turning, [size // 2] * 2, axis=2)
            turned = ops.concat([ops.negative(second), first], 2)
            turned = ops.add(ops.multiply(turning, cosines), ops.multiply(turned, sines))
            query, key = _split(turned, [heads, shared_heads], axis=1)
            parts = [query, ops.gather(key, shared_head_of, 1), ops.gather(value, shared_head_of, 1)]
            attended = _attention(*(ops.gather(part, rows, 0) for part in parts), causal=True)
            states = ops.add(states, linear(ops.gather(reshaped(attended, -1, heads * size), places, 0), own.o_proj))
            widened = linear(_rms_norm(states, layer.post_attention_layernorm), layer.mlp.gate_proj, layer.mlp.up_proj)
            gate, up = ops.split(widened, 1, 2).outputs()
            states = ops.add(states, linear(ops.multiply(ops.swish(gate), up), layer.mlp.down_proj))
        self._graph = Graph([inputs, cosines, sines, rows, places], states)

    @staticmethod
    def fits(config: Any) -> bool:
        return bool(config.model_type == "llama" and config.hidden_act == "silu")

    def __call__(self, states: Tensor, rotation: Sequence[Tensor], ends: Sequence[int]) -> Tensor:
        shared, questions = ends[0], list(pairwise(ends))
        longest = max(end - start for start, end in questions)
        rows = torch.zeros(len(questions), shared + padded_length(longest), dtype=torch.int64)
        places = list(range(shared))
        for number, (start, end) in enumerate(questions):
            rows[number, : shared + end - start] = torch.tensor([*range(shared), *range(start, end)])
            places += (number * rows.shape[1] + shared + place for place in range(end - start))
        numbers = torch.arange(len(states))[:, None]
        every_row = (rows + states.shape[1] * numbers[..., None]).flatten(0, 1)
        every_place = (torch.tensor(places) + rows.numel() * numbers).flatten()
        tables = [each[0, :, None].repeat(len(states), 1, 1) for each in rotation]
        [output] = self._graph.run([[states.flatten(0, 1), *tables, every_row, every_place]])
        return output.view_as(states)


def _attention(*query_key_value: Value, causal: bool) -> Value:
    """Take and give rows x tokens x heads x features."""
    by_head = [ops.transpose(part, [0, 2, 1, 3]) for part in query_key_value]
    return ops.transpose(ops.scaled_dot_product_attention(*by_head, causal=causal), [0, 2, 1, 3])


def _layer_norm(states: Value, norm: nn.LayerNorm) -> Value:
    normal = ops.mvn(states, [-1], True, norm.eps, "inside_sqrt")
    return ops.add(ops.multiply(normal, constant(norm.weight)), constant(norm.bias))


def _rms_norm(states: Value, norm: Any) -> Value:
    mean_square = ops.reduce_mean(ops.power(states, constant(2)), [-1], True)
    inverse = ops.power(ops.sqrt(ops.add(mean_square, constant(norm.variance_epsilon))), constant(-1))
    return ops.multiply(constant(norm.weight), ops.multiply(states, inverse))


def _split(value: Value, sizes: list[int], axis: int) -> Any:
    return ops.variadic_split(value, axis, sizes).outputs()
