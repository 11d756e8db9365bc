"""Cut a sentence into clauses, and note how each is tied to the one before."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from itertools import dropwhile, takewhile

from neuse_orchestrator.translators.rules import lexicon, vocabulary
from neuse_orchestrator.translators.rules.grammar import Verb, find_verb, leading_thing, phrase_length, verb_score
from neuse_orchestrator.translators.rules.lexicon import Words, word_set
from neuse_orchestrator.translators.rules.text import words_of
from neuse_orchestrator.translators.rules.timing import DURATION, Window, mark_times

SUBORDINATORS = word_set("before after until while as when")
_JOINTS = SUBORDINATORS | word_set(", and but then meanwhile")
_CLAUSE_START = r"(^|, | and | but |\bthen )"
_A_WHILE = (
    r"(?:a |an |some |several |a few |\d+ |two |three )?(?:short |little |brief )?"
    r"(?:while|moments?|seconds?|minutes?|time|pause|beat)"
)
_A_SUBJECT = r"(?= ?,| (?:an?|the|he|she|it|they)\b)"
# The many ways to tie clauses, brought down to the few joints above.
_REWORDINGS = [
    (r"-+>|=>", " then "),
    (r"(?<!\d):|:(?!\d)| -+ |[()\[\]|]", " , "),
    (rf"\b(?:{_A_WHILE} later|after {_A_WHILE}|(?:one|the next) (?:day|morning|night){_A_SUBJECT})\b", "then"),
    (rf"\b(?:shortly |soon |right )?after (?:that|this|which){_A_SUBJECT}", "then"),
    (r"\b(?:afterwards?|finally|lastly|eventually|subsequently|thereafter|in the end(?! of)|only to)\b", "then"),
    (r"\b(?:is |are )?followed by\b", "then"),
    (rf"{_CLAUSE_START}(?:next(?! to)|later(?: on)?|soon(?: after)?|at last|now)\b", r"\1then"),
    (rf"{_CLAUSE_START}(?:suddenly|all of a sudden)\b", r"\1then"),
    (rf"{_CLAUSE_START}(?:secondly|thirdly|(?:second|third|fourth|last){_A_SUBJECT})", r"\1then"),
    (rf"{_CLAUSE_START}(?:firstly|initially|first(?![ -]person))\b", r"\1"),
    (rf"{_CLAUSE_START}(?:at the same time|simultaneously|in the meantime)\b", r"\1meanwhile"),
    (r"\bfor an? (?:short |little |long )?while\b", "for a moment"),
    (rf"\b(?:as soon as|once{_A_SUBJECT}(?! ?,)|(?:right|just|shortly|soon|only) after)\b", "after"),
    (r"\b(?:(?:right|just|shortly) before|prior to)\b", "before"),
    (r"\btill\b", "until"),
    (r"\b(from \w+) until\b", r"\1 to"),
    (r", (from (?:[\w-]+ ){1,6}to)\b", r" \1"),
    (r"\bat first\b(?! (?:light|base|sight))", ""),
    (r"\bwhere\b", " , "),
    (r"\bwhilst\b", "while"),
    (r"\b(?:no one|no-one|nobody)\b", "no person"),
    (r"\b(?:anyone|anybody)\b", "a person"),
    (r",? which then\b|, which\b", " then which"),
    (r",? who then\b", " then"),
    (r"\b(?:showing |in )?an? ([\w-]+)[ -]to[ -]((?:[\w-]+ ){1,2})transition\b", r"changing from \1 to \2"),
]  # fmt: skip
_VIEW = r"(?:video|clip|scene|shot|view|footage|close-?up|animation|film|time-?lapse|image|photo|portrait|sequence)"
_MODIFIERS = r"(?:(?!(?:an?|the|of|in|on|at|to|is) )[\w-]+(?<![^s]s) ){0,4}?"
# Words that present the picture and are not in it.
_FRAMING = re.compile(
    r"(?:please )?(?:create|generate|show|render|make(?= \w+ (?:\w+ )?(?:video|clip)))(?: me)? (?=an? )"
    rf"|(?P<view>(?:an? |the |this )?{_MODIFIERS}{_VIEW}) (?:of|with|in which"
    r"|(?:cent(?:er|r)ed|focus(?:ed|es|ing)) on|(?:show|featur|depict|captur|reveal|follow|track)(?:e?s|ing)) "
    r"|(?:we|you) (?:can )?see |there (?:is|are) |(?:the \w+ )?cuts? to |revealing |to reveal "
    r"|(?:the )?camera (?:[\w-]+ ){0,5}?(?:(?:reveal|show|follow|track)(?:s|ing)?|on|to(?= an? | the )) "
)
_ABSENCE = re.compile(
    r"(?: with |^with |^)no (?:(?:sign|trace)s? of )?(?!longer)|\bwithout (?:(?:any|a) (?:sign|trace) of |any )?"
)


@dataclass
class Clause:
    joint: Words  # the words that tie it to what came before; empty at the start of a sentence
    words: Words
    verb: Verb | None = None  # at index 0 if the subject is left out
    window: Window | None = None
    always: bool = False
    first: bool = False  # it opens a sentence
    absent: list[Words] = field(default_factory=list)  # as in "with no sign of the dog"
    framing: str = ""  # as in "a close-up" of something

    @property
    def subordinator(self) -> str:
        return next((word for word in self.joint if word in SUBORDINATORS), "")


def is_style(words: Words) -> bool:
    """Whether words with no verb only say how the video should look."""
    technical = [re.fullmatch(r"\d+(k|p|mm|fps|s|:\d+)|f/[\d.]+", word) is not None for word in words]
    if {"from", "to"} <= set(words):
        return False
    if not words or any(technical) or words[0] in ("shot", "filmed", "style", "camera"):
        return True
    opening = tuple(dropwhile(lexicon.PREPOSITIONS.__contains__, words))
    thing = leading_thing(opening)
    if thing and thing.kind in vocabulary.STYLE:
        return True
    return all(word in vocabulary.STYLE | vocabulary.MOODS or lexicon.is_adverb(word) for word in words)


def split(sentence: str) -> list[Clause]:
    """Return the clauses and loose phrases of a sentence, as written."""
    clauses: list[Clause] = []
    for piece in _pieces(sentence):
        last = clauses[-1] if clauses else None
        piece.verb = _verb_of(piece, next((clause for clause in reversed(clauses) if clause.verb), None), last)
        if last and _belongs_to(piece, last):
            if not last.verb and piece.verb and piece.verb.index == 0 and not _shares_adjectives(piece, last):
                last.verb = replace(piece.verb, index=len(last.words))
                last.joint, piece.joint = last.joint + tuple({"then"} & set(piece.joint)), ()  # "the dog then runs"
            last.words += (*piece.joint, *piece.words) if piece.words else ()
            last.verb = last.verb or find_verb(last.words)
            last.window, last.always = last.window or piece.window, last.always or piece.always
            last.absent += piece.absent
            if "and" in piece.joint:
                _close_list(clauses)
        else:
            clauses.append(piece)
    if clauses:
        clauses[0].first = True
    return clauses


def _close_list(clauses: list[Clause]) -> None:
    """Hand the items of a list back to their verb: "mixes flour, sugar and eggs"."""
    items = list(takewhile(lambda item: not item.verb and item.joint == (",",), reversed(clauses)))
    if (
        0 < len(items) < len(clauses)
        and clauses[-len(items) - 1].verb
        and not any(is_style(item.words) for item in items)
    ):
        del clauses[-len(items) :]
        clauses[-1].words += tuple(word for item in reversed(items) for word in (",", *item.words))


def _pieces(sentence: str) -> list[Clause]:
    """Cut at every word that might join two clauses."""
    quotations = re.findall(r'"[^"]*"', sentence)
    sentence, windows = mark_times(re.sub(r'"[^"]*"', '""', sentence))
    sentence = DURATION.sub("", sentence)
    for pattern, replacement in _REWORDINGS:
        sentence = re.sub(pattern, replacement, " ".join(sentence.split()))
    pieces = [Clause((), ())]
    for word in words_of(sentence):
        piece = pieces[-1]
        if word in windows:
            piece.window = windows[word]
        elif word == "always":
            piece.always = True
        elif word == '""':
            if not piece.words and piece.joint == (",",) and len(pieces) > 1:
                pieces.pop()  # the comma of: she says, "hello"
            pieces[-1].words += (quotations.pop(0),)
        elif word in lexicon.ARTICLES | lexicon.SUBJECT_PRONOUNS and _is_a_setting(piece.words):
            pieces.append(Clause((",",), (word,)))
        elif word not in _JOINTS:
            piece.words += (word,)
        elif any(not lexicon.is_adverb(other) for other in piece.words):
            pieces.append(Clause((word,), ()))
        else:
            piece.joint, piece.words = (*piece.joint, word), ()
    for piece in pieces:
        _unframe(piece)
    return [piece for piece in pieces if piece.words or piece.window or piece.always or piece.absent]


def _is_a_setting(words: Words) -> bool:
    """Whether the words are like "in the forest", after which "a fox" starts the clause even with no comma."""
    return (
        2 <= len(words) <= 6
        and words[0] in lexicon.PREPOSITIONS
        and phrase_length(words[1:]) == len(words) - 1
        and words[-1] not in lexicon.FUNCTION_WORDS
    )


def _unframe(piece: Clause) -> None:
    text = " ".join(piece.words)
    while framing := _FRAMING.match(text):
        piece.framing = piece.framing or framing["view"] or ""
        if re.search(r"reveal|\bcuts? to|camera .*\bto $", framing[0]):
            piece.joint += ("then",)
        text = text[framing.end() :]
    piece.words = words_of(text)
    if absence := _ABSENCE.search(text):
        _take_out_absence(piece, len(words_of(text[: absence.start()])), len(words_of(text[: absence.end()])))


def _take_out_absence(piece: Clause, start: int, thing_start: int) -> None:
    words, verb = piece.words, find_verb(piece.words)
    in_subject = verb is not None and verb.index > thing_start
    if in_subject and words[start:thing_start] == ("no",):
        return  # "no cars pass" is a clause of its own
    end = verb.index if verb and in_subject and start else len(words)
    length = phrase_length(words[thing_start:end])
    if length and lexicon.verb_form(words[thing_start]) != "ing":
        piece.absent.append(words[thing_start : thing_start + length])
        piece.words = words[:start] + words[end:]


def _verb_of(piece: Clause, previous: Clause | None, neighbour: Clause | None) -> Verb | None:
    """Find the verb, which comes first if the subject is carried over from the previous clause."""
    words = piece.words
    in_a_story = previous is not None and previous.verb is not None and previous.verb.finite
    inner = find_verb(words, -1 if in_a_story and piece.joint[1:] and piece.joint[-1] in ("and", "then") else 0)
    if inner and words[inner.index] in vocabulary.STYLE and words[inner.index].endswith(("ing", "ed")):
        inner = inner if words[0] in lexicon.DETERMINERS and inner.index < len(words) - 1 else None  # "warm lighting"
    if words and all(
        word in vocabulary.COLOURS or (lexicon.is_adjective(word) and lexicon.verb_form(word) != "past")
        for word in words
    ):
        return None
    start = len(words) - len(tuple(dropwhile(lambda w: lexicon.is_adverb(w) or w in lexicon.NEGATIONS, words)))
    if words[:1] == ("which",) and len(words) > 1:
        return Verb(1, 9, True)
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
    if is_style(words) and not (words[start + 1 :] and words[start + 1] in lexicon.DETERMINERS):
        return inner if "then" not in piece.joint else Verb(0, score, form != "ing")
    if form in ("ing", "past") and inner and inner.finite and inner.index == start + 2:
        return inner  # "falling leaves cover the path"
    if score > 0 and (not inner or score > inner.score + (1.5 if inner.index == start + 1 else -1.5)):
        return Verb(0, score, form != "ing")
    return inner


def _belongs_to(piece: Clause, last: Clause) -> bool:
    """Whether the cut between the two was none: "salt and pepper", "chases after it", "a tall, thin man"."""
    if not piece.words:
        return "then" not in piece.joint
    if not last.words or (piece.window and last.window):
        return False
    if piece.subordinator:
        return not piece.verb and not (piece.subordinator in ("before", "after", "until") and not last.verb)
    if _shares_adjectives(piece, last):
        return True
    if not last.verb and piece.verb and piece.verb.index == 0 and piece.joint in (("then",), (",",)):
        return not is_style(last.words) and last.words[0] not in lexicon.PREPOSITIONS  # a subject meets its verb
    if "then" in piece.joint or "meanwhile" in piece.joint:
        return False
    if not last.verb:
        return "and" in piece.joint and not is_style(last.words) and last.words[0] not in lexicon.PREPOSITIONS
    return not piece.verb and piece.joint == ("and",)


def _shares_adjectives(piece: Clause, last: Clause) -> bool:
    """Whether the cut falls among the adjectives of one phrase."""
    if piece.joint not in ((",",), ("and",)) or len(last.words) < 2 or piece.words[0] in lexicon.DETERMINERS:
        return False
    if not lexicon.is_adjective(last.words[-1]) and last.words[-1] not in vocabulary.COLOURS:
        return False
    if piece.verb and piece.verb.index == 0 and lexicon.verb_form(piece.words[0]) == "s":
        return False
    return last.words[-2] in lexicon.DETERMINERS | {"from", "to", ","} or (not last.verb and not is_style(last.words))
