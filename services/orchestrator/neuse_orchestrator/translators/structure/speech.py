"""Quoted speech, taken out of a story with its speaker."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from neuse_orchestrator.translators.structure.passages import Passage, Role

_SPEAKS = (
    r"\b(?:says?|said|saying|asks?|asking|asked|repl(?:y|ies|ied|ying)|go(?:es)?|cries|tells?|sings?|singing|adds?"
    r"|(?:shout|yell|scream|whisper|mutter|murmur|exclaim|answer|respond|speak|call|explain|shriek|chant)(?:s|ed|ing)?"
    r"|(?:announc|declar|narrat|continu|mumbl)(?:es?|ed|ing))\b|[说喊问道]"
)
_QUOTE = re.compile(r'"[^"]+"|♪[^♪]+♪')
_UNQUOTED = re.compile(
    r"(?m)(\b(?:says|saying|asks|shouts|whispers)(?: \w+ly| \([^()]*\))?: "
    r'|^(?!POV)[A-Z]{3,}(?: \([^()]*\))?: (?=[^\n.]*[!?]$))([^"\n.!?]++[.!?]?)'
)
_WRITTEN = re.compile(
    r"(?i)\b(?:sign|text|words?|letters|logo|label(?:l?ed)?|banner|poster|screen|title[ds]?|caption|note|card|reads?"
    r"|reading|written|writes|spell\w*|named|called|displays?)\b(?:[\s,:]+\w+){0,3}[\s,:]*$"
    r"|\b(?:sign|screen)\b[\s\S]*\bit\ssays\s$"
)
_SPEAKER_AFTER = re.compile(rf"(?i),? ?(?:[\w'-]+ ){{0,4}}(?:{_SPEAKS})(?: \w+ly| (?:the|an?) \w+)?(?=[.,]|$)\.?")
_SENTENCE_START = re.compile(r"(?s).*(?:(?<!\b[A-Z])[.!?。]\s+|\n(?![a-z]))|")
_CLAUSE_START = re.compile(r"(?is).*(?:\b(?:and|then|while|before)\s+|,\s+(?=\w+ |$))|")
_LONGEST_LEAD = 200  # characters before a quotation in which its speaker is looked for


def without_speech(passage: Passage) -> Iterator[Passage]:
    """Split a story at its speech, so that what is said keeps its place among the events."""
    text = re.sub(r"(?<!\w)'((?:[^'\n]|(?<=\w)'(?=\w))+)'(?!\w)", r'"\1"', passage.text)
    text = re.sub(r'\A"([^"]*)"\.?\Z', r"\1", text)  # a whole prompt in quotes
    text = _UNQUOTED.sub(r'\1"\2"', text)
    position = 0
    for quote in _QUOTE.finditer(text):
        before = text[position : quote.start()]
        far = max(0, len(before) - _LONGEST_LEAD)
        start = far + _length(_SENTENCE_START, before[far:].rstrip())
        lead, after = before[start:], _SPEAKER_AFTER.match(text, quote.end())
        verbs = list(re.finditer(_SPEAKS, lead, re.IGNORECASE))
        labelled = bool(re.fullmatch(r"\s*\[?(?:[\w.'-]+,? ?){1,5}(?:\([^()]*\))?\]?:\s*", lead)) and not verbs
        spoken = verbs or after or labelled or re.search(r'[.!?,♪]"?$', quote[0]) or len(quote[0].split()) > 3
        if not spoken or _WRITTEN.search(before[far:]):
            continue
        speaker = lead if labelled else lead[_length(_CLAUSE_START, lead[: verbs[-1].start()]) :] if verbs else ""
        told = before[:start] if labelled else before
        if after and not verbs:
            speaker, told = after[0].strip(" ,."), f"{told} {after[0].strip(' ,.')}"
        ends = bool(after) or bool(re.search(r'[.!?]"?$', quote[0]) and not re.match(r" *[,a-z]", text[quote.end() :]))
        if labelled:
            yield Passage(Role.SUBJECT, re.split(r"[,(:]", lead.strip(" [\n"))[0].strip(" ]"))
        if re.search(r"\w", told):
            yield replace(passage, text=told.strip(" \n,:") + ("." if ends and not labelled else ""))
        yield Passage(Role.SPEECH, f"{speaker.strip()} {quote[0]}".strip())
        position = after.end() if after and not verbs else quote.end()
    if re.search(r"\w", text[position:]):
        yield replace(passage, text=text[position:].strip())


def _length(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0
