"""Clauses to happenings: who does what, with pronouns resolved, in the order in which it should be seen."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, auto

from neuse_orchestrator.translators.rules import lexicon, vocabulary
from neuse_orchestrator.translators.rules.cast import Cast
from neuse_orchestrator.translators.rules.clauses import Clause, is_style, split
from neuse_orchestrator.translators.rules.grammar import Predicate, Thing, leading_thing, read_predicate
from neuse_orchestrator.translators.rules.lexicon import Words, joined
from neuse_orchestrator.translators.rules.timing import Window

_DESCRIBING = lexicon.word_set("be have wear seem look")


class Link(Enum):
    """How a happening stands to the one before it."""

    THEN = auto()
    UNTIL = auto()
    WHILE = auto()  # in the same frame
    ALSO = auto()  # in either order
    AND = auto()  # the same subject: in order if either one is a change, or else in either order


@dataclass
class Happening:
    link: Link
    subject: Thing
    predicate: Predicate | None  # None for a bare noun phrase
    told: str  # the prompt's words, with the subject carried over
    alone: str  # the same with no pronouns, to be understood with nothing before it
    trailer: Words = ()  # what stands between the subject and the verb: "in a red hat"
    container: Thing | None = None  # what "puts it in" would mean
    window: Window | None = None
    always: bool = False
    absent: list[Thing] = field(default_factory=list)
    continues: str = ""  # the words that join it to the event before, if it is no event of its own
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
        for index, clause in enumerate(kept):
            previous = told[-1][1] if told else story.happenings[-1] if story.happenings else None
            if happening := _happening(clause, previous, kept[index + 1 :], cast):
                happening.link, happening.continues = _link(clause, kept[:index], kept[index + 1 :])
                happening.sequenced = bool({"then", "until"} & set(clause.joint))
                if previous and _only_describes(clause, happening):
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
    for clause in clauses:
        if clause.framing and len(Thing(tuple(clause.framing.split())).bare) > 1:
            story.scene.append(clause.framing)
        clause.absent = [words for words in clause.absent if not is_style(words)]
        filming = _is_camera(clause) or (filming and clause.verb is not None and clause.verb.index == 0)
        if not filming and (clause.verb or clause.absent or _is_a_step(clause, bool(kept), story, has_action)):
            if waiting:
                clause.window, clause.always = clause.window or waiting.window, clause.always or waiting.always
                clause.joint = (*(word for word in waiting.joint if word in ("then", "meanwhile")), *clause.joint)
                clause.first = waiting.first
            kept.append(clause)
            waiting = None
            continue
        text, thing = joined(clause.words), leading_thing(clause.words)
        story.scene += [text] if text else []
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


def _is_a_step(clause: Clause, follows: bool, story: Story, has_action: bool) -> bool:
    """Whether words with no verb are something to be seen, as in "a red ball, then a blue cube"."""
    thing = leading_thing(clause.words)
    started = follows or bool(story.happenings)
    if not thing:
        return started and "then" in clause.joint and clause.words[:1] in (("to",), ("into",))
    if is_style(clause.words) or (thing.kind in vocabulary.VIEWS and not {"from", "to"} <= set(clause.words)):
        return False
    if "then" in clause.joint or clause.subordinator or clause.window or clause.always:
        return True
    if has_action:
        return not started and thing.words[0] in lexicon.DETERMINERS and thing.kind not in vocabulary.PLACES
    return not started or thing.words[0] in lexicon.DETERMINERS


def _happening(clause: Clause, previous: Happening | None, later: list[Clause], cast: Cast) -> Happening | None:
    words, verb = clause.words, clause.verb
    absent = [Thing(phrase) for phrase in clause.absent]
    common = {"window": clause.window, "always": clause.always, "absent": absent, "container": cast.container}
    if not verb and words and previous and previous.predicate and _is_complement(words, previous.predicate):
        carried = previous.predicate.verb if previous.predicate.verb in ("be", "turn", "become") else "turn"
        plural = previous.subject.plural
        spoken = ("are" if plural else "is") if carried == "be" else carried + ("" if plural else "s")
        text = f"{previous.subject.definite} {spoken} {joined(words)}"
        return Happening(Link.THEN, previous.subject, Predicate(carried, words), text, text, **common)  # type: ignore[arg-type]
    named = words[: verb.index] if verb else words
    phrase = leading_thing(tuple(word for word in named if not lexicon.is_adverb(word))) if named else None
    if named == ("which",):
        phrase = cast.last_object or (previous.subject if previous else None)
    fronted = clause.first and clause.subordinator
    if not phrase or (phrase.head in lexicon.SUBJECT_PRONOUNS and not previous):
        ahead = (leading_thing(other.words[: other.verb.index]) for other in later if other.verb)
        phrase = (next(filter(None, ahead), None) if fronted else None) or phrase
        named = phrase.words if phrase and fronted else named
    if not phrase and not verb:
        told = " and ".join(f"no {joined(thing.bare)}" for thing in absent)
        return Happening(Link.ALSO, absent[0], None, "", told, **common) if absent else None  # type: ignore[arg-type]
    if not phrase:
        phrase, named = (previous.subject if previous else Thing(("someone",))), ()
    predicate = None
    if verb:
        after_passive = not named and previous is not None and previous.predicate and previous.predicate.passive
        predicate = read_predicate(words[verb.index :], bool(after_passive) or not phrase.animate)
    subject = cast.subject(phrase, predicate)
    action = words[verb.index :] if verb else ()
    if verb and predicate and not named and not verb.finite:
        action = _finite(action, subject)
    elif predicate and predicate.passive and not named and action[0] not in lexicon.AUXILIARIES:
        action = ("are" if subject.plural else "is", *action)
    stands_in = not named or named == ("which",) or phrase.head in lexicon.SUBJECT_PRONOUNS
    told = joined((*(subject.definite.words if stands_in else named), *action))
    trailer = () if stands_in else named[named.index(phrase.words[-1]) + 1 :]
    known = subject.definite.words if stands_in or subject != phrase else phrase.words
    alone = joined((*known, *trailer, *cast.resolved(action, subject, definite=True)))
    if predicate:
        resolved = cast.resolved(predicate.rest, subject, definite=False)
        cast.meet_objects(predicate.rest)
        predicate = replace(predicate, rest=resolved)
    remark = verb is not None and not verb.finite and not named and clause.joint == (",",)
    return Happening(Link.THEN, subject, predicate, told, alone, trailer, remark=remark, **common)  # type: ignore[arg-type]


def _is_complement(words: Words, previous: Predicate) -> bool:
    """Whether the words finish the previous verb again, as in "is red, then green"."""
    if words[0] in ("to", "into"):
        return True
    return previous.verb != "have" and all(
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
    if subordinator == "while" or "meanwhile" in joint:
        return Link.WHILE, ""
    if subordinator or "then" in joint:
        return (Link.UNTIL if subordinator == "until" else Link.THEN), ""
    same_subject = clause.verb is not None and clause.verb.index == 0
    if "," not in joint:
        in_a_series = any({",", "then"} & set(other.joint) for other in earlier[1:] + later)
        return (Link.AND if same_subject else Link.ALSO), joined(joint) if in_a_series else ""
    if not finite and joint == (",",) and earlier[-1].verb and earlier[-1].verb.finite:
        return Link.ALSO, "and"
    return (Link.THEN if same_subject or (finite and not earlier[-1].subordinator) else Link.ALSO), ""


def _only_describes(clause: Clause, happening: Happening) -> bool:
    """Whether a later sentence such as "She wears a red coat." adds scenery and no step."""
    predicate = happening.predicate
    if not predicate or predicate.negated or predicate.ended or happening.absent or happening.always:
        return False
    if clause.window or not clause.first or clause.joint or predicate.verb not in _DESCRIBING:
        return False
    if happening.subject.kind in vocabulary.UNSEEN_NOUNS or {"visible", "gone", "open"} & set(predicate.rest):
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
