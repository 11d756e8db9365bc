"""The parts of one clause: its verb, its noun phrases and its predicate.

Prompts are full of words that are both noun and verb ("a monkey drums", "waves splash"), and general taggers misread
them. So each word is rated as the verb, from its usual use, its agreement with the subject and its neighbours.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.lexicon import Words, joined, word_set

_AMOUNTS = word_set("""
    group flock herd swarm pair couple lot bunch set piece slice pile stack crowd school pack hundred thousand dozen
    row series number""")
ATTEMPTS = word_set("try attempt struggle fail")
_LEADS_TO_A_VERB = ATTEMPTS | word_set("start begin continue keep proceed manage seem appear decide prepare go")
_ENDS_A_VERB = word_set("stop finish cease quit")
_STARTS_AN_OBJECT = lexicon.DETERMINERS | lexicon.OBJECT_PRONOUNS | lexicon.INDEFINITE_PRONOUNS
_LONGEST_SUBJECT = 40  # words
_ALSO_NOMINAL = word_set("next inside outside back past first very nearby overhead still underwater")
_NOMINAL = lexicon.SUBJECT_PRONOUNS | lexicon.INDEFINITE_PRONOUNS | lexicon.OBJECT_PRONOUNS


@dataclass(frozen=True)
class Verb:
    index: int
    score: float  # above zero, the word is taken for a verb
    finite: bool


@dataclass(frozen=True)
class Thing:
    """A noun phrase, without what trails it."""

    words: Words

    @property
    def head(self) -> str:
        words = self.words
        if "of" in words[1:-1] and lexicon.singular(words[words.index("of") - 1]) not in _AMOUNTS:
            words = words[: words.index("of")] or words
        return words[-1]

    @property
    def kind(self) -> str:
        return lexicon.singular(self.head)

    @property
    def plural(self) -> bool:
        if "and" in self.words[1:] and not lexicon.is_adjective(self.words[self.words.index("and", 1) - 1]):
            return True
        if self.words[0] in lexicon.ONE and not any(word.endswith("'s") for word in self.words):
            return False
        counted = self.words[self.words.index("of") - 1] if "of" in self.words else self.head
        return self.words[0] in lexicon.MANY or lexicon.is_plural(self.head) or lexicon.is_plural(counted)

    @property
    def animate(self) -> bool:
        return self.kind in vocabulary.PEOPLE or self.kind in vocabulary.ANIMALS

    @property
    def bare(self) -> Words:
        leading = lexicon.ARTICLES | lexicon.POSSESSIVES | {"some", "any", "no", "this", "more"}
        return tuple(dropwhile(leading.__contains__, self.words)) or self.words

    @property
    def definite(self) -> Thing:
        if self.words[0] in _NOMINAL | lexicon.POSSESSIVES or (self.bare == self.words and not self.plural):
            return self
        return Thing(("the", *("the" if word in ("a", "an") else word for word in self.bare)))

    @property
    def indefinite(self) -> Thing:
        if (
            self.kind in vocabulary.UNIQUE
            or self.words[0] in _NOMINAL
            or (self.bare == self.words and not self.animate)
        ):
            return self
        uncounted = self.kind in vocabulary.UNCOUNTED and (self.words[0] not in ("a", "an") or self.kind == "rain")
        if self.bare[0] in lexicon.DETERMINERS or uncounted or (self.plural and self.words[0] not in ("a", "an")):
            return Thing(self.bare)
        return Thing(with_articles_mended(("a", *self.bare)))

    def says(self, state: str) -> str:
        return f"{self} {'are' if self.plural else 'is'} {state}".strip()

    def __str__(self) -> str:
        return joined(self.words)


@dataclass(frozen=True)
class Predicate:
    verb: str  # in its dictionary form; "be" before a plain state
    rest: Words
    passive: bool = False
    negated: bool = False
    ended: bool = False  # as in "stops running"
    attempted: bool = False  # as in "tries to run"

    def in_the_present(self, plural: bool) -> Words:
        be, ending = ("are", "") if plural else ("is", "s")
        denial = ("not",) if self.negated else ("no", "longer") if self.ended else ()
        if self.verb == "be" or self.passive:
            return (be, *denial, *(lexicon.inflected(self.verb, "VBN")[:1] if self.passive else ()), *self.rest)
        if self.attempted or self.negated:
            lead = ("never",) if self.negated else ("try" if plural else "tries", "to")
            return (
                *lead,
                self.verb if self.attempted or plural else lexicon.inflected(self.verb, "VBZ")[0],
                *self.rest,
            )
        if self.ended:
            return (f"stop{ending}", lexicon.inflected(self.verb, "VBG")[0], *self.rest)
        return (self.verb if plural else lexicon.inflected(self.verb, "VBZ")[0], *self.rest)


def with_articles_mended(words: Words) -> Words:
    """Choose between "a" and "an" again, after words have been taken out."""
    mended = list(words)
    for index, following in enumerate(words[1:]):
        if words[index] in ("a", "an"):
            vowel = following.startswith((*"aeiou", "hour", "hon")) and not following.startswith(("uni", "eu", "uf"))
            mended[index] = "an" if vowel else "a"
    return tuple(mended)


def phrase_length(words: Words) -> int:
    """How many of the opening words make one noun phrase."""
    if words[:1] and words[0] in _NOMINAL:
        return 1
    length = len(list(takewhile(lexicon.DETERMINERS.__contains__, words)))
    has_noun = False
    while length < len(words):
        word, following = words[length], words[length + 1 : length + 2]
        if word in ("of", "and", ",") and length and following and following[0] not in lexicon.PREPOSITIONS:
            if word == "," and has_noun:
                break
            more = phrase_length(words[length + 1 : length + 12])
            return length + 1 + more if more else length
        after_determiner = length > 0 and words[length - 1] in lexicon.ARTICLES | lexicon.POSSESSIVES
        tin = word == "can" and length > 0 and not _is_auxiliary(words[length:])
        if word == "," or (
            word in lexicon.FUNCTION_WORDS and not tin and not (after_determiner and word in _ALSO_NOMINAL)
        ):
            break
        if has_noun and not tin and _trails_a_noun(word, following):
            break
        has_noun = not lexicon.is_adjective(word) and lexicon.verb_form(word) not in ("ing", "past")
        length += 1
    return length


def _trails_a_noun(word: str, following: Words) -> bool:
    last = not following or following[0] in lexicon.FUNCTION_WORDS
    if lexicon.verb_form(word) in ("ing", "past") and lexicon.verb_odds(word) > -1:
        return True
    return lexicon.is_adverb(word) or word[0] == '"' or (last and not lexicon.can_be_noun(word))


def leading_thing(words: Words) -> Thing | None:
    length = phrase_length(words)
    return Thing(words[:length]) if length else None


def verb_score(words: Words, index: int) -> float:
    """Rate a word as a verb, from its usual use and from what follows it."""
    score = 2 + 0.5 * lexicon.verb_odds(words[index])
    following = words[index + 1] if index + 1 < len(words) else ""
    leads_on = following == "to" or lexicon.verb_form(following) == "ing"
    if following in _STARTS_AN_OBJECT or (leads_on and lexicon.lemma(words[index]) in _LEADS_TO_A_VERB | _ENDS_A_VERB):
        return score + 3
    if following in lexicon.AUXILIARIES or (following == "of" and lexicon.verb_form(words[index]) != "past"):
        return score - 4
    if following in lexicon.PARTICLES | {"up", "down", "out", "off", "into", "onto"} or lexicon.is_adverb(following):
        return score + 1.5
    return score + (0.5 if following in lexicon.PREPOSITIONS else 0)


def find_verb(words: Words, least_score: float = 0) -> Verb | None:
    """Find the main verb of a clause that opens with its subject."""
    rated = (_rated(words, index) for index in range(1, min(len(words), _LONGEST_SUBJECT)))
    return max((verb for verb in rated if verb and verb.score > least_score), key=lambda verb: verb.score, default=None)


def _rated(words: Words, index: int) -> Verb | None:
    word = words[index]
    before = tuple(other for other in words[:index] if not lexicon.is_adverb(other) and other not in lexicon.NEGATIONS)
    form = lexicon.verb_form(word)
    if not before or not (form or word in lexicon.AUXILIARIES) or not _can_end_a_subject(before):
        return None
    if any(other in lexicon.AUXILIARIES - {"can"} for other in before) and not lexicon.RELATIVES & set(before):
        return None
    subject = leading_thing(before)
    if not subject or (before[0] in lexicon.SUBJECT_PRONOUNS and before[1:] not in ((), ("both",), ("all",))):
        return None
    adjacent = len(subject.words) == len(before)
    if word in lexicon.AUXILIARIES:
        following = words[index + 1] if index + 1 < len(words) else ""
        noun = word == "can" and following not in ("be", "not") and lexicon.verb_form(following) != "base"
        return None if noun else Verb(index, 9 if adjacent else 5, word != "being")
    score = verb_score(words, index) - (0 if adjacent else 1.5) - 0.05 * index
    following_form = lexicon.verb_form(words[index + 1]) if index + 1 < len(words) else None
    if (
        "from" in before
        and not subject.animate
        and "to" in (*words[index + 1 : index + 2], *before[before.index("from") :])
    ):
        score -= 2.5  # "a trail from fallen leaves to snow" has no verb
    if form == "ing":
        return Verb(index, min(score + 1, 2.5 - 0.05 * index) if adjacent else min(score, 1.0), False)
    if form == "past":
        has_object = index + 1 < len(words) and words[index + 1] in _STARTS_AN_OBJECT
        if words[index + 1 : index + 2] in (("of",), ("with",), ("by",)):  # "made of clouds" likely just describes
            return Verb(index, min(score, 0.1), True)
        return Verb(index, min(score, (3 if has_object else 1.2) if adjacent else 0.6), True)
    if not adjacent and lexicon.verb_form(before[-1]) == "ing":
        score -= 2
    if adjacent and (lexicon.is_adjective(before[-1]) or before[-1] in vocabulary.COLOURS):
        score -= 3  # "a red sports car"
    if form == "s":
        if subject.plural or (lexicon.is_plural(before[-1]) and adjacent and "of" not in before):
            return Verb(index, score - 3.5, True)
        opener = next((other for other in reversed(before) if other in lexicon.FUNCTION_WORDS), "")
        if (subject.words[0] in lexicon.ONE | _NOMINAL and adjacent) or opener in lexicon.ONE:
            score += 3 if adjacent else 2  # "a dog herds" cannot be one noun phrase
        elif following_form == "ing" and lexicon.lemma(word) not in _LEADS_TO_A_VERB | _ENDS_A_VERB:
            score -= 2
        return Verb(index, score, True)
    agrees = subject.plural or subject.head in lexicon.EITHER_NUMBER or lexicon.is_plural(subject.head)
    return Verb(index, score + 0.7 if agrees else score - (1.5 if lexicon.can_be_past(word) else 4), True)


def _can_end_a_subject(words: Words) -> bool:
    last = words[-1]
    if last in _NOMINAL | lexicon.PARTICLES | {"inside", "outside"} or words in (("the", "two"), ("both",)):
        return True
    if (last in lexicon.FUNCTION_WORDS and last != "can") or last == "," or last.endswith("'s"):
        return False
    if len(words) > 2 and words[-2] in ("in", "of") and last in vocabulary.COLOURS:
        return True  # "a woman in red"
    return lexicon.can_be_noun(last) or len(words) > 2 or not lexicon.is_adjective(last)


def read_predicate(words: Words, passive_if_bare: bool) -> Predicate:
    """Read from the verb on. `passive_if_bare` says how to take a form like "parked" with no "is" and no object."""
    negated, auxiliary = False, ""
    while len(words) > 1 and (words[0] in lexicon.NEGATIONS or lexicon.is_adverb(words[0]) or _is_auxiliary(words)):
        negated |= words[0] in lexicon.NEGATIONS
        auxiliary = words[0] if words[0] in lexicon.AUXILIARIES | {"get", "gets"} else auxiliary
        words = words[1:]
    if words[:2] == ("no", "longer") and words[2:]:
        return replace(read_predicate(("is", *words[2:]), False), ended=True)
    word, rest = words[0], words[1:]
    if auxiliary in lexicon.BE | {"get", "gets"} and lexicon.verb_form(word) != "ing":
        if word == "not":  # "the moon is visible, but the sun is not"
            return Predicate("be", (), negated=True)
        if lexicon.is_participle(word) and word != "gone":
            return Predicate(lexicon.lemma(word), rest, passive=True, negated=negated)
        return Predicate("be", words, negated=negated)
    verb = "be" if word in lexicon.BE else lexicon.lemma(word)
    inner = tuple(dropwhile(lexicon.is_adverb, rest))
    if verb in _LEADS_TO_A_VERB and inner[:1] == ("to",) and inner[1:]:
        if inner[1] in lexicon.AUXILIARIES or (lexicon.verb_form(inner[1]) == "base" and verb != "go"):
            return replace(read_predicate(inner[1:], False), negated=negated, attempted=verb in ATTEMPTS)
    elif verb in _LEADS_TO_A_VERB | _ENDS_A_VERB and inner and lexicon.verb_form(inner[0]) == "ing":
        ended = verb in _ENDS_A_VERB
        return replace(read_predicate(inner, False), negated=negated and not ended, ended=ended and not negated)
    bare = not auxiliary and lexicon.verb_form(word) == "past" and lexicon.is_participle(word)
    if bare and not (rest and rest[0] in _STARTS_AN_OBJECT):
        passive = not lexicon.can_be_past(word) or (passive_if_bare and verb not in vocabulary.INTRANSITIVE_VERBS)
        return Predicate(verb, rest, passive=passive, negated=negated)
    return Predicate(verb, rest, negated=negated)


def _is_auxiliary(words: Words) -> bool:
    following = next(dropwhile(lambda word: lexicon.is_adverb(word) or word in lexicon.NEGATIONS, words[1:]), "")
    if words[0] in lexicon.HAVE | {"get", "gets"}:
        return following == "been" or lexicon.is_participle(following)
    if words[0] in lexicon.MODALS:
        return following in lexicon.AUXILIARIES or lexicon.verb_form(following) == "base"
    return words[0] in lexicon.BE
