"""What every translator promises. The llm one talks to a scripted server, so this tests neuse's side of it only."""

import pytest

from neuse import plugins
from neuse.errors import BadInput
from neuse.v1.checker_pb2 import Repair
from tests.orchestrator.translators.chat_server import answer
from tests.orchestrator.translators.repairs import repair

PROMPT = "A heron stands in a pond, then flies away."
HERON = "a heron is visible"
SPEC = f'"a heron is standing in a pond" THEN NOT "{HERON}"'


@pytest.fixture(params=["rules", "local", "llm"])
def translator(request, chat):
    chat.script = [answer(["a heron is standing in a pond", "the heron is flying away"])]
    return plugins.load("translators", request.param)()


async def test_gives_a_formula_as_the_checker_spells_it(translator, parse):
    translation = await translator.translate(PROMPT, parse)
    parsed = await parse(translation.spec)
    assert (translation.spec, translation.propositions) == (parsed.spec, parsed.propositions)
    assert translation.events == ["A heron stands in a pond", "The heron flies away"]
    assert isinstance(translator.model, str)


async def test_lists_what_cannot_be_seen(translator, chat, parse):
    chat.script = [answer(["a cat is sleeping", "thunder is rumbling"])]
    translation = await translator.translate("A cat sleeps while thunder rumbles", parse)
    assert translation.ignored == ["thunder rumbles"]
    assert translation.propositions == ["a cat is sleeping"]


async def test_refuses_a_prompt_with_nothing_to_see(translator, chat, parse):
    chat.script = [answer([])]
    with pytest.raises(BadInput, match=r"(?i)nothing in the prompt.*\.$"):
        await translator.translate("The smell of fresh bread", parse)


async def test_continues_with_the_remaining_steps(translator):
    text = await translator.continuation(PROMPT, repair(f"NOT {HERON}"))
    assert "heron flies away" in text
    assert "stands" not in text


async def test_a_restart_is_the_users_own_prompt(translator, parse):
    assert await translator.continuation(PROMPT, Repair(steps=(await parse(SPEC)).steps)) == PROMPT


async def test_a_restart_for_the_first_step_alone_is_not(translator):
    text = await translator.continuation(PROMPT, repair("a heron is standing in a pond", cut=0))
    assert text == "A heron stands in a pond."


async def test_works_from_a_bare_formula(translator):
    assert await translator.continuation("", repair("the picture is red", cut=0)) == "The picture is red."


async def test_the_keyframe_instruction_is_for_the_first_step_only(translator):
    text = await translator.keyframe_instruction("", repair("a fox is visible", "an owl is visible"))
    assert "fox" in text
    assert "owl" not in text
