"""How the local model writes an answer: a numbered line for each part, with semicolons between its events."""

from __future__ import annotations

import re

from neuse_orchestrator.translators.instructions import EXAMPLES, INSTRUCTION, Answer, Request


def opening_messages() -> list[dict[str, str]]:
    messages = [{"role": "system", "content": INSTRUCTION}]
    for request, answer in EXAMPLES:
        lines = (f"{number}. {'; '.join(events) or 'none'}" for number, events in enumerate(answer, 1))
        messages += [{"role": "user", "content": request.text}, {"role": "assistant", "content": "\n".join(lines)}]
    return messages


def allowed_answers(request: Request) -> str:
    """Return a regular expression for them."""
    known = "|".join(map(re.escape, sorted({*request.words, *map(str.capitalize, request.words)})))
    word = f"(?:{known})" if known else r"[A-Za-z0-9][A-Za-z0-9'-]{0,24}"
    event = f"{word}(?: {word}){{1,19}}"
    line = rf"\. (?:none|{event}(?:; {event}){{0,{request.most - 1}}})"
    return rf"1(?P<line>{line})" + "".join(rf"\n{number}(?&line)" for number in range(2, len(request.parts) + 1))


def read_answer(text: str, request: Request) -> Answer:
    lines = [line.partition(". ")[2] for line in text.splitlines()] + [""] * len(request.parts)
    return [[event for event in line.split("; ") if " " in event] for line in lines[: len(request.parts)]]
