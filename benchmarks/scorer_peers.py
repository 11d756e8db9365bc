"""Other ways to get the default model's answers, for `benchmarks.check_speed`. Each answers for a list of pictures."""

import base64
import io
import os
from itertools import accumulate

import httpx
import numpy as np
import torch
from PIL import Image

from neuse_scorer.backends.vlm.int8_graphs import openvino  # with its usage statistics off
from neuse_scorer.backends.vlm.loading import MODEL_KIND, load_model
from neuse_scorer.backends.vlm.prompt import Prompt


class LlamaCpp:
    """A running llama-server. A frame's later questions reuse its prefix cache."""

    def __init__(self, url):
        self._client = httpx.Client(base_url=url, timeout=600, trust_env=False)

    def log_odds(self, pictures, questions):
        return [[self._ask(picture, question) for question in questions] for picture in map(_data_url, pictures)]

    def _ask(self, picture, question):
        content = [{"type": "image_url", "image_url": {"url": picture}}, {"type": "text", "text": question}]
        body = {
            "messages": [{"role": "user", "content": content}],
            "max_tokens": 1,
            "logprobs": True,
            "top_logprobs": 20,
        }
        reply = self._client.post("/v1/chat/completions", json=body).raise_for_status().json()
        tokens = reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
        yes, no = (
            np.logaddexp.reduce([-30, *(each["logprob"] for each in tokens if each["token"].strip().lower() == word)])
            for word in ("yes", "no")
        )
        return yes - no


class OpenVino:
    """neuse's own framing and shared pass, compiled by OpenVINO, with a frame on each core. `int8` needs NNCF."""

    def __init__(self, checkpoint, architecture, int8):
        whole = load_model(checkpoint, MODEL_KIND, torch.float32)
        self._model, self._int8 = whole.model, int8
        self._prompt, self._towers = Prompt(checkpoint, architecture), {}
        words = [whole.lm_head.weight[self._prompt.answer_ids(word)].detach() for word in ("yes", "no")]
        example = self._decoder_inputs(["Is it?"], np.zeros((1, 64, self._model.config.text_config.hidden_size), "f"))
        self._decoder = self._compiled(_Decoder(self._model.text_model, *words), example, fixed_shape=False)

    def prepare(self, picture):
        """Compile the vision tower for this size, which is not timed."""
        if picture.shape not in self._towers:
            tower = _Tower(self._model, *picture.shape[:2])
            self._towers[picture.shape] = self._compiled(tower, [_normalised(picture)], fixed_shape=True)

    def log_odds(self, pictures, questions):
        features = _run(self._towers[pictures[0].shape], [[_normalised(picture)] for picture in pictures])
        return _run(self._decoder, [self._decoder_inputs(questions, each) for each in features])

    def _decoder_inputs(self, questions, features):
        parts = [self._prompt.opening(1, features.shape[1]), *map(self._prompt.question, questions)]
        ids = np.concatenate(parts)
        part = np.repeat(range(len(parts)), [len(each) for each in parts])
        seen = np.tril((part[:, None] == part) | (part == 0))
        embeddings = self._model.text_model.embed_tokens.weight.detach().numpy()[ids]
        embeddings[ids == self._prompt.picture_id] = features[0]
        ends = np.array(list(accumulate(map(len, parts)))[1:]) - 1
        return [embeddings[None], np.where(seen, 0, -1e4).astype("f")[None, None], seen.sum(1)[None] - 1, ends]

    def _compiled(self, module, example, fixed_shape):
        shapes = {"input": [list(each.shape) for each in example]} if fixed_shape else {}
        with torch.no_grad():
            graph = openvino.convert_model(module.eval(), example_input=tuple(map(torch.tensor, example)), **shapes)
        settings = {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": str(len(os.sched_getaffinity(0)))}
        if self._int8:
            os.environ["NNCF_CI"] = "1"  # or it sends usage statistics
            import nncf

            graph = nncf.compress_weights(graph, mode=nncf.CompressWeightsMode.INT8_SYM)
            settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = "64"
        return openvino.compile_model(graph, "CPU", settings)


class _Tower(torch.nn.Module):
    """`SmolVlm.encode` for one size of picture, with its stretching as look-ups, which OpenVINO can convert."""

    def __init__(self, model, height, width):
        super().__init__()
        self.tower, self.connector = model.vision_model, model.connector
        embeddings = self.tower.embeddings
        square, grid = (
            (embeddings.num_patches_per_side,) * 2,
            (height // embeddings.patch_size, width // embeddings.patch_size),
        )
        self.places, self.stretch = _stretched_numbers(square, grid), _stretched_numbers(grid, square)

    def forward(self, pixels):
        patches = self.tower.embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2)
        states = self.tower.encoder(patches + self.tower.embeddings.position_embedding(self.places)).last_hidden_state
        return self.connector(self.tower.post_layernorm(states)[:, self.stretch])


def _stretched_numbers(shape, new_shape):
    numbers = torch.arange(shape[0] * shape[1]).view(1, 1, *shape).float()
    return torch.nn.functional.interpolate(numbers, new_shape, mode="nearest-exact").flatten().long()


class _Decoder(torch.nn.Module):
    def __init__(self, decoder, yes, no):
        super().__init__()
        self.decoder, self.yes, self.no = decoder, yes, no

    def forward(self, states, mask, positions, ends):
        rotation = self.decoder.rotary_emb(states, positions)
        for layer in self.decoder.layers:
            states = layer(states, attention_mask=mask, position_embeddings=rotation)
        last = self.decoder.norm(states[0, ends])
        return (last @ self.yes.T).logsumexp(-1) - (last @ self.no.T).logsumexp(-1)


def _run(compiled, inputs):
    outputs, queue = {}, openvino.AsyncInferQueue(compiled)
    queue.set_callback(lambda request, place: outputs.update({place: request.get_output_tensor().data.copy()}))
    for place, each in enumerate(inputs):
        queue.start_async(each, place)
    queue.wait_all()
    return [outputs[place] for place in range(len(inputs))]


def _normalised(picture):
    return np.ascontiguousarray(picture.transpose(2, 0, 1)[None] / np.float32(127.5) - 1)


def _data_url(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "BMP")
    return f"data:image/bmp;base64,{base64.b64encode(file.getvalue()).decode()}"
