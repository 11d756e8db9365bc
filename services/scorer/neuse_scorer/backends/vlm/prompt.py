"""A model's own chat format, as token ids."""

from __future__ import annotations

import jinja2.sandbox
from tokenizers import Tokenizer

from neuse.errors import NotConfigured
from neuse_scorer.backends.vlm.architectures import Architecture
from neuse_scorer.backends.vlm.checkpoints import Checkpoint

_QUESTION = "@question@"


class Prompt:
    """The tokens are `opening`, then `question`. Many questions can share one opening."""

    def __init__(self, checkpoint: Checkpoint, architecture: Architecture) -> None:
        self._architecture = architecture
        environment = jinja2.sandbox.ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = environment.from_string(checkpoint.template)
        self._tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # The same vocabulary with no added tokens, so that a user's "<image>" is seven characters.
        self._plain = Tokenizer(self._tokenizer.model)
        self._plain.normalizer, self._plain.pre_tokenizer = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
        self.picture_id = self._markup(architecture.placeholder)[0]
        if architecture.placeholder not in self._render(1)[0]:
            raise NotConfigured(
                f"The chat template in {checkpoint.folder} has no {architecture.placeholder} for a picture."
            )
        self._closing = self._markup(architecture.instruction + self._render(1)[1])

    def opening(self, pictures: int, tokens_each: int) -> list[int]:
        text = self._render(pictures)[0]
        picture = self._architecture.picture_text(tokens_each)
        return self._markup(text.replace(self._architecture.placeholder, picture))

    def question(self, text: str) -> list[int]:
        return self._words(text.removesuffix(self._architecture.instruction)) + self._closing

    def answer_ids(self, word: str) -> list[int]:
        """Return the single tokens that spell a word, in any usual case and with or without a space."""
        spellings = (self._words(space + form) for form in (word.lower(), word.title()) for space in ("", " "))
        return sorted({ids[0] for ids in spellings if len(ids) == 1})

    def _render(self, pictures: int) -> list[str]:
        content = [*[{"type": "image"}] * pictures, {"type": "text", "text": _QUESTION}]
        text = self._template.render(messages=[{"role": "user", "content": content}], add_generation_prompt=True)
        return text.split(_QUESTION)

    def _markup(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _words(self, text: str) -> list[int]:
        return list(self._plain.encode(text, add_special_tokens=False).ids)
