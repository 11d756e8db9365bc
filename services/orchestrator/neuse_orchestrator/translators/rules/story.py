"""Clauses to happenings: who does what, with pronouns resolved, in the order in which it should be seen."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import pairwise

from neuse_orchestrator.translators.rules import lexicon, vocabulary
from neuse_orchestrator.translators.rules.cast import Cast
from neuse_orchestrator.translators.rules.clauses import Clause, is_style, split
from neuse_orchestrator.translators.rules.grammar import Predicate, Thing, leading_thing, read_predicate
from neuse_orchestrator.translators.rules.lexicon import Words, joined
from neuse_orchestrator.translators.rules.timing import Window

_DESCRIBING = lexicon.word_set("be have wear seem look")


_OUTCOMES = lexicon.word_set("visible gone open empty full now")


class Link(Enum):
    """How a happening stands to the one before it."""

    THEN = auto()
    UNTIL = auto()
    WHILE = auto()  # in the same frame
    ALSO = auto()  # in either order
    AND = auto()  # the same subject: in order if either one is a change, or else in either order


@dataclass
class Happening:
    subject: Thing
    predicate: Predicate | None  # None for a bare noun phrase
    told: str  # the prompt's words, with the subject carried over
    alone: str  # the same with no pronouns, to be understood with nothing before it
    trailer: Words = ()  # what stands between the subject and the verb: "in a red hat"
    link: Link = Link.THEN
    container: Thing | None = None  # what "puts it in" would mean
    window: Window | None = None
    always: bool = False
    absent: list[Thing] = field(default_factory=list)
    continues: str = ""  # the words that join it to the event before, if it is no event of its own
    familiar: bool = False  # the subject has been met before
    sequenced: bool = False  # the prompt says "then" or "until", where the order could also be just implied
    remark: bool = False  # a trailing "..., drawing all attention"


@dataclass
class Story:
    happenings: list[Happening] = field(default_factory=list)
    scene: list[str] = field(default_factory=list)  # setting and style, which demand nothing
    scenery: list[str] = field(default_factory=list)  # the part of the scene that could be seen, but is not checked
    camera: list[str] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)


def tell(sentences: list[str]) -> Story:
    story, cast = Story(), Cast()
    parsed = [split(sentence) for sentence in sentences]
    has_action = any(clause.verb and not _is_camera(clause) for clauses in parsed for clause in clauses)
    for clauses in parsed:
        kept = _without_scene(clauses, story, has_action)
        told: list[tuple[Clause, Happening]] = []
        describing = False
        for index, clause in enumerate(kept):
            previous = told[-1][1] if told else story.happenings[-1] if story.happenings else None
            if happening := _happening(clause, previous, kept[index + 1 :], cast):
                happening.link, happening.continues = _link(clause, kept[:index], kept[index + 1 :])
                describing = (describing and happening.link is Link.AND) or _only_describes(clause, happening, previous)
                if describing:
                    story.scene.append(happening.alone)
                    story.scenery.append(happening.told)
                else:
                    told.append((clause, happening))
        story.happenings += _in_time_order(told)
    return story


def _is_camera(clause: Clause) -> bool:
    if not clause.verb:
        return False
    subject = leading_thing(clause.words[: clause.verb.index])
    verb = lexicon.lemma(clause.words[clause.verb.index])
    if not subject:
        return verb in ("pan", "zoom") and not clause.verb.finite
    moves = verb in ("pan", "zoom", "tilt", "fade", "track") and subject.kind in vocabulary.VIEWS
    return moves or subject.kind in ("lighting", "lens", "style", "focus") or str(subject) in ("the camera", "camera")


def _without_scene(clauses: list[Clause], story: Story, has_action: bool) -> list[Clause]:
    """Move style, setting and camera work to the story's scene. A time that came with them passes to a neighbour."""
    kept: list[Clause] = []
    waiting: Clause | None = None
    filming = False
    for clause, following in pairwise([*clauses, Clause((), ())]):
        told_in_order = "then" in following.joint and len(clause.words) > 1
        if clause.framing and len(Thing(tuple(clause.framing.split())).bare) > 1:
            story.scene.append(clause.framing)
        clause.absent = [words for words in clause.absent if not is_style(words)]
        filming = _is_camera(clause) or (filming and clause.verb is not None and clause.verb.index == 0)
        if not filming and (
            clause.verb
            or clause.absent
            or _is_a_step(clause, bool(kept or story.happenings), has_action and not told_in_order)
        ):
            if waiting:
                clause.window, clause.always = clause.window or waiting.window, clause.always or waiting.always
                clause.joint = (*(word for word in waiting.joint if word in ("then", "meanwhile")), *clause.joint)
                clause.first = waiting.first
            kept.append(clause)
            waiting = None
            continue
        text, thing = joined(clause.words), leading_thing(clause.words)
        story.scene += (
            [text] if text and text not in ("a video", "a scene", "style", "scene", "audio", "camera") else []
        )
        if filming:
            story.camera.append(text)
        elif thing and thing.kind in vocabulary.UNSEEN_NOUNS:
            story.unseen.append(text)
        elif thing and not is_style(clause.words) and thing.kind not in vocabulary.VIEWS | vocabulary.PLACES:
            story.scenery.append(text)
        if waiting:
            waiting.window, waiting.joint = waiting.window or clause.window, waiting.joint + clause.joint
        elif not filming and not (thing and thing.kind in vocabulary.VIEWS):
            waiting = clause
    if waiting and kept:
        kept[-1].window, kept[-1].always = kept[-1].window or waiting.window, kept[-1].always or waiting.always
    return kept


def _is_a_step(clause: Clause, started: bool, has_action: bool) -> bool:
    """Whether words with no verb are something to be seen, as in "a red ball, then a blue cube"."""
    thing = leading_thing(clause.words)

    if not thing:
        return started and "then" in clause.joint and clause.words[:1] in (("to",), ("into",))
    if is_style(clause.words) or (thing.kind in vocabulary.VIEWS and not {"from", "to"} <= set(clause.words)):
        return False
    if {"then", "and"} & set(clause.joint) or clause.subordinator or clause.window or clause.always:
        return True
    if has_action:
        return not started and thing.words[0] in lexicon.DETERMINERS and thing.kind not in vocabulary.PLACES
    return not started or thing.words[0] in lexicon.DETERMINERS


def _happening(clause: Clause, previous: Happening | None, later: list[Clause], cast: Cast) -> Happening | None:
    container = cast.container
    if not clause.words:
        happening = Happening(Thing(clause.absent[0]), None, "", "") if clause.absent else None
    elif not clause.verb and previous and previous.predicate and _is_complement(clause.words):
        happening = _completed(clause.words, previous.subject, previous.predicate.verb)
    else:
        happening = _with_subject(clause, previous, later, cast)
    if happening:
        happening.window, happening.always, happening.container = clause.window, clause.always, container
        happening.absent = [Thing(words) for words in clause.absent]
        happening.sequenced = bool({"then", "until"} & set(clause.joint))
    return happening


def _completed(complement: Words, subject: Thing, previous_verb: str) -> Happening:
    verb = previous_verb if previous_verb in ("be", "become") else "turn"
    text = subject.definite.says(joined(complement))
    if verb != "be":
        text = joined((*subject.definite.words, verb if subject.plural else f"{verb}s", *complement))
    return Happening(subject, Predicate(verb, complement), text, text, familiar=True)


def _with_subject(clause: Clause, previous: Happening | None, later: list[Clause], cast: Cast) -> Happening:
    verb = clause.verb
    named, action = (clause.words[: verb.index], clause.words[verb.index :]) if verb else (clause.words, ())
    phrase = leading_thing(tuple(word for word in named if not lexicon.is_adverb(word)))
    if clause.first and clause.subordinator and (not named or (not previous and named[0] in ("he", "she", "they"))):
        ahead = (leading_thing(other.words[: other.verb.index]) for other in later if other.verb)
        phrase = next(filter(None, ahead), phrase)  # "after opening the door, a woman ..."
    stands_in = not phrase or not named or named[0] in lexicon.SUBJECT_PRONOUNS
    passive_before = previous is not None and previous.predicate is not None and previous.predicate.passive
    phrase = phrase or (cast.last_object if named == ("which",) else None) or cast.last_subject
    predicate = read_predicate(action, (passive_before and not named) or not phrase.animate) if action else None
    subject = cast.subject(phrase, predicate)
    if verb and not named and not verb.finite:
        action = _finite(action, subject)
    elif predicate and predicate.passive and not named and action[0] not in lexicon.AUXILIARIES:
        action = ("are" if subject.plural else "is", *action)
    trailer = () if stands_in else named[named.index(phrase.words[-1]) + 1 :]
    told = joined((*(subject.definite.words if stands_in else named), *action))
    familiar = stands_in or subject != phrase
    known = subject.definite if familiar else phrase
    if predicate:
        action = cast.resolved(action, subject, predicate.verb, definite=True)
        rest = cast.resolved(predicate.rest, subject, predicate.verb, definite=False)
        cast.meet_objects(predicate)
        predicate = replace(predicate, rest=rest)
    alone = joined((*known.words, *trailer, *action))
    remark = verb is not None and not verb.finite and not named and clause.joint == (",",)
    return Happening(subject, predicate, told, alone, trailer, familiar=familiar, remark=remark)


def _is_complement(words: Words) -> bool:
    """Whether the words finish the previous verb again, as in "is red, then green"."""
    return words[0] in ("to", "into") or all(
        lexicon.is_adjective(word) or lexicon.is_adverb(word) or word in vocabulary.COLOURS for word in words
    )


def _finite(action: Words, subject: Thing) -> Words:
    """Turn "flying away" into "flies away"."""
    index = next((index for index, word in enumerate(action) if lexicon.verb_form(word) == "ing"), None)
    if index is None:
        return action
    base = lexicon.lemma(action[index])
    return (*action[:index], base if subject.plural else lexicon.inflected(base, "VBZ")[0], *action[index + 1 :])


def _link(clause: Clause, earlier: list[Clause], later: list[Clause]) -> tuple[Link, str]:
    """How a clause follows the one before, and its joining words if the two are told as one event."""
    joint, subordinator = clause.joint, clause.subordinator
    finite = clause.verb is not None and clause.verb.finite
    if not earlier:
        unordered = "meanwhile" in joint or not (finite or joint or clause.window)
        return (Link.ALSO if unordered else Link.THEN), ""
    if len(earlier) == 1 and earlier[0].subordinator:
        fronted = {"while": Link.WHILE, "as": Link.ALSO}
        return fronted.get(earlier[0].subordinator, Link.THEN), ""
    if subordinator in ("as", "when"):
        return Link.ALSO, subordinator
    same_subject = clause.verb is not None and clause.verb.index == 0
    if subordinator == "while" or "meanwhile" in joint:
        return Link.WHILE, "while" if subordinator and same_subject else ""
    if subordinator or "then" in joint:
        return (Link.UNTIL if subordinator == "until" else Link.THEN), ""
    if "," not in joint:
        in_a_series = any({",", "then"} & set(other.joint) for other in earlier[1:] + later)
        return (Link.AND if same_subject else Link.ALSO), joined(joint) if in_a_series else ""
    if "but" in joint and not same_subject:
        return Link.ALSO, ""
    if not finite and same_subject and joint == (",",) and earlier[-1].verb and earlier[-1].verb.finite:
        return Link.ALSO, "and"
    return (Link.THEN if same_subject or (finite and not earlier[-1].subordinator) else Link.ALSO), ""


def _only_describes(clause: Clause, happening: Happening, previous: Happening | None) -> bool:
    """Whether a later sentence such as "She wears a red coat." adds scenery and no step."""
    predicate = happening.predicate
    if not previous or not predicate or predicate.negated or predicate.ended or happening.absent or happening.always:
        return False
    if clause.window or not clause.first or clause.joint or predicate.verb not in _DESCRIBING:
        return False
    if previous.subject == happening.subject and previous.predicate and previous.predicate.verb == predicate.verb:
        return False  # "The light is red. The light is green."
    if happening.subject.kind in vocabulary.UNSEEN_NOUNS or _OUTCOMES & set(predicate.rest):
        return False
    return predicate.verb != "look" or all(map(lexicon.is_adjective, predicate.rest))


def _in_time_order(told: list[tuple[Clause, Happening]]) -> list[Happening]:
    """Put "X after Y" and "Before X, Y" in the order Y, X."""
    ordered: list[Happening] = []
    for index, (clause, happening) in enumerate(told):
        after = clause.subordinator == "after" and index > 0 and clause.joint[0] == clause.joint[-1] != "then"
        if after or (index == 1 and told[0][0].subordinator in ("before", "until")):
            later = ordered[-1]
            happening.link, happening.continues = later.link, ""
            later.link, later.continues = Link.UNTIL if told[0][0].subordinator == "until" else Link.THEN, ""
            ordered.insert(-1, happening)
        else:
            ordered.append(happening)
    return ordered
