"""What an English word can be. LemmInflect knows its forms, and HanTa how often it is used as a verb."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, Literal

import lemminflect
from HanTa.HanoverTagger import HanoverTagger

Words = tuple[str, ...]

_remembered = lru_cache(maxsize=20_000)
_RARELY = -5.0  # log-odds of a use that the tagger has never met


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = word_set("a an the")
POSSESSIVES = word_set("his her its their my your our")
ONE = word_set("a an one another each every this")
MANY = word_set("two three four five six seven eight nine ten several many few both these those multiple numerous")
DETERMINERS = ARTICLES | POSSESSIVES | ONE | MANY | word_set("some any all no more most much")
SUBJECT_PRONOUNS = word_set("he she it they we i you")
PRONOUNS = SUBJECT_PRONOUNS | word_set("""
    him them me us itself himself herself themselves someone somebody something everyone everything nothing""")
RELATIVES = word_set("who which that whose where")
PREPOSITIONS = word_set("""
    about above across against along alongside amid amidst among around as at atop behind below beneath beside between
    beyond by down during for from in inside instead into like near next of off on onto out outside over past through
    throughout to toward towards under underneath up upon via with within without before after until""")
PARTICLES = word_set("""
    away back forward forwards backward backwards upward upwards downward downwards apart aside ahead together overhead
    indoors outdoors upstairs downstairs underwater nearby forth ashore sideways""")
BE = word_set("is are was were am be been being")
HAVE = word_set("has have had")
AUXILIARIES = BE | HAVE | word_set("could will would should must may might do does did")  # "can" is mostly a tin
NEGATIONS = word_set("not never")
_ADVERBS = NEGATIONS | word_set("again also just still now very quite almost even soon once twice first ever too only")
FUNCTION_WORDS = (
    DETERMINERS | PRONOUNS | RELATIVES | PREPOSITIONS | PARTICLES | AUXILIARIES | _ADVERBS
    | word_set(", and or but then while when meanwhile there so if than")
)  # fmt: skip
COLOURS = word_set("""
    red orange yellow green blue purple violet pink brown black white grey gray golden gold silver crimson turquoise
    cyan magenta amber beige teal scarlet""")
_ALWAYS_PLURAL = MANY | word_set("people children men women police cattle they we you them feet mice geese clothes")
EITHER_NUMBER = word_set("sheep fish deer aircraft salmon moose bison couple family group team crowd")
_FOREIGN = word_set("""
    el la los las un una unos y en del con por que luego se le les une des et dans sur puis du est der das ein eine und
    ist dann auf dem den mit im il e di che poi um uma os na het een de och""")
_OTHER_SCRIPT = re.compile(r"[^\W\u0000-\u024f]")


@cache
def _tagger() -> Any:
    return HanoverTagger("morphmodel_en.pgz")


@_remembered
def _lemmas(word: str) -> dict[str, Words]:
    """The word's dictionary forms, by part of speech. A function word has none but itself."""
    return {"FUNCTION": (word,)} if word in FUNCTION_WORDS else dict(lemminflect.getAllLemmas(word))


@_remembered
def _log_odds(word: str, tag_prefix: str) -> float:
    """How much likelier the word is to carry such a tag (of the British National Corpus) than any other."""
    tags = _tagger().tag_word(word, cutoff=10)
    wanted = sum(math.exp(score) for tag, score in tags if tag.startswith(tag_prefix))
    others = sum(math.exp(score) for tag, score in tags if not tag.startswith(tag_prefix))
    if not wanted or not others:
        return -_RARELY if wanted else _RARELY
    return max(_RARELY, min(-_RARELY, math.log(wanted / others)))


def is_known(word: str) -> bool:
    return bool(_lemmas(word.removesuffix("'s").rpartition("-")[2]))


def is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and set(_lemmas(word)) <= {"ADV"} and len(word) > 4)


def is_adjective(word: str) -> bool:
    """Whether that is the word's usual use."""
    if "-" in word:
        return word.endswith(("ed", "lit", "ing", "like")) or is_adjective(word.rpartition("-")[2])
    kinds = _lemmas(word)
    return word in COLOURS or ("ADJ" in kinds and _log_odds(word, "AJ") > (0 if "NOUN" in kinds else -2))


def can_be_noun(word: str) -> bool:
    return "NOUN" in _lemmas(word) or not _lemmas(word) or _log_odds(word, "NN") > 0


def is_plural(word: str) -> bool:
    nouns = _lemmas(word).get("NOUN")
    by_ending = word not in FUNCTION_WORDS and word.endswith("s") and not word.endswith(("ss", "us", "is", "'s"))
    return word in _ALWAYS_PLURAL or (nouns[0] != word and not word.endswith("ing") if nouns else by_ending)


def singular(word: str) -> str:
    return _lemmas(word).get("NOUN", (word.removesuffix("s"),))[-1] if is_plural(word) else word


@_remembered
def verb_form(word: str) -> Literal["base", "s", "past", "ing"] | None:
    """The form that the word has if it is a verb. An unknown word is judged by its ending."""
    kinds = _lemmas(word)
    if not word.isalpha() or (kinds and "VERB" not in kinds):
        return None
    if word in kinds.get("VERB", ()):
        return "base"
    if word.endswith(("ing", "s")):
        return "s" if word.endswith("s") else "ing"
    return "past" if kinds or word.endswith("ed") else None


@_remembered
def lemma(verb: str) -> str:
    if known := lemminflect.getAllLemmas(verb).get("VERB"):
        return "fall" if verb == "fell" else str(known[0])
    return str(lemminflect.getLemma(verb, "VERB")[0]) if verb_form(verb) else verb


@_remembered
def inflected(verb: str, tag: Literal["VBG", "VBZ", "VBN"]) -> str:
    return str((*lemminflect.getInflection(verb, tag), verb)[0])


def is_participle(word: str) -> bool:
    return verb_form(word) in ("past", "base") and word in lemminflect.getInflection(lemma(word), "VBN")


def verb_odds(word: str) -> float:
    """Log-odds that the word is a verb, before its neighbours are known."""
    if not _lemmas(word):
        return -3.0
    return _log_odds(word, "VV") if len(_lemmas(word)) > 1 else -_RARELY


def joined(words: Sequence[str]) -> str:
    return " ".join(words).replace(" ,", ",")


def with_articles_mended(words: Words) -> Words:
    """Choose between "a" and "an" again, after words have been taken out."""
    vowels = [re.match(r"(?!uni|eu|u[fk])[aeiou]|hour|hon|x\b", word) for word in (*words[1:], "")]
    return tuple(("an" if vowels[index] else "a") if word in ("a", "an") else word for index, word in enumerate(words))


def words_of(text: str) -> Words:
    return tuple(re.findall(r"""\"[^"]*"|\w+(?:(?:['/-]|(?<=\d)[.:,](?=\d))\w+)*|,""", text.casefold()))


def stems(text: str) -> set[str]:
    """The content words in their dictionary forms, by which two wordings are compared."""
    words = (word.removesuffix("'s") for word in words_of(text.replace("-", " ").replace('"', " ")))
    return {lemma(singular(word)) for word in words if word not in FUNCTION_WORDS}


def is_foreign(text: str) -> bool:
    """Text that is neither this nor English is taken for nonsense."""
    words = words_of(text)
    other_words = len(set(words) & _FOREIGN) > len(set(words) & FUNCTION_WORDS - {"in", "a", "no", ","})
    return other_words or len(_OTHER_SCRIPT.findall(text)) > sum(word.isascii() for word in words)


def is_english(text: str) -> bool:
    words = [word for word in words_of(text) if word[0].isalpha()]
    known = [word for word in words if is_known(word)]
    has_verb = any(verb_form(word) in ("s", "ing") for word in known)  # around a verb, more words may be new names
    return (
        not is_foreign(text) and not set(words) <= FUNCTION_WORDS and len(known) >= len(words) / (3 if has_verb else 2)
    )
