"""From a prompt as it was typed to plain lower-case sentences."""

from __future__ import annotations

import re
import unicodedata

from neuse_orchestrator.translators.rules import lexicon
from neuse_orchestrator.translators.rules.grammar import find_verb
from neuse_orchestrator.translators.rules.lexicon import Words, word_set

_PLAIN_MARKS = str.maketrans({
    **dict.fromkeys("\u2018\u2019`", "'"), **dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2010\u2011\u2013", "-"), "\u2014": " - ", "\u2192": " -> ", "\u2022": "\n- ", "&": " and ",
    **dict.fromkeys("@\u200b\ufeff", ""),
})  # fmt: skip
_LIST_MARK = re.compile(
    r"(?:^|(?<=\n))[ \t]*(?:[-*]|[a-h][.)])\s+"
    r"|(?<!\S)(?:step|scene|shot) \d{1,2}\s*[:.)-]\s*"
    r"|(?<!\S)\(?(?P<number>\d{1,2})[.)](?!\d)\s*"
)
_LABEL = re.compile(r"^(?:prompt|action|subject|description|story)\s*:\s*")
_HEADING = re.compile(r"[a-z]+:|\[?\d[\d:.s -]*[\]:]")
_JOINT = re.compile(r",|[.!?;]|\b(?:and|but|then|while|until|as|when|before|after|once)\b")
_QUOTATION = r'"[^"]*"'
_WORD = re.compile(rf"{_QUOTATION}|@\d+|\w+(?:(?:['/-]|(?<=\d)[.:,](?=\d))\w+)*|,")
_SENTENCE = re.compile(rf"(?:{_QUOTATION}(?<![.!?]\")|(?<=\d)\.(?=\d)|[^.!?;\"])*(?:{_QUOTATION})?")
_CONTRACTIONS = [
    (r"\bcan't", "can not"), (r"\bwon't", "will not"), (r"n't\b", " not"), (r"\b(it|he|she|there|that)'s\b", r"\1 is"),
    (r"'re\b", " are"), (r"\b(mr|mrs|ms|dr|st|vs)\.", r"\1"),
]  # fmt: skip
_FOREIGN = word_set("""
    el la los las un una unos y en del con por que luego se le les une des et dans sur puis du est der das ein eine und
    ist dann auf dem den mit im il e di che poi um uma os na het een de och""")


def words_of(text: str) -> Words:
    return tuple(_WORD.findall(text))


def sentences(prompt: str) -> list[str]:
    """Each item of a list is a sentence, and one that opens with "then" unless it is the first."""
    text = unicodedata.normalize("NFKC", prompt).translate(_PLAIN_MARKS).casefold().strip()
    text = re.sub(r"(?<!\w)'((?:[^']|(?<=\w)'(?=\w))+)'(?!\w)", r'"\1"', text)
    text = re.sub(r"\*\*|(?<!\S)--[a-z]+(?: [\d:.]+)?", "", text)  # bold marks, and a generator's own flags
    for pattern, replacement in _CONTRACTIONS:
        text = re.sub(pattern, replacement, text)
    found = []
    for index, item in enumerate(filter(str.strip, _list_items(text))):
        item = re.sub(r'^"([^"]*)"\.?$', r"\1", item.strip())
        item = item if item.count('"') % 2 == 0 else item.replace('"', "")
        parts = [_LABEL.sub("", part.strip()) for part in _SENTENCE.findall(_unwrapped(item)) if words_of(part)]
        found += [f"then {part}" if index and not place else part for place, part in enumerate(parts)]
    return found


def _list_items(text: str) -> list[str]:
    items, start, last_number = [], 0, 0
    for mark in _LIST_MARK.finditer(text):
        if mark["number"]:
            opens_line = text[: mark.start()].rstrip(" \t")[-1:] in "\n.:"
            if not opens_line and not (last_number and int(mark["number"]) == last_number + 1):
                continue  # as in "counts to 3."
            last_number = int(mark["number"])
        items.append(text[start : mark.start()])
        start = mark.end()
    return [*items, text[start:]]


def _unwrapped(text: str) -> str:
    """Join wrapped lines. A line break ends a sentence only between two clauses that are whole."""
    lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
    clause = ""  # the one in progress, which may have begun some lines up
    for index, following in enumerate(lines[1:]):
        clause = _JOINT.split(f"{clause} {lines[index]}")[-1][-400:]
        ending, opening = words_of(clause), words_of(_JOINT.split(following)[0])
        if not ending or not opening or not clause[-1].isalnum() or ending[-1] in lexicon.RELATIVES:
            continue
        unfinished = ending[0] in lexicon.PREPOSITIONS or ending[-1] in lexicon.FUNCTION_WORDS - lexicon.OBJECT_PRONOUNS
        opens = opening[0] in lexicon.ARTICLES | lexicon.SUBJECT_PRONOUNS and _has_finite_verb(opening)
        if (opens and (not unfinished or _has_finite_verb(ending))) or _HEADING.match(following):
            lines[index], clause = f"{lines[index]}.", ""
    return " ".join(lines)


def _has_finite_verb(words: Words) -> bool:
    verb = find_verb(words)
    return verb is not None and verb.finite


def is_english(text: str) -> bool:
    words = [word for word in words_of(text) if word[0].isalpha()]
    distinct = set(words)
    if distinct <= lexicon.FUNCTION_WORDS or len(distinct & _FOREIGN) > len(distinct & lexicon.FUNCTION_WORDS - {"in"}):
        return False
    known = [word for word in words if lexicon.is_known(word)]
    if any(lexicon.verb_form(word) in ("s", "ing") for word in known):
        return 3 * len(known) >= len(words)  # names and new words are fine around a verb
    return bool(known) and 2 * len(known) >= len(words)
