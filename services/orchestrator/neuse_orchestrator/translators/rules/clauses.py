"""Cut a sentence into clauses, and note how each is tied to the one before."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import dropwhile

from neuse_orchestrator.translators.rules import lexicon, vocabulary
from neuse_orchestrator.translators.rules.grammar import Verb, find_verb, leading_thing, phrase_length, verb_score
from neuse_orchestrator.translators.rules.lexicon import Words, joined, word_set
from neuse_orchestrator.translators.rules.text import words_of
from neuse_orchestrator.translators.rules.timing import DURATION, Window, mark_times

SUBORDINATORS = word_set("before after until while as when")
_JOINTS = SUBORDINATORS | word_set(", and but then meanwhile")
_CLAUSE_START = r"(^|, | and | but |\bthen )"
_A_WHILE = r"(?:a |an |some |several |a few |\d+ |two |three )?(?:short |little |brief )?(?:while|moments?|seconds?|minutes?|time|pause|beat)"
_REWORDINGS = [
    (r"-+>|=>", " then "),
    (r"(?<!\d):|:(?!\d)| -+ |[()\[\]|]", " , "),
    (rf"\b(?:{_A_WHILE} later|after {_A_WHILE}|(?:shortly |soon |right )?after (?:that|this|which)(?= ?,| (?:an?|the|he|she|it|they)\b))\b", "then"),
    (r"\b(?:(?:is |are )?followed by|afterwards?|finally|lastly|eventually|subsequently|thereafter|in the end(?! of)|only to)\b", "then"),
    (rf"{_CLAUSE_START}(?:next(?! to)|later(?: on)?|soon|suddenly|all of a sudden|at last|now|secondly|thirdly|(?:second|third|fourth|last)(?= ?,| (?:an?|the|he|she|it|they)\b))\b", r"\1then"),
    (rf"{_CLAUSE_START}(?:at first|firstly|initially|first(?![ -]person))\b", r"\1"),
    (rf"{_CLAUSE_START}(?:at the same time|simultaneously|in the meantime)\b", r"\1meanwhile"),
    (rf"\bfor {_A_WHILE}\b", lambda found: found[0].replace("while", "moment")),
    (r"\b(?:as soon as|once(?= (?:an?|the|he|she|it|they)\b)|(?:right|just|shortly|soon|only) after)\b", "after"),
    (r"\b(?:(?:right|just|shortly) before|prior to)\b", "before"),
    (r"\btill\b", "until"),
    (r"\bwhilst\b", "while"),
    (r"\b(?:no one|no-one|nobody)\b", "no person"),
    (r"\b(?:anyone|anybody)\b", "a person"),
    (r", which\b", " then which"),
]  # fmt: skip
_VIEW = r"(?:video|clip|scene|shot|view|footage|close-?up|animation|film|time-?lapse|image|photo|portrait|sequence)"
# Words that present the picture and are not in it.
_FRAMING = re.compile(
    r"(?:please )?(?:(?:create|generate|make|show|render)(?: me)? (?=an? ))?"
    rf"(?:(?P<view>(?:an? |the )?(?:(?!(?:an?|the|of|in|on|at|to|is) )[\w-]+(?<![^s]s) (?:, )?){{0,4}}?{_VIEW}) "
    r"(?:of|with|where|in which|(?:cent(?:er|r)ed|focus(?:ed|es|ing)) on|(?:show|featur|depict|captur|reveal|follow)(?:e?s|ing)) "
    r"|(?:we|you) (?:can )?see |there (?:is|are) |(?:the \w+ )?cuts? to "
    r"|(?P<camera>(?:the )?camera (?:[\w-]+ ){0,5}?)(?:(?:to )?(?:reveal|show|follow|track)(?:s|ing)?|on|to(?= an? | the )) )"
)
_ABSENCE = re.compile(
    r"(?:^| )(?:with no|without(?: any)?|(?<![\w ])no)(?: an?(?= sign| trace))?(?: (?:sign|trace)s? of)? (?!longer)"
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
            last.words += (*piece.joint, *piece.words) if piece.words else ()
            last.verb = last.verb or find_verb(last.words)
            last.window, last.always = last.window or piece.window, last.always or piece.always
            last.absent += piece.absent
        else:
            clauses.append(piece)
    if clauses:
        clauses[0].first = True
    return clauses


def _pieces(sentence: str) -> list[Clause]:
    """Cut at every word that might join two clauses."""
    quotations = re.findall(r'"[^"]*"', sentence)
    sentence, windows = mark_times(re.sub(r'"[^"]*"', '""', sentence))
    sentence = DURATION.sub("", sentence)
    for pattern, replacement in _REWORDINGS:
        sentence = re.sub(pattern, replacement, " ".join(sentence.split()))  # type: ignore[call-overload]
    pieces = [Clause((), ())]
    for word in words_of(sentence):
        piece = pieces[-1]
        if word in windows:
            piece.window = windows[word]
        elif word == "always":
            piece.always = True
        elif word == '""':
            if word in piece.words[:0] or (not piece.words and piece.joint == (",",) and len(pieces) > 1):
                pieces.pop()  # the comma of: she says, "hello"
            pieces[-1].words += (quotations.pop(0),)
        elif word not in _JOINTS:
            piece.words += (word,)
        elif any(not lexicon.is_adverb(other) for other in piece.words):
            pieces.append(Clause((word,), ()))
        else:
            piece.joint, piece.words = (*piece.joint, word), ()
    for piece in pieces:
        _unframe(piece)
    return [piece for piece in pieces if piece.words or piece.window or piece.always or piece.absent]


def _unframe(piece: Clause) -> None:
    text = " ".join(piece.words)
    while framing := _FRAMING.match(text):
        piece.framing = piece.framing or framing["view"] or ""
        text = text[framing.end() :]
    if absence := _ABSENCE.search(text):
        tail = words_of(text[absence.end() :])
        length = phrase_length(tail)
        whole = words_of(text)
        verb = find_verb(whole)
        in_subject = verb and verb.index > len(whole) - len(tail) and absence.start()
        if verb and in_subject:
            length = min(length, verb.index - len(whole) + len(tail))
        if length and lexicon.verb_form(tail[0]) != "ing" and (absence.start() or not verb or "sign" in absence[0]):
            piece.absent.append(tail[:length])
            text = f"{text[: absence.start()]} {' '.join(tail[length:]) if in_subject else ''}"
    piece.words = words_of(text)


def _verb_of(piece: Clause, previous: Clause | None, neighbour: Clause | None) -> Verb | None:
    """Find the verb, which comes first if the subject is carried over from the previous clause."""
    words = piece.words
    inner = find_verb(words)
    start = len(words) - len(tuple(dropwhile(lambda w: lexicon.is_adverb(w) or w in lexicon.NEGATIONS, words)))
    if words[:1] == ("which",) and len(words) > 1:
        return Verb(1, 9, True)
    if start == len(words) or not (neighbour or piece.joint):
        return inner
    if words[start] in lexicon.AUXILIARIES:
        return Verb(0, 9, True)
    form = lexicon.verb_form(words[start])
    if not form:
        return inner
    score = verb_score(words, start) + (2 if start else 0)
    previous_form = lexicon.verb_form(previous.words[previous.verb.index]) if previous and previous.verb else None
    if "then" in piece.joint:
        score += 2
    elif piece.joint == ("and",) and neighbour and neighbour.words and lexicon.can_be_noun(words[start]):
        score -= 1.5 if neighbour.verb and neighbour.verb.index < len(neighbour.words) - 1 else 0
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
    if not last.words:
        return False
    if piece.subordinator:
        return not piece.verb and not (piece.subordinator in ("before", "after", "until") and not last.verb)
    if "then" in piece.joint or "meanwhile" in piece.joint:
        if not last.verb and piece.verb and piece.verb.index == 0 and piece.joint == ("then",):
            piece.joint, last.joint = (), (*last.joint, "then")  # "the dog then runs"
            return True
        return False
    if not last.verb:
        if piece.verb and piece.verb.index == 0 and not is_style(last.words):
            if last.words[0] in lexicon.PREPOSITIONS:
                return False
            piece.joint = ()
            return True
        unfinished = lexicon.is_adjective(last.words[-1]) or last.words[-1] in vocabulary.COLOURS
        if unfinished and piece.words[0] not in lexicon.DETERMINERS and last.words[0] in lexicon.FUNCTION_WORDS:
            return True
        return "and" in piece.joint and not is_style(last.words) and last.words[0] not in lexicon.PREPOSITIONS
    if piece.verb:
        return False
    if piece.joint == (",",):
        return lexicon.is_adjective(last.words[-1]) and last.words[-2] in lexicon.DETERMINERS | {"from", "to"}
    return piece.joint == ("and",) or (
        bool(piece.window) and not last.window and joined(piece.words).startswith("with")
    )
