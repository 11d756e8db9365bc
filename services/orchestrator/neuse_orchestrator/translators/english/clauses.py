"""Cut a plain sentence into clauses, and note how each is tied to the one before."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import dropwhile

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import Verb, find_verb, phrase_length, verb_score
from neuse_orchestrator.translators.english.lexicon import Words, word_set, words_of

SUBORDINATORS = word_set("before after until while as when")
_JOINTS = SUBORDINATORS | word_set(", and but then meanwhile")
_START = r"(^|, | and | but |\bthen )"
_A_WHILE = r"(?:an? |some |several |a few |\d+ )?(?:short |brief )?(?:while|moments?|seconds?|minutes?|time|pause)"
# The many ways to tie clauses, brought down to the few joints above.
_REWORDINGS = [
    (r"\bcan't", "can not"), (r"n't\b", " not"), (r"\b(it|he|she)'s\b(?= \w+ing| an? | not)", r"\1 is"),
    (rf"\b(?:{_A_WHILE} later|after {_A_WHILE})\b", "then"),
    (r"\b(?:after (?:that|this|which)(?= ?,| (?:an?|the|he|she|it|they)\b))\b", "then"),
    (r"\b(?:afterwards?|finally|lastly|eventually|subsequently|in the end(?! of)|(?:is |are )?followed by)\b", "then"),
    (rf"{_START}(?:next(?! to)|later(?: on)?|soon(?: after)?|at last|now|suddenly)\b", r"\1then"),
    (rf"{_START}(?:second|third)(?:ly|(?=,))", r"\1then"),
    (rf"{_START}(?:at the same time|simultaneously)\b", r"\1meanwhile"),
    (rf"\bat first\b|{_START}(?:firstly|initially|first(?![ -]person))\b", r"\1"),
    (r"\bfor an? (?:short |little |long )?while\b", "for a moment"),
    (r"\b(?:no one|no-one|nobody)\b", "no person"),
]  # fmt: skip


@dataclass
class Clause:
    joint: Words  # the words that tie it to what came before; empty at the start of a sentence
    words: Words
    verb: Verb | None = None  # at index 0 if the subject is left out

    @property
    def subordinator(self) -> str:
        return next((word for word in self.joint if word in SUBORDINATORS), "")


def with_plain_joints(text: str) -> Words:
    text = text.casefold()
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return words_of(text)


def split(text: str, before: Clause | None) -> list[Clause]:
    """Return the clauses and loose phrases of a sentence. `before` is the clause that it goes on from, if any."""
    clauses: list[Clause] = []
    for piece in _pieces(with_plain_joints(text)):
        last = clauses[-1] if clauses else None
        piece.verb = _verb_of(piece, next((one for one in reversed(clauses) if one.verb), before), last or before)
        if last and _belongs_to(piece, last):
            if not last.verb and piece.verb and piece.verb.index == 0 and not _shares_adjectives(piece, last):
                last.verb = replace(piece.verb, index=len(last.words))
                last.joint, piece.joint = last.joint + tuple({"then"} & set(piece.joint)), ()  # "the dog then runs"
            last.words += (*piece.joint, *piece.words)
            last.verb = last.verb or find_verb(last.words)
            if "and" in piece.joint and not last.verb and last.joint == (",",) and clauses[1:] and clauses[-2].verb:
                clauses[-2].words += (",", *clauses.pop().words)  # "mixes flour, sugar and eggs"
        else:
            clauses.append(piece)
    return clauses


def _pieces(words: Words) -> list[Clause]:
    """Cut at every word that might join two clauses, and after an opening such as "in the forest"."""
    pieces = [Clause((), ())]
    for word in words:
        so_far = pieces[-1].words
        setting = so_far[1:] and so_far[0] in lexicon.PREPOSITIONS and so_far[-1] not in lexicon.FUNCTION_WORDS
        if (
            word in lexicon.ARTICLES | lexicon.SUBJECT_PRONOUNS
            and setting
            and phrase_length(so_far[1:]) == len(so_far) - 1
        ):
            pieces.append(Clause((",",), (word,)))
        elif word not in _JOINTS:
            pieces[-1].words += (word,)
        elif all(map(lexicon.is_adverb, so_far)):
            pieces[-1] = Clause((*pieces[-1].joint, word), ())
        else:
            pieces.append(Clause((word,), ()))
    return [piece for piece in pieces if piece.words]


def _verb_of(piece: Clause, previous: Clause | None, neighbour: Clause | None) -> Verb | None:
    """Find the verb, which comes first if the subject is carried over from the previous clause."""
    words = piece.words
    in_a_story = previous is not None and previous.verb is not None and previous.verb.finite
    inner = find_verb(words, -1 if in_a_story and piece.joint[1:] and piece.joint[-1] in ("and", "then") else 0)
    if words and all(
        word in vocabulary.COLOURS or (lexicon.is_adjective(word) and lexicon.verb_form(word) != "past")
        for word in words
    ):
        return None
    start = len(words) - len(tuple(dropwhile(lambda w: lexicon.is_adverb(w) or w in lexicon.NEGATIONS, words)))
    if start == len(words) or not (neighbour or piece.joint):
        return inner
    if words[start] in lexicon.AUXILIARIES:
        return Verb(0, 9, True)
    form = lexicon.verb_form(words[start])
    if not form or (piece.joint == ("and",) and neighbour and not neighbour.verb and lexicon.can_be_noun(words[start])):
        return inner
    score = verb_score(words, start) + (2 if start else 0)
    previous_form = lexicon.verb_form(previous.words[previous.verb.index]) if previous and previous.verb else None
    if "then" in piece.joint:
        score += 2
    elif piece.joint == ("and",) and neighbour and neighbour.words and lexicon.can_be_noun(words[start]):
        has_object = neighbour.verb and neighbour.verb.index < len(neighbour.words) - 1
        alike = lexicon.is_plural(neighbour.words[-1]) == lexicon.is_plural(words[start])  # "plates and cups"
        score += -1.5 if has_object and alike else 1 if words[start + 1 :] or not has_object else 0
    elif previous:
        score += 1
    if previous_form and form != previous_form:
        score -= {"ing": 0, "s": 2, "base": 2.5, "past": 1}[form]
    elif not previous and form != "ing":
        score -= 2
    if piece.subordinator and form != "ing":
        return inner
    if form in ("ing", "past") and inner and inner.finite and inner.index == start + 2:
        return inner  # "falling leaves cover the path"
    if score > 0 and (not inner or score > inner.score + (1.5 if inner.index == start + 1 else -1.5)):
        return Verb(0, score, form != "ing")
    return inner


def _belongs_to(piece: Clause, last: Clause) -> bool:
    """Whether the cut between the two was none: "salt and pepper", "chases after it", "a tall, thin man"."""
    if piece.subordinator:
        return not piece.verb and not (piece.subordinator in ("before", "after", "until") and not last.verb)
    if _shares_adjectives(piece, last):
        return True
    if not last.verb and piece.verb and piece.verb.index == 0 and piece.joint in (("then",), (",",)):
        return last.words[0] not in lexicon.PREPOSITIONS  # a subject meets its verb
    if "then" in piece.joint or "meanwhile" in piece.joint:
        return False
    if not last.verb:
        return "and" in piece.joint and last.words[0] not in lexicon.PREPOSITIONS
    return not piece.verb and piece.joint == ("and",)


def _shares_adjectives(piece: Clause, last: Clause) -> bool:
    """Whether the cut falls among the adjectives of one phrase."""
    if piece.joint not in ((",",), ("and",)) or len(last.words) < 2 or piece.words[0] in lexicon.DETERMINERS:
        return False
    if not lexicon.is_adjective(last.words[-1]) and last.words[-1] not in vocabulary.COLOURS:
        return False
    if piece.verb and piece.verb.index == 0 and lexicon.verb_form(piece.words[0]) == "s":
        return False
    return last.words[-2] in lexicon.DETERMINERS | {"from", "to", ","} or not last.verb
