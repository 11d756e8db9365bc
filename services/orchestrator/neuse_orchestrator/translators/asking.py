"""Asks a language model for the events of a script, and keeps its answer so that a prompt is always read alike."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress

from neuse_common.settings import Settings
from neuse_orchestrator.translators.beats import MOST_STATEMENTS
from neuse_orchestrator.translators.checking import checked
from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.lexicon import word_set, words_of
from neuse_orchestrator.translators.events import Reading
from neuse_orchestrator.translators.instructions import EXAMPLES, INSTRUCTION, NEUTRAL_WORDS, Answer, Request
from neuse_orchestrator.translators.structure.script import Role, Script

_ABOUT_WORDS = 20  # of each note on the subjects
_UNWANTED_WORDS = lexicon.RELATIVES | lexicon.NEGATIONS | word_set(", no as like then")


async def read_with_model(script: Script, model: str, ask: Callable[[Request], Awaitable[Answer]]) -> Reading:
    request = request_for(script)
    asked = json.dumps([model, INSTRUCTION, [(example.text, answer) for example, answer in EXAMPLES], request.text])
    path = Settings.load().home_folder / "readings" / hashlib.sha256(asked.encode()).hexdigest()
    try:
        answer = json.loads(path.read_bytes())
    except (OSError, ValueError):
        answer = await ask(request)
        with suppress(OSError):  # a full disk only makes the next time slower
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(answer))
    return checked(answer, script)


def request_for(script: Script) -> Request:
    about = " ".join(" ".join(text.split()[:_ABOUT_WORDS]).rstrip(".") + "." for text in script.texts(Role.SUBJECT)[:4])
    parts = tuple(" ".join(part.story.split()) or "-" for part in script.parts)
    text = " ".join((about, *parts))
    words: set[str] = set()
    if lexicon.is_english(script.cast_and_story):
        for word in words_of(text.replace('"', " ")):
            for form in {word, word.removesuffix("'s"), *word.split("-")}:
                words |= {form, *lexicon.forms(form)}
        words |= (
            NEUTRAL_WORDS
            | word_set("is are being and he she it they")
            | lexicon.DETERMINERS
            | lexicon.PREPOSITIONS
            | lexicon.PARTICLES
        )
    most = max(2, MOST_STATEMENTS // len(parts))
    return Request(parts, about, most, frozenset(words - _UNWANTED_WORDS))
