"""Reads plain sentences at once, with no model, and says where they are not plain."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import dropwhile, pairwise

from neuse_orchestrator.translators.english import lexicon
from neuse_orchestrator.translators.english.clauses import Clause, split
from neuse_orchestrator.translators.english.grammar import Predicate, Thing, find_verb, leading_thing, read_predicate
from neuse_orchestrator.translators.english.lexicon import joined, verb_form, word_set, words_of
from neuse_orchestrator.translators.english.pronouns import Mentions
from neuse_orchestrator.translators.english.states import showing
from neuse_orchestrator.translators.events import Event, Link, Reading
from neuse_orchestrator.translators.structure.passages import Place, Role, Structure

_NOT_PLAIN = lexicon.RELATIVES | word_set("so because if though although whether what how why lets let must should")
_LONGEST_CLAUSE = 22  # words
_SHORT_STORY = 40  # words in one part


def is_short(structure: Structure) -> bool:
    """Whether every sentence is well written, and likely to be a main event. A longer story is mostly description."""
    for part in structure.parts:
        misspelt = {word for word in re.findall(r"\b[a-z]{3,}\b(?<!ed)", part.story) if not lexicon.is_known(word)}
        stories = [passage for passage in part.passages if passage.role is Role.STORY]
        later = [split(one.text) for before, one in pairwise(stories) if before.text[-1] == "." and not one.window]
        unordered = [clauses for clauses in later if clauses and "then" not in clauses[0].joint]
        described = any(clauses[1:] or clauses[0].words[0] not in lexicon.SUBJECT_PRONOUNS for clauses in unordered)
        filmed = any(one.role is Role.CAMERA and "camera" in one.text.lower() for one in part.passages)
        if filmed or len(words_of(part.story)) > _SHORT_STORY or described or unordered[1:] or len(misspelt) > 1:
            return False
    return True


def read_plainly(structure: Structure) -> Reading:
    reading, mentions = Reading(), Mentions()
    cast = [thing for text in structure.texts(Role.SUBJECT)[:1] if (thing := leading_thing(words_of(text)))]
    goes_on = bool(cast)  # the passage may open with its verb
    for place, passage in structure.placed(Role.STORY).items():
        if lexicon.is_english(f"the {passage.text}") or not lexicon.stems(passage.text):
            _read_sentence(split(passage.text, goes_on), place, bool(passage.window), cast, mentions, reading)
        else:
            reading.doubts.append(f'"{passage.text.strip(".")}" was not understood, so it is not checked.')
        goes_on = not passage.text.endswith(".")
    reading.doubts += [f'It is not clear what "{word}" refers to.' for word in mentions.guessed]
    return reading


def _read_sentence(
    clauses: list[Clause], place: Place, timed: bool, cast: list[Thing], mentions: Mentions, reading: Reading
) -> None:
    events = reading.events
    kept: list[Clause] = []
    if not events and clauses[1:] and clauses[0].subordinator and clauses[1].verb:  # "after reading, a man ..."
        cast = list(filter(None, [leading_thing(clauses[1].words[: clauses[1].verb.at])]))
    for index, clause in enumerate(clauses):
        opens = not kept and (timed or not events or events[-1].part != place[0])
        is_place = clause.words[0] in lexicon.PREPOSITIONS - {"to", "into"}
        is_step = clause.verb or opens or clause.subordinator or {"then", "and"} & set(clause.joint)
        guesses = len(mentions.guessed)
        event = _event(clause, place, cast, mentions, events) if is_step and not is_place else None
        plain = _is_plain(clause, event, kept) if event else is_place and not find_verb(clause.words[1:], 0.5)
        if not plain and not (event and kept and clause.lacks_subject and not showing(event)):
            reading.doubts.append(f'"{joined(clause.words)}" is not a plain clause, and may be misread.')
        if not event or (not (index or clause.joint or opens) and event.predicate.verb in ("wear", "have")):
            reading.ignored.append(joined(clause.words))
            continue
        event.link, event.joins = _link(clause, kept, clauses[index + 1 :])
        event.sequenced = bool({"then", "until"} & set(clause.joint))
        event.plain = plain and not mentions.guessed[guesses:]
        events.append(event)
        if kept and (clause.joint[:1] == ("after",) or [one.subordinator for one in kept] == ["before"]):
            event.link, events[-2].link = events[-2].link, Link.THEN  # "X after Y" and "before X, Y" put Y first
            events[-2:] = [event, events[-2]]
        kept.append(clause)


def _event(clause: Clause, place: Place, cast: list[Thing], mentions: Mentions, earlier: list[Event]) -> Event | None:
    verb, words = clause.verb, clause.words
    if not verb and earlier and (words[0] in ("to", "into") or all(map(lexicon.is_adjective, words))):
        again = "be" if earlier[-1].predicate.verb == "be" else "turn"  # "is red, then green"
        return Event(earlier[-1].subject, Predicate(again, words), place, familiar=True)
    named = tuple(word for word in words[: verb.at if verb else None] if not lexicon.is_adverb(word))
    own = leading_thing(named)
    from_the_cast = cast and not earlier and (not own or own.head in lexicon.SUBJECT_PRONOUNS)
    phrase = cast[0] if from_the_cast else own if named else next(iter(mentions.subjects), None)
    if not phrase:
        return None
    predicate = read_predicate(words[verb.at :], passive_if_bare=not phrase.animate) if verb else Predicate()
    subject = mentions.subject(phrase, predicate)
    predicate = replace(predicate, rest=mentions.objects(predicate))
    trailer = named[len(own.words) :] if own else ()
    return Event(subject, predicate, place, trailer=trailer, familiar=bool(earlier) and subject != own)


def _is_plain(clause: Clause, event: Event, earlier: list[Clause]) -> bool:
    words, verb, predicate = clause.words, clause.verb, event.predicate
    if _NOT_PLAIN & set(words) or re.search(r"\bby \w+ing\b|\bto \d", joined(words)) or len(words) > _LONGEST_CLAUSE:
        return False
    if not verb:  # a noun phrase, unless one of its words is a verb that was missed
        verbs = [word for word in words if verb_form(word) in ("base", "s") and lexicon.verb_odds(word) > 0]
        return bool(predicate.verb) or not (verbs or find_verb(words, -1)) or {"from", "to"} <= set(words)
    rival = find_verb(words[: verb.at], -1 if event.trailer else 0.5)
    second = find_verb(tuple(dropwhile(lexicon.PREPOSITIONS.__contains__, predicate.rest)), 3)
    singular = verb.at and not event.subject.plural and event.subject.head not in lexicon.EITHER_NUMBER
    after_a_clause = not earlier or earlier[-1].subordinator or (earlier[-1].verb and earlier[-1].verb.finite)
    signs_of_a_misreading = (
        not lexicon.is_known(words[verb.at]) or str(event.subject) == "it",
        singular and verb_form(words[verb.at]) == "base",
        rival and verb_form(words[rival.at]) != "past",
        second and second.finite,
        event.trailer and not verb.finite,  # "cats in boxing gear fight"
        clause.joint == (",",) and not (verb.finite and after_a_clause),  # an aside, or a list of tags
        predicate.verb in ("be", "see", "show") and "ing" in map(verb_form, predicate.rest),
    )
    return not any(signs_of_a_misreading)


def _link(clause: Clause, earlier: list[Clause], later: list[Clause]) -> tuple[Link, bool]:
    """How a clause follows the one before, and whether the two are one step of the prompt."""
    joint, subordinator = clause.joint, clause.subordinator
    if not earlier:
        return (Link.ALSO if "meanwhile" in joint else Link.UNTIL if subordinator == "until" else Link.THEN), False
    if len(earlier) == 1 and earlier[0].subordinator:
        return {"while": Link.WHILE, "as": Link.ALSO}.get(earlier[0].subordinator, Link.THEN), False
    if subordinator in ("as", "when"):
        return Link.ALSO, True
    if subordinator == "while" or "meanwhile" in joint:
        return Link.WHILE, clause.lacks_subject
    if subordinator or "then" in joint:
        return (Link.UNTIL if subordinator == "until" else Link.THEN), False
    if "," not in joint:
        in_a_series = any({",", "then"} & set(other.joint) for other in earlier[1:] + later)
        takes_up = {"it", "them"} & set(clause.words)  # "cracks an egg and whisks it"
        return (Link.THEN if takes_up else Link.AND if clause.lacks_subject else Link.ALSO), in_a_series
    if clause.verb and clause.verb.finite and "but" not in joint:
        return Link.THEN, False
    return Link.ALSO, clause.lacks_subject
