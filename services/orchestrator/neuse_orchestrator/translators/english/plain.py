"""Reads plain sentences at once, with no model, and says where they are not plain."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import dropwhile, pairwise

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.clauses import Clause, split
from neuse_orchestrator.translators.english.grammar import Predicate, find_verb, leading_thing, read_predicate
from neuse_orchestrator.translators.english.lexicon import joined, word_set, words_of
from neuse_orchestrator.translators.english.pronouns import Mentions
from neuse_orchestrator.translators.english.states import showing
from neuse_orchestrator.translators.events import Event, Link, Place, Reading
from neuse_orchestrator.translators.structure.script import Role, Script

_NOT_PLAIN = lexicon.RELATIVES | word_set("so because if though although whether what how why lets let must should")
_LONGEST_CLAUSE = 22  # words
_SURE_VERB = 0.5  # the score of `find_verb`
_SHORT_STORY = 40  # words in one part


def is_short(script: Script) -> bool:
    """Whether every sentence is well written, and likely to be a main event. A longer story is mostly description."""
    for part in script.parts:
        if sum(word.islower() and not lexicon.is_known(word) for word in re.findall(r"[A-Za-z]{3,}", part.story)) > 1:
            return False  # slang or typing errors
        stories = [passage for passage in part.passages if passage.role is Role.STORY]
        later = [
            split(one.text, None) for before, one in pairwise(stories) if before.text[-1] == "." and not one.window
        ]
        unordered = [clauses for clauses in later if clauses and "then" not in clauses[0].joint]
        described = any(clauses[1:] or clauses[0].words[0] not in lexicon.SUBJECT_PRONOUNS for clauses in unordered)
        if len(words_of(part.story)) > _SHORT_STORY or described or unordered[1:]:
            return False
    return True


def read_plainly(script: Script) -> Reading:
    return _PlainReader(script).reading


class _PlainReader:
    def __init__(self, script: Script) -> None:
        self.reading, self._mentions = Reading(), Mentions()
        named = (leading_thing(words_of(text)) for text in script.texts(Role.SUBJECT))
        self._subject = next(filter(None, named), None)  # of a clause that names none
        for part_index, part in enumerate(script.parts):
            before: Clause | None = None
            for index, passage in enumerate(part.passages):
                if passage.role is not Role.STORY:
                    continue
                if not lexicon.is_english(f"the {passage.text}") and lexicon.stems(passage.text):
                    self.reading.doubts.append(f'"{passage.text.strip(".")}" was not understood, so it is not checked.')
                    continue
                before = before or (Clause((), ()) if self._subject and not self.reading.events else None)
                clauses = split(passage.text, before)
                self._sentence(clauses, Place(part_index, index), timed=passage.window is not None)
                before = clauses[-1] if clauses and not passage.text.endswith(".") else None
        self.reading.doubts += [
            f'It is not clear what "{word}" refers to.' for word in dict.fromkeys(self._mentions.guessed)
        ]

    def _sentence(self, clauses: list[Clause], place: Place, timed: bool) -> None:
        events = self.reading.events
        first = len(events)
        kept: list[Clause] = []
        for index, clause in enumerate(clauses):
            text = joined(clause.words)
            opens_part = not events or events[-1].place.part != place.part
            step = {"then", "and"} & set(clause.joint) or clause.subordinator or (not kept and (timed or opens_part))
            if clause.words[0] in lexicon.PREPOSITIONS - {"to", "into"} and not (
                clause.verb and clause.verb.index == 0
            ):
                self.reading.ignored.append(text)
                self._doubt(text, find_verb(clause.words[1:], _SURE_VERB) is not None)
            elif not (clause.verb or step) or not (event := self._event(clause, clauses[index + 1 :], place)):
                self.reading.ignored.append(text)
                self._doubt(text, True)
            elif not index and not (clause.joint or timed or opens_part) and _describes(event, events[-1]):
                self.reading.ignored.append(text)
            else:
                event.link, event.joins = _link(clause, kept, clauses[index + 1 :])
                event.sequenced = bool({"then", "until"} & set(clause.joint))
                event.plain = _is_plain(clause, event, kept)
                self._doubt(text, not event.plain and not (event.joins and not showing(event).after))
                kept.append(clause)
                events.append(event)
                # Put "X after Y" and "Before X, Y" in the order Y, X.
                after = clause.subordinator == "after" and clause.joint[0] == "after" and len(kept) > 1
                if after or (len(kept) == 2 and kept[0].subordinator == "before" and len(events) == first + 2):
                    event.link, events[-2].link = events[-2].link, Link.THEN
                    events[-2:] = [event, events[-2]]

    def _doubt(self, text: str, doubted: bool) -> None:
        if doubted:
            self.reading.doubts.append(f'"{text}" is not a plain clause, and may be misread.')

    def _event(self, clause: Clause, later: list[Clause], place: Place) -> Event | None:
        verb, events = clause.verb, self.reading.events
        previous = events[-1] if events else None
        if not verb and previous and previous.predicate and _completes_a_verb(clause):
            again = previous.predicate.verb if previous.predicate.verb in ("be", "become") else "turn"
            return Event(previous.subject, Predicate(again, clause.words), place, familiar=True)
        named, action = (clause.words[: verb.index], clause.words[verb.index :]) if verb else (clause.words, ())
        named = tuple(dropwhile(lambda word: lexicon.is_adverb(word) or word == "only", named))
        own = phrase = leading_thing(named)
        if not previous and clause.subordinator and (not named or named[0] in lexicon.SUBJECT_PRONOUNS):
            ahead = (leading_thing(other.words[: other.verb.index]) for other in later if other.verb)
            phrase = next(filter(None, ahead), phrase)  # "after opening the door, a woman ..."
        phrase = phrase or self._mentions.latest or self._subject
        if not phrase or (named and not own):
            return None
        passive_before = previous is not None and previous.predicate is not None and previous.predicate.passive
        predicate = read_predicate(action, (passive_before and not named) or not phrase.animate) if action else None
        subject = self._mentions.subject(phrase, predicate)
        trailer = tuple(word for word in named[len(own.words) :] if not lexicon.is_adverb(word)) if own else ()
        event = Event(subject, predicate, place, trailer=trailer, familiar=bool(previous) and subject != own)
        event.written = event.told
        if predicate:
            event.predicate = replace(predicate, rest=self._mentions.objects(predicate))
        return event


def _completes_a_verb(clause: Clause) -> bool:
    """As in "is red, then green"."""
    qualities = (
        lexicon.is_adjective(word) or lexicon.is_adverb(word) or word in vocabulary.COLOURS for word in clause.words
    )
    return clause.words[0] in ("to", "into") or all(qualities)


def _describes(event: Event, previous: Event) -> bool:
    """Whether a later sentence such as "She wears a red coat." adds looks and no step."""
    predicate = event.predicate
    if not predicate or predicate.negated or predicate.ended or predicate.verb not in vocabulary.DESCRIBING_VERBS:
        return False
    again = previous.subject == event.subject and previous.predicate and previous.predicate.verb == predicate.verb
    return not again and not {"visible", "gone", "open", "empty", "full", "now"} & set(predicate.rest)


def _is_plain(clause: Clause, event: Event, earlier: list[Clause]) -> bool:
    words, verb, predicate = clause.words, clause.verb, event.predicate
    hard_words = _NOT_PLAIN & set(words) or re.search(r"\bby \w+ing\b|\bto \d", joined(words))
    if hard_words or len(words) > _LONGEST_CLAUSE or str(event.subject) == "it":
        return False
    if not verb or not predicate:  # a noun phrase, unless one of its words is a verb that was missed
        verbs = [word for word in words if lexicon.verb_form(word) in ("base", "s") and lexicon.verb_odds(word) > 0]
        return bool(predicate) or not (verbs or find_verb(words, -1)) or {"from", "to"} <= set(words)
    word = words[verb.index]
    rival = find_verb(words[: verb.index], -1 if event.trailer else _SURE_VERB)
    second = find_verb(tuple(dropwhile(lexicon.PREPOSITIONS.__contains__, predicate.rest)), 3)
    singular = verb.index and not event.subject.plural and event.subject.head not in lexicon.EITHER_NUMBER
    after_a_clause = not earlier or earlier[-1].subordinator or (earlier[-1].verb and earlier[-1].verb.finite)
    signs_of_a_misreading = (
        not lexicon.is_known(word),
        singular and lexicon.verb_form(word) == "base" and not lexicon.can_be_past(word),
        rival and (rival.index < verb.index - 1 or lexicon.verb_form(words[rival.index]) != "past"),
        second and second.finite,
        {"it", "them"} & set(predicate.rest),
        event.trailer and not verb.finite,  # "cats in boxing gear fight"
        clause.joint == (",",) and not (verb.finite and after_a_clause),  # an aside, or a list of tags
        predicate.verb in ("be", "see", "show") and "ing" in map(lexicon.verb_form, predicate.rest),
    )
    return not any(signs_of_a_misreading)


def _link(clause: Clause, earlier: list[Clause], later: list[Clause]) -> tuple[Link, bool]:
    """How a clause follows the one before, and whether the two are one step of the prompt."""
    joint, subordinator = clause.joint, clause.subordinator
    same_subject = clause.verb is not None and clause.verb.index == 0
    if not earlier:
        return (Link.ALSO if "meanwhile" in joint else Link.UNTIL if subordinator == "until" else Link.THEN), False
    if len(earlier) == 1 and earlier[0].subordinator:
        return {"while": Link.WHILE, "as": Link.ALSO}.get(earlier[0].subordinator, Link.THEN), False
    if subordinator in ("as", "when"):
        return Link.ALSO, True
    if subordinator == "while" or "meanwhile" in joint:
        return Link.WHILE, bool(subordinator) and same_subject
    if subordinator or "then" in joint:
        return (Link.UNTIL if subordinator == "until" else Link.THEN), False
    if "," not in joint:
        in_a_series = any({",", "then"} & set(other.joint) for other in earlier[1:] + later)
        takes_up = bool({"it", "them"} & set(clause.words))  # "cracks an egg and whisks it"
        return (Link.THEN if takes_up else Link.AND if same_subject else Link.ALSO), in_a_series
    finite = clause.verb is not None and clause.verb.finite
    if not finite and same_subject and joint == (",",) and earlier[-1].verb and earlier[-1].verb.finite:
        return Link.ALSO, True
    return (
        Link.THEN if same_subject or (finite and not earlier[-1].subordinator and "but" not in joint) else Link.ALSO
    ), False
