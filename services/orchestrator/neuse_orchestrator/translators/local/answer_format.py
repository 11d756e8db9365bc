"""How the local model writes an answer: a numbered line for each part, with semicolons between its events."""

from __future__ import annotations

import re

from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.lexicon import inflected, lemma, verb_form, word_set
from neuse_orchestrator.translators.model_answer import NEUTRAL_WORDS, Answer
from neuse_orchestrator.translators.model_request import Request

# With fewer small words, the model forces others into their place.
_SMALL_WORDS = lexicon.FUNCTION_WORDS - lexicon.RELATIVES - lexicon.NEGATIONS - word_set(", no as like")


def written(answer: Answer) -> str:
    return "\n".join(f"{number}. {'; '.join(events) or 'none'}" for number, events in enumerate(answer, 1))


def read(text: str, request: Request) -> Answer:
    lines = [line.partition(". ")[2] for line in text.splitlines()] + [""] * len(request.parts)
    return [[event for event in line.split("; ") if " " in event] for line in lines[: len(request.parts)]]


def allowed(request: Request) -> str:
    """A regular expression for the answers. To an English prompt they use only forms of its words, and a few more."""
    story, words = " ".join([request.about, *request.parts]).replace('"', " "), set(NEUTRAL_WORDS | _SMALL_WORDS)
    for whole in lexicon.words_of(story):
        for own in {whole, whole.removesuffix("'s"), *whole.split("-")} - lexicon.FUNCTION_WORDS:
            is_verb = verb_form(own) or not lexicon.is_known(own)
            as_verb = (lemma(own), *(inflected(lemma(own), tag) for tag in ("VBG", "VBN", "VBZ"))) if is_verb else ()
            words |= {own, lexicon.singular(own), f"{own}'s", *as_verb}
    known = "|".join(re.escape(form) for word in sorted(words) for form in (word, word.capitalize()))
    word = f"(?:{known})" if lexicon.is_english(story) else r"[A-Za-z0-9][A-Za-z0-9'-]{0,24}"
    event = f"{word}(?: {word}){{1,19}}"
    line = rf"\. (?:none|{event}(?:; {event}){{0,{request.most - 1}}})"
    return rf"1(?P<line>{line})" + "".join(rf"\n{number}(?&line)" for number in range(2, len(request.parts) + 1))


def likely(request: Request) -> str:
    """The request with its verbs as an answer has them, from which the model's next words can be guessed."""

    def in_progress(word: re.Match[str]) -> str:
        is_verb = verb_form(word[0]) == "s" and lexicon.verb_odds(word[0]) > -2
        return f"is {inflected(lemma(word[0]), 'VBG')}" if is_verb else word[0]

    return re.sub("[a-z]+", in_progress, request.text.lower())
