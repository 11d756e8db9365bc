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
Form = Literal["base", "s", "past", "ing"]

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
OBJECT_PRONOUNS = word_set("him it them me us itself himself herself themselves")
INDEFINITE_PRONOUNS = word_set("someone somebody something everyone everybody everything nobody nothing")
RELATIVES = word_set("who which that whose where")
PREPOSITIONS = word_set("""
    about above across against along alongside amid amidst among around as at atop behind below beneath beside between
    beyond by down during for from in inside instead into like near next of off on onto out outside over past through
    throughout to toward towards under underneath up upon via with within without before after until""")
PARTICLES = word_set("""
    away back forward forwards backward backwards upward upwards downward downwards apart aside ahead together overhead
    indoors outdoors upstairs downstairs underwater nearby forth ashore sideways""")
BE = word_set("is are was were am be been being")
MODALS = word_set("can cannot could will would should must may might shall do does did")
HAVE = word_set("has have had")
AUXILIARIES = BE | MODALS | HAVE
NEGATIONS = word_set("not never cannot")
_PLAIN_ADVERBS = word_set("again also just still now very quite almost even soon once twice always first ever too")
FUNCTION_WORDS = (
    DETERMINERS | SUBJECT_PRONOUNS | OBJECT_PRONOUNS | INDEFINITE_PRONOUNS | RELATIVES | PREPOSITIONS | PARTICLES
    | AUXILIARIES | NEGATIONS | _PLAIN_ADVERBS | word_set("and or but then while when meanwhile there so if than")
)  # fmt: skip
_ALWAYS_PLURAL = word_set("""
    people children men women police cattle they we you them feet teeth mice geese clothes pants jeans trousers pajamas
    scissors""")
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
    return dict(lemminflect.getAllLemmas(word))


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
    stem = word.removesuffix("'s").rpartition("-")[2]
    return stem in FUNCTION_WORDS or bool(_lemmas(stem))


def is_adverb(word: str) -> bool:
    kinds = _lemmas(word)
    return word in _PLAIN_ADVERBS or (word.endswith("ly") and set(kinds) <= {"ADV"} and len(word) > 4)


def is_adjective(word: str) -> bool:
    """Whether that is the word's usual use."""
    if word in FUNCTION_WORDS:
        return False
    if "-" in word:
        return word.endswith(("ed", "lit", "ing", "like")) or is_adjective(word.rpartition("-")[2])
    kinds = _lemmas(word)
    return "ADJ" in kinds and _log_odds(word, "AJ") > (0 if "NOUN" in kinds else -2)


def can_be_noun(word: str) -> bool:
    if word in FUNCTION_WORDS:
        return False
    return "NOUN" in _lemmas(word) or not _lemmas(word) or _log_odds(word, "NN") > 0


def is_plural(word: str) -> bool:
    if word in _ALWAYS_PLURAL or word in MANY:
        return True
    if nouns := _lemmas(word).get("NOUN"):
        return nouns[0] != word and not word.endswith("ing")
    return word not in FUNCTION_WORDS and word.endswith("s") and not word.endswith(("ss", "us", "is", "'s"))


def singular(word: str) -> str:
    return _lemmas(word).get("NOUN", (word.removesuffix("s"),))[-1] if is_plural(word) else word


@_remembered
def verb_form(word: str) -> Form | None:
    """The form that the word has if it is a verb. An unknown word is judged by its ending."""
    if word in FUNCTION_WORDS or not word.isalpha():
        return None
    kinds = _lemmas(word)
    if word in kinds.get("VERB", ()):
        return "base"
    if kinds and "VERB" not in kinds:
        return None
    if word.endswith("ing"):
        return "ing"
    if word.endswith("s"):
        return "s"
    return "past" if kinds or word.endswith("ed") else None


@_remembered
def lemma(verb: str) -> str:
    if known := _lemmas(verb).get("VERB"):
        return "fall" if verb == "fell" else known[0]
    return str(lemminflect.getLemma(verb, "VERB")[0]) if verb_form(verb) else verb


@_remembered
def inflected(verb: str, tag: Literal["VBG", "VBZ", "VBD", "VBN"]) -> Words:
    """The spellings of one form of a verb, the usual one first."""
    return tuple(lemminflect.getInflection(verb, tag)) or (verb,)


def is_participle(word: str) -> bool:
    return verb_form(word) in ("past", "base") and word in inflected(lemma(word), "VBN")


def can_be_past(word: str) -> bool:
    return verb_form(word) in ("past", "base") and word in inflected(lemma(word), "VBD")


def verb_odds(word: str) -> float:
    """Log-odds that the word is a verb, before its neighbours are known."""
    if not _lemmas(word):
        return -3.0
    return _log_odds(word, "VV") if len(_lemmas(word)) > 1 else -_RARELY


def joined(words: Sequence[str]) -> str:
    return " ".join(words).replace(" ,", ",")


def words_of(text: str) -> Words:
    return tuple(re.findall(r"""\"[^"]*"|\w+(?:(?:['/-]|(?<=\d)[.:,](?=\d))\w+)*|,""", text.casefold()))


def stems(text: str) -> set[str]:
    """The content words in their dictionary forms, by which two wordings are compared."""
    words = (word.removesuffix("'s") for word in words_of(text.replace("-", " ").replace('"', " ")))
    return {lemma(singular(word)) for word in words if word not in FUNCTION_WORDS and word != ","}


def is_foreign(text: str) -> bool:
    """Text that is neither this nor English is taken for nonsense."""
    words = words_of(text)
    other_words = len(set(words) & _FOREIGN) > len(set(words) & FUNCTION_WORDS - {"in", "a", "no"})
    return other_words or len(_OTHER_SCRIPT.findall(text)) > sum(word.isascii() for word in words)


def is_english(text: str) -> bool:
    words = [word for word in words_of(text) if word[0].isalpha()]
    if is_foreign(text) or set(words) <= FUNCTION_WORDS:
        return False
    known = [word for word in words if is_known(word)]
    if any(verb_form(word) in ("s", "ing") for word in known):
        return 3 * len(known) >= len(words)  # names and new words are fine around a verb
    return bool(known) and 2 * len(known) >= len(words)


def forms(word: str) -> set[str]:
    """The other forms in which a retelling may use the word."""
    if word in FUNCTION_WORDS or not word.isalpha():
        return set()
    verb = lemma(word)
    as_verb = (verb, *inflected(verb, "VBG"), *inflected(verb, "VBN"), *inflected(verb, "VBZ"))
    return {singular(word), f"{word}'s", *(as_verb if verb_form(word) or not is_known(word) else ())}
