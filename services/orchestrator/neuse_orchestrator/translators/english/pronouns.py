"""What "it", "they" and "the door" refer to, where there is little doubt."""

from __future__ import annotations

from neuse_orchestrator.translators.english import lexicon, vocabulary
from neuse_orchestrator.translators.english.grammar import Predicate, Thing, leading_thing
from neuse_orchestrator.translators.english.lexicon import Words

_STRANGERS = {"he": "a man", "him": "a man", "she": "a woman", "her": "a woman", "i": "a person", "you": "a person"}
_UNDOES = {"close": "open", "shut": "open", "turn": "turn", "switch": "switch"}


class Mentions:
    """Takes the clauses of a story in order: first a clause's subject, then its objects."""

    def __init__(self) -> None:
        self.guessed: list[str] = []  # pronouns that could have meant something else
        self.subjects: list[Thing] = []  # the latest first
        self._first_to_act: list[Thing] = []  # who "she" is, if no noun is known to be a person
        self._objects: list[Thing] = []
        self._object_of: dict[str, Thing] = {}  # by verb
        self._direct: list[Thing] = []  # the latest clause's direct object, if it has one
        self._target: list[Thing] = []  # what that clause is aimed at or into

    def subject(self, phrase: Thing, predicate: Predicate) -> Thing:
        pronoun = str(phrase)
        if pronoun in lexicon.SUBJECT_PRONOUNS | {"him", "her"} and (pronoun != "it" or self.subjects):
            acted_on = self._direct + self._target if pronoun in ("it", "they") else self._objects
            fitting = _fitting(
                pronoun, self._direct if predicate.passive and self._direct else self.subjects + acted_on
            )
            acts_again = pronoun == "it" and self._direct and leading_thing(predicate.rest)
            fitting = fitting or [one for one in self.subjects[:1] if pronoun == "they" and one.animate]
            self.guessed += [pronoun] if len(fitting) != 1 and self.subjects and not acts_again else []
            stranger = Thing(lexicon.words_of(_STRANGERS.get(pronoun, "people")))
            phrase = (*fitting, *self._first_to_act, *self.subjects, stranger)[0]
        self.subjects.insert(0, self._first_mention(phrase))
        acts = predicate.verb and phrase.kind not in vocabulary.AMBIENT
        self._first_to_act = self._first_to_act or (self.subjects[:1] if acts else [])
        return self.subjects[0]

    def objects(self, predicate: Predicate) -> Words:
        """Return what follows the verb, with its pronouns spelled out."""
        words, verb = predicate.rest, predicate.verb
        spelled: Words = ()
        found: dict[str, Thing] = {}  # by the word before it, which is empty for the direct object
        while words:
            alone = words[0] == "her" and set(words[1:2]) <= lexicon.FUNCTION_WORDS
            thing = Thing(words[:1]) if alone else leading_thing(words)
            length = len(thing.words) if thing else 1
            nominal = thing and (lexicon.can_be_noun(thing.head) or thing.head in lexicon.PRONOUNS or alone)
            if thing and nominal and thing.kind not in vocabulary.UNIQUE:
                direct = spelled in ((), ("up",)) or (verb in _UNDOES and spelled in (("on",), ("off",)))
                thing = self._referent(thing, predicate, direct)
                found.setdefault("" if direct else spelled[-1], thing)
            spelled, words = spelled + (thing.words if thing else words[:1]), words[length:]
        if spelled[-1:] in (("in",), ("inside",)) and self._objects and verb in ("put", "place", "drop"):
            place = self._objects[0]  # what is put in after "the oven door" is in the oven
            spelled += Thing(place.words[: -1 if place.kind in vocabulary.OPENINGS else None]).definite.words
        if "into" in found and "" not in found and verb in ("turn", "transform", "morph", "change"):
            self.subjects = [found.pop("into")]  # it is what goes on to act
        self._direct = [found[""]] if "" in found and verb != "be" and predicate.rest[0] != "open" else []
        self._target = [found[word] for word in ("into", "at", "against") if word in found]
        self._objects = [*found.values(), *self._objects[:20]]
        opened = [thing for thing in found.values() if "open" in thing.words[:-1]]
        self._object_of["open" if "open" in spelled else verb] = (*opened, *self._direct, self.subjects[0])[0]
        return spelled

    def _referent(self, phrase: Thing, predicate: Predicate, direct: bool) -> Thing:
        pronoun, undone = str(phrase), self._object_of.get(_UNDOES.get(predicate.verb, "none"))
        is_a_lid = phrase.bare[0] in vocabulary.OPENINGS  # to close its lid is to close the box
        if direct and undone and undone != self.subjects[0] and (pronoun in ("it", "them") or is_a_lid):
            return undone
        if pronoun not in ("it", "them", "him", "her"):
            return self._first_mention(phrase) if direct else phrase
        things = [*self._direct, *self.subjects[1:2], *self._objects, *self.subjects]
        others = [thing for thing in things if thing != self.subjects[0] and thing.head not in predicate.rest]
        fitting = _fitting(pronoun, others)
        rivalled = set(fitting[1:]) & set(self._target) and predicate.verb not in vocabulary.HANDLING_VERBS
        self.guessed += [pronoun] if rivalled or not fitting else []
        return (*fitting, phrase)[0]

    def _first_mention(self, phrase: Thing) -> Thing:
        """Return "the refrigerator door" for "the door"."""
        for known in (*self.subjects[:20], *self._objects) if phrase.words[0] == "the" else ():
            if known.head == phrase.head and set(phrase.bare) <= set(known.bare) and "and" not in known.words:
                return known
        return phrase


def _fitting(pronoun: str, things: list[Thing]) -> list[Thing]:
    things = list(dict.fromkeys(things))
    if pronoun in ("they", "them", "we"):
        return [thing for thing in things if thing.plural or lexicon.is_plural(thing.head)]
    people = vocabulary.PEOPLE - (vocabulary.WOMEN if pronoun in ("he", "him") else vocabulary.MEN)
    singular = [thing for thing in things if not thing.plural]
    return [one for one in singular if (one.kind not in vocabulary.PEOPLE if pronoun == "it" else one.kind in people)]
