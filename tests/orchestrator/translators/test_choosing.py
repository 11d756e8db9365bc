import subprocess
import sys

import pytest

from neuse.errors import BadInput
from neuse.v1.orchestrator_pb2 import Goal
from neuse_orchestrator import translators
from neuse_orchestrator.translators import MAX_PROMPT_CHARACTERS, choose, translate


@pytest.fixture(autouse=True)
def _fresh_translators():
    yield
    translators._made.cache_clear()


def test_the_default_follows_the_settings(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a key alone chooses nothing")
    assert choose("")[0] == "rules"
    assert choose("")[1] is choose("rules")[1]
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
        (Goal(prompt="A dog runs", translator="oracle"), "no translator called 'oracle'"),
    ],
)
async def test_bad_goals(goal, message, parse):
    with pytest.raises(BadInput, match=message):
        await translate(goal, parse)


def test_importing_loads_no_plugin():
    code = f"import sys, {translators.__name__}; assert not {{'openai', 'HanTa', 'lemminflect'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
