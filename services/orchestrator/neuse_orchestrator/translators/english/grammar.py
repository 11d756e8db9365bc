"""The parts of one clause: its verb, its noun phrases and its predicate.

Prompts are full of words that are both noun and verb ("a monkey drums", "waves splash"), and general taggers misread
them. So each word is rated as the verb, from its usual use, its agreement with the subject and its neighbours.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from typing import NamedTuple

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.lexicon import Words, inflected, joined, verb_form, word_set

ATTEMPTS = word_set("try attempt struggle fail")
_AMOUNTS = word_set("group flock herd swarm pair couple lot bunch set piece slice pile stack crowd school pack row")
_ENDS_A_VERB = word_set("stop finish cease quit")
_LEADS_TO_A_VERB = ATTEMPTS | _ENDS_A_VERB | word_set("start begin continue keep proceed manage seem appear decide")
_STARTS_AN_OBJECT = lexicon.DETERMINERS | lexicon.PRONOUNS - lexicon.SUBJECT_PRONOUNS | {"it"}
_ALSO_NOMINAL = word_set("next inside outside back past first very nearby overhead still underwater")
_LONGEST_SUBJECT = 40  # words


class Verb(NamedTuple):
    at: int  # its index in the clause
    score: float  # above zero, the word is taken for a verb
    finite: bool


@dataclass(frozen=True)
class Thing:
    """A noun phrase, without what trails it."""

    words: Words

    @property
    def head(self) -> str:
        counted = self.words[self.words.index("of") - 1] if "of" in self.words[1:] else self.words[-1]
        return self.words[-1] if lexicon.singular(counted) in _AMOUNTS else counted

    @property
    def kind(self) -> str:
        return lexicon.singular(self.head)

    @property
    def plural(self) -> bool:
        if "and" in self.words[1:] and not lexicon.is_adjective(self.words[self.words.index("and", 1) - 1]):
            return True
        one, counted = self.words[0] in lexicon.ONE and "'s" not in str(self), str(self).split(" of ")[0].split()[-1]
        return not one and (self.words[0] in lexicon.MANY or lexicon.is_plural(counted) or lexicon.is_plural(self.head))

    @property
    def animate(self) -> bool:
        return self.kind in vocabulary.PEOPLE or self.kind in vocabulary.ANIMALS

    @property
    def bare(self) -> Words:
        leading = lexicon.ARTICLES | lexicon.POSSESSIVES | {"some", "any", "no", "this", "more"}
        return tuple(dropwhile(leading.__contains__, self.words)) or self.words

    @property
    def definite(self) -> Thing:
        if self.words[0] in lexicon.PRONOUNS | lexicon.POSSESSIVES or (self.bare == self.words and not self.plural):
            return self
        return Thing(("the", *("the" if word in ("a", "an") else word for word in self.bare)))

    @property
    def indefinite(self) -> Thing:
        has_no_article = self.words[0] in lexicon.PRONOUNS or (self.bare == self.words and not self.animate)
        if self.kind in vocabulary.UNIQUE or has_no_article or (self.words[0] in ("a", "an") and self.kind != "rain"):
            return self
        if self.bare[0] in lexicon.DETERMINERS or self.kind in vocabulary.UNCOUNTED or self.plural:
            return Thing(self.bare)
        return Thing(lexicon.with_articles_mended(("a", *self.bare)))

    def says(self, state: str) -> str:
        return f"{self} {'are' if self.plural else 'is'} {state}"

    def __str__(self) -> str:
        return joined(self.words)


@dataclass(frozen=True)
class Predicate:
    verb: str = ""  # in its dictionary form; "be" before a plain state, and empty for a bare noun phrase
    rest: Words = ()
    passive: bool = False
    negated: bool = False
    ended: bool = False  # as in "stops running"
    attempted: bool = False  # as in "tries to run"

    def in_the_present(self, plural: bool) -> Words:
        if self.verb == "be" or self.passive:
            participle = (inflected(self.verb, "VBN"),) if self.passive else ()
            return ("are" if plural else "is", *(("not",) if self.negated else ()), *participle, *self.rest)
        words: Words = ("try", "to", self.verb) if self.attempted else (self.verb,)
        words = ("stop", inflected(self.verb, "VBG")) if self.ended else words
        finite = (words[0] if plural else inflected(words[0], "VBZ"), *words[1:]) if self.verb else ()
        return (*(("never",) if self.negated else ()), *finite, *self.rest)


def phrase_length(words: Words) -> int:
    """How many of the opening words make one noun phrase."""
    if words[:1] and words[0] in lexicon.PRONOUNS:
        return 1
    length, has_noun = len(list(takewhile(lexicon.DETERMINERS.__contains__, words))), False
    while length < len(words):
        word, following = words[length], (*words, "of")[length + 1]
        joining = word in ("of", "and") or (word == "," and not has_noun)
        if joining and length and following not in lexicon.PREPOSITIONS | lexicon.PRONOUNS:
            more = phrase_length(words[length + 1 : length + 12])
            return length + 1 + more if more else length
        nominal = word in _ALSO_NOMINAL and length and words[length - 1] in lexicon.ARTICLES | lexicon.POSSESSIVES
        if (word in lexicon.FUNCTION_WORDS and not nominal) or (has_noun and _trails_a_noun(word, following)):
            break
        has_noun = not lexicon.is_adjective(word) and verb_form(word) not in ("ing", "past")
        length += 1
    return length


def _trails_a_noun(word: str, following: str) -> bool:
    participle = verb_form(word) in ("ing", "past") and lexicon.verb_odds(word) > -1
    quality = not lexicon.can_be_noun(word) or word in ("wide", "flat", "upright")
    return participle or lexicon.is_adverb(word) or word[0] == '"' or (quality and following in lexicon.FUNCTION_WORDS)


def leading_thing(words: Words) -> Thing | None:
    length = phrase_length(words)
    return Thing(words[:length]) if length else None


def verb_score(words: Words, index: int) -> float:
    """Rate a word as a verb, from its usual use and from what follows it."""
    score, following = 2 + 0.5 * lexicon.verb_odds(words[index]), (*words, "")[index + 1]
    leads_on = following == "to" or verb_form(following) == "ing"
    if following in _STARTS_AN_OBJECT or (leads_on and lexicon.lemma(words[index]) in _LEADS_TO_A_VERB):
        return score + 3
    if following in lexicon.AUXILIARIES or following == "of":
        return score - 4
    if following in lexicon.PARTICLES | word_set("up down out off into onto open") or lexicon.is_adverb(following):
        return score + 1.5
    return score + (0.5 if following in lexicon.PREPOSITIONS else 0)


def find_verb(words: Words, least_score: float = 0) -> Verb | None:
    """Find the main verb of a clause that opens with its subject."""
    rated = (_rated(words, index) for index in range(1, min(len(words), _LONGEST_SUBJECT)))
    return max((verb for verb in rated if verb and verb.score > least_score), key=lambda verb: verb.score, default=None)


def _rated(words: Words, index: int) -> Verb | None:
    word, form, following = words[index], verb_form(words[index]), (*words, "")[index + 1]
    before = tuple(other for other in words[:index] if not lexicon.is_adverb(other))
    subject = leading_thing(before)
    if not subject or not (form or word in lexicon.AUXILIARIES) or not _can_be_a_subject(before):
        return None
    adjacent = len(subject.words) == len(before)
    if not form:
        return Verb(index, 9 if adjacent else 5, word != "being")
    score = verb_score(words, index) - (0 if adjacent else 1.5) - 0.05 * index
    if "from" in before and "to" in (following, *before) and not subject.animate:
        return None  # "a trail from fallen leaves to snow" has no verb
    if form == "ing":
        return Verb(index, min(score + 1, 2.5 - 0.05 * index) if adjacent else min(score, 1.0), False)
    if form == "past":  # with no object it likely just describes, as in "a castle made of clouds"
        return Verb(index, min(score, (3 if following in _STARTS_AN_OBJECT else 1.2) if adjacent else 0.6), True)
    if lexicon.is_adjective(before[-1]) if adjacent else verb_form(before[-1]) == "ing":
        score -= 3  # "a red sports car", "a man watering plants"
    if form == "base":
        agrees = subject.plural or subject.head in lexicon.EITHER_NUMBER or lexicon.is_plural(subject.head)
        return Verb(index, score + (0.7 if agrees else -4), True)
    opener = next((other for other in reversed(before) if other in lexicon.FUNCTION_WORDS), "")
    if subject.plural:
        score -= 3.5
    elif opener in lexicon.ONE or (adjacent and subject.words[0] in lexicon.ONE | lexicon.PRONOUNS):
        score += 3 if adjacent else 2  # "a dog herds" cannot be one noun phrase
    elif verb_form(following) == "ing" and lexicon.lemma(word) not in _LEADS_TO_A_VERB:
        score -= 2  # "ocean waves crashing"
    return Verb(index, score, True)


def _can_be_a_subject(words: Words) -> bool:
    last = words[-1]
    if words[0] in lexicon.SUBJECT_PRONOUNS or lexicon.AUXILIARIES & set(words):
        return words[1:] in ((), ("both",), ("all",))
    if last in lexicon.FUNCTION_WORDS or last.endswith("'s"):
        return last in lexicon.PRONOUNS | lexicon.PARTICLES | {"inside", "outside"} or words == ("the", "two")
    return lexicon.can_be_noun(last) or len(words) > 2 or not lexicon.is_adjective(last)


def read_predicate(words: Words, passive_if_bare: bool = False) -> Predicate:
    """Read from the verb on. `passive_if_bare` says how to take a form like "parked" with no "is" and no object."""
    negated = bool(lexicon.NEGATIONS & set(words[:3]))
    words = tuple(word for word in words if not lexicon.is_adverb(word)) or words
    after_be = False
    while words[1:] and (
        words[0] in lexicon.BE
        or (words[0] in lexicon.AUXILIARIES - lexicon.HAVE and (words[1] == "be" or verb_form(words[1]) == "base"))
        or (words[0] in lexicon.HAVE | {"get", "gets"} and (words[1] == "been" or lexicon.is_participle(words[1])))
    ):
        after_be, words = words[0] in lexicon.BE | {"get", "gets"}, words[1:]
    word, verb, rest = words[0], lexicon.lemma(words[0]), words[1:]
    participle = lexicon.is_participle(word) and word != "gone"
    if after_be and verb_form(word) != "ing":
        return Predicate(verb, rest, True, negated) if participle else Predicate("be", words, False, negated)
    infinitive = rest[1:] and rest[0] == "to" and (verb_form(rest[1]) == "base" or rest[1] in ("be", "have"))
    if verb in _LEADS_TO_A_VERB and rest and (infinitive or verb_form(rest[0]) == "ing"):
        ended = verb in _ENDS_A_VERB and not infinitive
        inner = read_predicate(rest[1:] if infinitive else rest)
        return replace(inner, negated=negated and not ended, ended=ended and not negated, attempted=verb in ATTEMPTS)
    bare = participle and verb_form(word) == "past" and not _STARTS_AN_OBJECT & set(rest[:1])
    return Predicate(verb, rest, bare and passive_if_bare and verb not in vocabulary.INTRANSITIVE_VERBS, negated)
