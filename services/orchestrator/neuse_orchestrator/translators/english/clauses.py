"""Cut a plain sentence into clauses, and note how each is tied to the one before."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile

from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.grammar import Verb, find_verb, phrase_length, verb_score
from neuse_orchestrator.translators.english.lexicon import Words, verb_form, word_set, words_of

_SUBORDINATORS = word_set("before after until while as when")
_JOINTS = _SUBORDINATORS | word_set(", and but then meanwhile")
_START = r"(^|, | and | but |\bthen )"
_A_WHILE = r"(?:an? |some |several |a few |\d+ )?(?:short |brief )?(?:while|moments?|seconds?|minutes?|time|pause)"
# The many ways to say a thing, brought down to the few that are read.
_REWORDINGS = [
    (r"\bcan(?:'t|not| not)", "never"), (r"n't\b", " not"), (r"\b(it|he|she)'s\b(?= \w+ing| an? | not)", r"\1 is"),
    (r"\bcan be\b", "is"), (r"\b(?:no one|no-one|nobody)\b", "no person"), (r"\bno longer\b", "not"),
    (rf"\b(?:{_A_WHILE} later|after {_A_WHILE}|after (?:that|this|which)(?= ?,| (?:an?|the|he|she|it|they) ))", "then"),
    (r"\b(?:afterwards?|finally|lastly|eventually|subsequently|in the end(?! of)|(?:is |are )?followed by)\b", "then"),
    (rf"{_START}(?:next(?! to)|later(?: on)?|soon(?: after)?|at last|now|suddenly|(?:second|third)(?:ly|(?=,)))\b",
     r"\1then"),
    (rf"{_START}(?:at the same time|simultaneously)\b", r"\1meanwhile"),
    (rf"\bat first\b|{_START}(?:firstly|initially|first(?![ -]person))\b", r"\1"),
    (r"\bfor an? (?:short |little |long )?while\b", "for a moment"),
]  # fmt: skip


@dataclass
class Clause:
    joint: Words  # the words that tie it to what came before; empty at the start of a sentence
    words: Words
    verb: Verb | None = None  # at 0 if the subject is left out

    @property
    def subordinator(self) -> str:
        return next((word for word in self.joint if word in _SUBORDINATORS), "")

    @property
    def lacks_subject(self) -> bool:
        return self.verb is not None and self.verb.at == 0


def with_plain_joints(text: str) -> Words:
    text = text.casefold()
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return words_of(text)


def split(text: str, subject_known: bool = False) -> list[Clause]:
    """Return the clauses and loose phrases of a sentence. With `subject_known`, it may open with its verb."""
    clauses: list[Clause] = []
    for piece in _pieces(with_plain_joints(text)):
        last = clauses[-1] if clauses else None
        opening = _opening_verb(piece, clauses) if last or piece.joint or subject_known else None
        piece.verb = opening or find_verb(piece.words, -1 if "then" in piece.joint and last and last.verb else 0)
        if not last or not _belongs_to(piece, last):
            clauses.append(piece)
        elif opening and not last.verb and "and" not in piece.joint:  # "the dog then runs"
            verb = opening._replace(at=len(last.words))
            clauses[-1] = Clause(last.joint + tuple({"then"} & set(piece.joint)), last.words + piece.words, verb)
        else:
            last.words += (*piece.joint, *piece.words)
            last.verb = last.verb or find_verb(last.words)
            if not last.verb and last.joint == (",",) and clauses[1:] and clauses[-2].verb and "and" in piece.joint:
                clauses[-2].words += (",", *clauses.pop().words)  # "mixes flour, sugar and eggs"
    return clauses


def _pieces(words: Words) -> list[Clause]:
    """Cut at every word that might join two clauses, and after an opening such as "in the forest"."""
    pieces = [Clause((), ())]
    for word in words:
        so_far = pieces[-1].words
        is_place = so_far[1:] and so_far[0] in lexicon.PREPOSITIONS and phrase_length(so_far[1:]) == len(so_far) - 1
        if is_place and word in lexicon.ARTICLES | lexicon.SUBJECT_PRONOUNS:
            pieces.append(Clause((",",), (word,)))
        elif word not in _JOINTS:
            pieces[-1].words += (word,)
        elif all(map(lexicon.is_adverb, so_far)):
            pieces[-1] = Clause((*pieces[-1].joint, word), ())
        else:
            pieces.append(Clause((word,), ()))
    return [piece for piece in pieces if not all(map(lexicon.is_adverb, piece.words))]


def _opening_verb(piece: Clause, earlier: list[Clause]) -> Verb | None:
    """The verb of a piece that takes its subject from an earlier clause."""
    start = len(list(takewhile(lexicon.is_adverb, piece.words)))
    word, form = piece.words[start], verb_form(piece.words[start])
    if word in lexicon.AUXILIARIES:
        return Verb(0, 9, True)
    if not form or (piece.subordinator and form != "ing") or all(map(lexicon.is_adjective, piece.words)):
        return None
    score = verb_score(piece.words, start) + (2 if start or "then" in piece.joint else 1)
    if piece.joint == ("and",) and earlier and lexicon.can_be_noun(word):
        verb, words = earlier[-1].verb, earlier[-1].words
        if not verb:
            return None  # "cats and dogs play"
        if verb.at < len(words) - 1 and lexicon.is_plural(words[-1]) == lexicon.is_plural(word):
            score -= 2.5  # "washes plates and cups"
    previous = next((one.words[one.verb.at :] for one in reversed(earlier) if one.verb), ("goes",))
    in_progress = any(verb_form(other) == "ing" for other in previous[1:2])  # as after "is"
    if form != (verb_form(previous[0]) or ("ing" if in_progress else form)):
        score -= {"ing": 0, "s": 2, "base": 2.5, "past": 2.5 if piece.joint == (",",) else 1}[form]
    inner = find_verb(piece.words)
    rival = inner.score + (1.5 if inner.at == start + 1 else -1.5) if inner else 0
    return Verb(0, score, form != "ing") if score > max(0, rival) else None


def _belongs_to(piece: Clause, last: Clause) -> bool:
    """Whether the cut between the two was none: "salt and pepper", "chases after it", "a tall, thin man"."""
    if piece.subordinator:
        return not piece.verb and bool(last.verb or piece.subordinator not in ("before", "after", "until"))
    listed = piece.joint in ((",",), ("and",)) and piece.words[0] not in lexicon.DETERMINERS and not piece.lacks_subject
    if listed and lexicon.is_adjective(last.words[-1]) and (not last.verb or last.words[-2] in lexicon.FUNCTION_WORDS):
        return True
    if last.verb:
        return not piece.verb and piece.joint == ("and",)
    goes_on = piece.joint in (("and",), (",", "and")) or (piece.lacks_subject and piece.joint in (("then",), (",",)))
    return goes_on and last.words[0] not in lexicon.PREPOSITIONS
