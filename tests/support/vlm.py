"""Real model architectures with random weights, and the plain way to ask one a question."""

import json

import numpy as np
import torch
from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForImageTextToText

from neuse_scorer.backends.vlm.prompt import Prompt

MARKUP = [
    "<|im_start|>",
    "<|im_end|>",
    "<end_of_utterance>",
    "<image>",
    "<fake_token_around_image>",
    "<global-img>",
    "<img>",
    "</img>",
    "<IMG_CONTEXT>",
    "<|vision_start|>",
    "<|vision_end|>",
    "<|image_pad|>",
    "<|video_pad|>",
]
PICTURE_MARKUP = {
    "smolvlm": "<image>",
    "internvl": "<IMG_CONTEXT>\n",
    "qwen2_5_vl": "<|vision_start|><|image_pad|><|vision_end|>",
    "qwen3_vl": "<|vision_start|><|image_pad|><|vision_end|>",
}
TEMPLATE = (
    "<|im_start|>user\n{% for part in messages[0].content %}{{ part.text if part.type == 'text' else PICTURE }}"
    "{% endfor %}<|im_end|>\n<|im_start|>assistant\n"
)


def tiny_config(family):
    text = {
        "vocab_size": 512,
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "initializer_range": 0.1,
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    tower = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    qwen_tower = {"hidden_size": 32, "intermediate_size": 64, "depth": 2, "num_heads": 2, "out_hidden_size": 64}
    qwen = {
        "text_config": text | {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]}},
        "image_token_id": MARKUP.index("<|image_pad|>"),
        "video_token_id": MARKUP.index("<|video_pad|>"),
        "vision_start_token_id": MARKUP.index("<|vision_start|>"),
        "vision_end_token_id": MARKUP.index("<|vision_end|>"),
    }
    options = {
        "smolvlm": {
            "text_config": text | {"model_type": "llama"},
            "vision_config": tower | {"image_size": 64, "patch_size": 8},
            "image_token_id": MARKUP.index("<image>"),
            "pad_token_id": 0,
        },
        "internvl": {
            "text_config": text | {"model_type": "qwen2"},
            "vision_config": tower | {"image_size": [56, 56], "patch_size": [7, 7]},
            "image_token_id": MARKUP.index("<IMG_CONTEXT>"),
        },
        "qwen2_5_vl": qwen
        | {"vision_config": qwen_tower | {"patch_size": 4, "window_size": 32, "fullatt_block_indexes": [1]}},
        "qwen3_vl": qwen | {"vision_config": qwen_tower | {"patch_size": 4, "deepstack_visual_indexes": [0, 1]}},
    }
    return AutoConfig.for_model(family, **options[family])


def write_all_but_weights(folder, config, sentences=()):
    """Write a checkpoint's small files. As in a real vocabulary, each word of `sentences` is one token."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    markup = [AddedToken(token, normalized=False) for token in MARKUP]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=markup, initial_alphabet=alphabet, show_progress=False)
    words = ["Yes", "No", "user", "assistant", "Is there a picture in the image? Answer yes or no.", *sentences]
    tokenizer.train_from_iterator(words, trainer)
    config.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text(
        TEMPLATE.replace("PICTURE", repr(PICTURE_MARKUP[config.model_type])) + "\n"
    )
    (folder / "preprocessor_config.json").write_text(
        json.dumps({"image_mean": [0.4, 0.5, 0.6], "image_std": [0.25] * 3})
    )


def write_tiny_checkpoint(folder, family):
    torch.manual_seed(0)
    config = tiny_config(family)
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    write_all_but_weights(folder, config)
    return folder


class SeparatePasses:
    """The paper's way: the whole model as transformers runs it, once for each picture and question."""

    def __init__(self, whole, checkpoint, architecture):
        self._whole, self._architecture, self._prompt = whole.eval(), architecture, Prompt(checkpoint, architecture)
        self._mean, self._spread = (np.float32(checkpoint.image_config[name]) for name in ("image_mean", "image_std"))
        self._tokens = {}

    @torch.inference_mode()
    def log_odds(self, pictures, question):
        whole = self._whole
        pixels = torch.from_numpy((np.stack(pictures) / np.float32(255) - self._mean) / self._spread)
        inputs = self._architecture.picture_inputs(pixels.permute(0, 3, 1, 2).to(whole.device, whole.dtype))
        if pixels.shape not in self._tokens:
            features = whole.model.get_image_features(**inputs).pooler_output
            self._tokens[pixels.shape] = sum(map(len, features)) // len(pictures)
        opening = self._prompt.opening(len(pictures), self._tokens[pixels.shape])
        ids = torch.tensor([opening + self._prompt.question(question)], device=whole.device)
        if "image_grid_thw" in inputs:
            inputs["mm_token_type_ids"] = (ids == self._prompt.picture_id).int()
        logits = whole(input_ids=ids, **inputs, use_cache=False, logits_to_keep=1).logits[0, -1].float()
        yes, no = (logits[self._prompt.answer_ids(word)].logsumexp(0) for word in ("yes", "no"))
        return float(yes - no)
