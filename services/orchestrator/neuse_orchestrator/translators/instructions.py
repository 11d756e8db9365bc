"""What a language model is told and shown. The `local` and `llm` translators share it."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from importlib.resources import files

# What an answer may use although the prompt does not.
NEUTRAL_WORDS = frozenset({"man", "woman", "person", "people", "visible", "appearing", "trying", "turning", "becoming"})


@dataclass(frozen=True)
class Request:
    parts: tuple[str, ...]  # the story of each shot
    about: str = ""  # who is in it
    most: int = 6  # events in each part
    words: frozenset[str] = frozenset()  # all that the answer may use; empty means any

    @property
    def text(self) -> str:
        about = [f"About: {self.about}"] if self.about else []
        return "\n".join([*about, *(f"{number}. {part}" for number, part in enumerate(self.parts, 1))])


Answer = list[list[str]]  # the events of each part

_TEXTS = tomllib.loads((files(__package__) / "instructions.toml").read_text("utf-8"))
INSTRUCTION: str = _TEXTS["instruction"]
EXAMPLES = [(Request(tuple(one["parts"]), one.get("about", "")), one["events"]) for one in _TEXTS["examples"]]
