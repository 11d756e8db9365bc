"""What becomes of a language model's answer. The answers are scripted, with the faults that small models have."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuse_orchestrator.translators.english.lexicon import stems
from neuse_orchestrator.translators.english.prose import sorted_prose
from neuse_orchestrator.translators.llm import LlmTranslator
from neuse_orchestrator.translators.model_answer import NEUTRAL_WORDS, checked
from neuse_orchestrator.translators.requirements import requirements_of
from neuse_orchestrator.translators.structure import read_structure
from tests.orchestrator.translators.chat_server import answer

PIANO = "A crane hoists a piano while two movers watch. Suddenly the piano drops, pigeons scattering from the ledges."
HOISTING, DROPPING = "a crane is hoisting a piano", "a piano is dropping"


@pytest.fixture
def read(chat, parse):
    async def reading(prompt, *parts):
        chat.script = [answer(*parts)]
        return await LlmTranslator().translate(prompt, parse)

    return reading


@pytest.mark.parametrize(
    "extra",
    [
        "a dog is barking",
        "the movers are eating the piano",
        "pigeons are scattering",
        "the camera is dropping",
        DROPPING,
        "is",
    ],
)
async def test_invented_repeated_and_side_events_demand_nothing(extra, read):
    translation = await read(PIANO, [HOISTING, DROPPING, extra])
    assert (translation.spec, translation.doubtful) == (f'"{HOISTING}" THEN "{DROPPING}"', False)


async def test_a_step_that_the_model_left_out_is_read_by_the_grammar(read):
    assert (await read(PIANO, [HOISTING])).spec == f'"{HOISTING}" THEN "{DROPPING}"'
    assert (await read("Shot 1: A crane hoists a piano. Shot 2: It drops.", [], [DROPPING])).propositions[0] == HOISTING


async def test_the_order_is_the_prompts(read):
    translation = await read(PIANO, [DROPPING, HOISTING, "two movers are watching"])
    assert translation.spec == f'("{HOISTING}" THEN "{DROPPING}") AND EVENTUALLY "two movers are watching"'


@pytest.mark.parametrize(
    ("prompt", "parts", "doubt"),
    [
        ("A man sits, then he lets a dog that barks run", [["a man is sitting"]], "may not mean"),
        (PIANO, [["pigeons are hoisting a piano", DROPPING]], "may not mean"),
        (PIANO, [[HOISTING, "two movers are dropping"]], "may not mean"),
        ("A cat. Suddenly a dog appears.", [["a cat and a dog are appearing"]], "may not mean"),
        ("起重机吊起钢琴", [[HOISTING]], "not in English"),
    ],
)
async def test_a_lost_or_garbled_event_is_doubted(prompt, parts, doubt, read):
    translation = await read(prompt, *parts)
    assert translation.doubtful
    assert doubt in translation.warnings[0]


@pytest.mark.parametrize(
    ("prompt", "events", "spec"),
    [
        ("A boy tries to open a jar", ["a boy is opening a jar"], 'EVENTUALLY "a boy is trying to open a jar"'),
        (
            "A boy runs without spilling milk",
            ["a boy is running", "the boy is spilling milk"],
            'EVENTUALLY "a boy is running"',
        ),
        ("a pagoda, autumn", ["a pagoda is standing"], 'EVENTUALLY "a pagoda is visible"'),
        (
            "A cat naps. At 3 seconds a dog appears.",
            ["a cat is napping", "a dog is appearing"],
            '"a cat is napping" THEN "a dog is visible"',
        ),
    ],
)
async def test_nothing_is_demanded_that_the_prompt_does_not_ask(prompt, events, spec, read):
    assert spec in (await read(prompt, events)).spec


TRUCK, GIRL = "a truck is racing along a road", "a girl is sitting on a swing"


@pytest.mark.parametrize(
    ("prompt", "events", "spec"),
    [
        (
            "A truck races along a road. The sunlight shines on the truck. The road curves.",
            [TRUCK, "the sunlight is shining on the truck", "the road is curving"],
            f'EVENTUALLY "{TRUCK}"',
        ),
        (
            "A girl sits on a swing. She gazes at a lake.",
            [GIRL, "she is gazing at a lake"],
            f'EVENTUALLY "{GIRL}" AND EVENTUALLY "a girl is gazing at a lake"',
        ),
        ("A girl sits on a swing. She jumps into a lake.", [GIRL], f'"{GIRL}" THEN "a girl is jumping into a lake"'),
        (
            "A girl sits on a swing. She opens a box. She waves.",
            [GIRL, "she is waving"],
            f'"{GIRL}" THEN "the box is open" THEN "a girl is waving"',
        ),
        (
            "A girl sits on a swing, at the end she waves",
            [GIRL, "she is waving"],
            f'("{GIRL}" THEN "a girl is waving") AND EVENTUALLY[70%,end] "a girl is waving"',
        ),
        (
            "A map lies on a cloth, then a hand folds it",
            ["a map is on a cloth", "a hand is folding the map"],
            '"a map is on a cloth" THEN "a hand is folding a map"',
        ),
        (
            "Fog covers a road, then a truck races along the road",
            ["fog is covering a road", TRUCK],
            f'"fog is covering a road" THEN "{TRUCK}"',
        ),
    ],
)
async def test_only_the_steps_of_a_story_are_put_in_order(prompt, events, spec, read):
    assert (await read(prompt, events)).spec == spec


WORDS = [*PIANO.replace(".", "").split(), "is", "are", "and", "then", "she", "it", "not", "visible", "trying", "to"]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join) | st.text(max_size=12), max_size=4))
def test_no_answer_brings_in_a_word_of_its_own(lines):
    structure = sorted_prose(read_structure(PIANO))
    for one in requirements_of(checked([lines], structure), structure):
        assert stems(one.after.proposition) <= stems(" ".join([PIANO, *NEUTRAL_WORDS]))
