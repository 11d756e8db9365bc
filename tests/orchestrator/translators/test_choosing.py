import subprocess
import sys

import pytest

from neuse.errors import BadInput
from neuse.v1.orchestrator_pb2 import Goal, Translation
from neuse_orchestrator import translators
from neuse_orchestrator.translators import MAX_PROMPT_CHARACTERS, choose, translate
from tests.orchestrator.translators.repairs import repair


def test_the_default_follows_the_settings(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a key alone chooses nothing")
    monkeypatch.delenv("NEUSE_TRANSLATOR")
    assert choose("")[0] == "local"
    assert choose("")[1] is choose("local")[1]
    with monkeypatch.context() as alone:  # an orchestrator that is installed without torch
        alone.setitem(sys.modules, "torch", None)
        assert choose("")[0] == "rules"
    monkeypatch.setenv("NEUSE_LLM_MODEL", "small-model")
    assert (choose("")[0], choose("")[1].model) == ("llm", "small-model")
    monkeypatch.setenv("NEUSE_TRANSLATOR", "rules")
    assert choose("")[0] == "rules"


async def test_a_given_formula_skips_the_translator(parse):
    goal = Goal(prompt="gibberish zzz", spec='"a bird is visible" then not "a bird is visible"', translator="llm")
    translation = await translate(goal, parse)
    assert translation.spec == '"a bird is visible" THEN NOT "a bird is visible"'
    assert translation.propositions == ["a bird is visible"]
    assert translation.events == ["A bird is visible", "The bird leaves the frame"]


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        (Goal(prompt=" \n"), "is empty"),
        (Goal(prompt="a" * (MAX_PROMPT_CHARACTERS + 1)), "limit is 10,000"),
        (Goal(events=["A dog runs"], spec='"a"'), "not both"),
        (Goal(events=["A dog runs", " "]), "none that is empty"),
        (Goal(prompt="\n".join(f"Shot {number}: a dog runs" for number in range(1, 40))), "39 shots"),
        (Goal(prompt='{"a":' * 1500), "JSON"),
        (Goal(prompt="A dog runs", translator="oracle"), "no translator called 'oracle'"),
    ],
)
async def test_bad_goals(goal, message, parse):
    with pytest.raises(BadInput, match=message):
        await translate(goal, parse)


def test_importing_loads_no_plugin():
    code = f"import sys, {translators.__name__}; assert not {{'torch', 'openai', 'HanTa'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


class Plugin:
    """Follows the `Translator` protocol, and notes what it is given."""

    model = ""

    async def translate(self, prompt, parse):
        self.prompt = prompt
        return Translation(spec='EVENTUALLY "a dog is visible"', propositions=["a dog is visible"])

    async def continuation(self, prompt, plan):
        return "The dog sits." if plan.cut_seconds else prompt


@pytest.mark.parametrize(
    ("goal", "given"),
    [
        (Goal(prompt="A dog runs,\nthen sits"), "A dog runs,\nthen sits"),
        (Goal(prompt='{"action": "a dog runs", "camera": "drone"}'), "A dog runs."),
        (Goal(prompt="[00:00-00:02] a dog runs [00:02-00:04] it sits --ar 1:1"), "0-2s: A dog runs.\n2-4s: It sits."),
        (Goal(prompt="Ein Hund", events=["a dog runs", "it sits"]), "A dog runs. Then: It sits."),
    ],
)
async def test_a_plugin_is_given_the_story(goal, given, parse, monkeypatch):
    plugin = Plugin()
    monkeypatch.setattr(translators, "choose", lambda name: (name, plugin))
    await translate(goal, parse)
    assert plugin.prompt == given


async def test_a_plugins_answers_get_the_rest_of_the_prompt_back(parse, monkeypatch):
    monkeypatch.setattr(translators, "choose", lambda name: (name, Plugin()))
    goal = Goal(prompt="A dog runs, then sits.\nAudio: birdsong\nNegative prompt: cats")
    translation = await translate(goal, parse)
    assert (translation.negative_prompt, translation.ignored) == ("cats", ["birdsong"])
    assert (
        await translators.continuation(goal, repair("a dog is visible"))
        == "The dog sits. Audio: birdsong. Avoid: cats."
    )
    assert await translators.continuation(goal, repair("a dog is visible", cut=0)) == goal.prompt
