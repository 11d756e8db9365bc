"""What becomes of a language model's answer. The answers are scripted, with the faults that small models have."""

import pytest

from neuse_orchestrator.translators.llm import LlmTranslator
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


async def test_the_order_is_the_prompts(read):
    translation = await read(PIANO, [DROPPING, HOISTING, "two movers are watching"])
    assert translation.spec == f'("{HOISTING}" THEN "{DROPPING}") AND EVENTUALLY "two movers are watching"'


@pytest.mark.parametrize(
    ("prompt", "parts", "doubt"),
    [
        (PIANO, [[HOISTING]], "the piano drops"),
        (PIANO, [["pigeons are hoisting a piano", DROPPING]], "may not mean"),
        ("Shot 1: A crane hoists a piano. Shot 2: A cat jumps.", [[HOISTING], []], "a cat jumps"),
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
