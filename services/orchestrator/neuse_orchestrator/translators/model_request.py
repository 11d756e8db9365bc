"""What a language model is asked, by `local` and `llm` alike. Its answer is kept, so a prompt is always read alike."""

from __future__ import annotations

import hashlib
import json
import tomllib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from typing import NamedTuple

from neuse_common.settings import Settings
from neuse_orchestrator.translators.events import Reading
from neuse_orchestrator.translators.model_answer import Answer, checked
from neuse_orchestrator.translators.requirements import MOST_STATEMENTS
from neuse_orchestrator.translators.structure.passages import Role, Structure

_ABOUT_WORDS = 20  # of each note on the subjects


class Request(NamedTuple):
    parts: list[str]  # the story of each shot
    about: str = ""  # who is in it

    @property
    def most(self) -> int:
        """Events in each part."""
        return max(2, MOST_STATEMENTS // len(self.parts))

    @property
    def text(self) -> str:
        about = [f"About: {self.about}"] if self.about else []
        return "\n".join([*about, *(f"{number}. {part}" for number, part in enumerate(self.parts, 1))])


_TEXTS = tomllib.loads((files(__package__) / "model_instructions.toml").read_text("utf-8"))


def opening_messages(written: Callable[[Answer], str]) -> list[dict[str, str]]:
    """The instruction and the examples. `written` spells an answer as this model is to."""
    messages = [{"role": "system", "content": _TEXTS["instruction"]}]
    for example in _TEXTS["examples"]:
        messages.append({"role": "user", "content": Request(example["parts"], example.get("about", "")).text})
        messages.append({"role": "assistant", "content": written(example["events"])})
    return messages


async def read_with_model(structure: Structure, model: str, ask: Callable[[Request], Awaitable[Answer]]) -> Reading:
    about = (" ".join(text.split()[:_ABOUT_WORDS]).rstrip(".") + "." for text in structure.texts(Role.SUBJECT)[:4])
    request = Request([" ".join(part.story.split()) or "-" for part in structure.parts], " ".join(about))
    key = hashlib.sha256(json.dumps([model, _TEXTS, request.text]).encode()).hexdigest()
    path = Settings.load().home_folder / "readings" / key
    try:
        answer = json.loads(path.read_bytes())
    except (OSError, ValueError):
        answer = await ask(request)
        with suppress(OSError):  # a full disk only makes the next time slower
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(answer))
    return checked(answer, structure)
