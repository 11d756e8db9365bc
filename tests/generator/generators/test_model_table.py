"""The table of hosted models, and the user's file over it."""

import tomllib

import pytest

from neuse.errors import NotConfigured
from neuse.v1.generator_pb2 import Order
from neuse_generator.generators.model_table import BUILT_IN, load_entries
from neuse_generator.generators.request_templates import fill
from tests.support.providers.fal import FalProvider, Family

NEW_MODEL = """
[fal."mine-1"]
seconds = "2-4"
dollars = { 720p = 0.3 }
input = { prompt = "$prompt", duration = "${seconds}", resolution = "$resolution", style = "noir" }
text = { endpoint = "studio/mine/text-to-video" }
"""


@pytest.fixture
def own_file(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUSE_MODELS_FILE", str(path := tmp_path / "models.toml"))
    path.touch()
    return path


def test_every_built_in_entry_has_its_source_and_date():
    for generator in tomllib.loads(BUILT_IN.read_text()):
        assert all(entry.source and entry.read for entry in load_entries(generator).values())


async def test_a_user_adds_corrects_and_retires_models_while_the_service_runs(provide, open_ordering, own_file):
    provider, ordering = provide(FalProvider), await open_ordering()
    schema = {"!prompt": str, "duration": {"2", "3", "4"}, "resolution": {"720p"}, "!style": {"noir"}}
    provider.families["studio/mine"] = Family(schema, {"text-to-video": {}})
    kling = Order(generator="fal", model="kling-4", prompt="red", seconds=10)
    assert (await ordering.quote(kling)).dollars == 1.57

    changes = '[fal."kling-4"]\ndollars.720p = 0.2\n[fal."wan-3.0"]\nretired = 2020-01-01\nsuccessor = "mine-1"\n'
    own_file.write_text(NEW_MODEL + changes, encoding="utf-8-sig")
    assert (await ordering.quote(kling)).dollars == 2
    assert (await ordering.describe("fal")).model == "kling-4"
    with pytest.raises(NotConfigured, match=r"wan-3\.0 has been retired; its successor is mine-1"):
        await ordering.describe("fal", "wan-3.0")
    assert not (await ordering.describe("fal", "mine-1")).image_to_video
    result = await ordering.buy(Order(generator="fal", model="mine-1", prompt="red", seconds=3))
    assert await ordering.colours(result.footage) == ["red"] and result.billed.dollars == 0.9


def test_a_model_stays_until_the_day_of_its_retirement(own_file):
    own_file.write_text('[fal."kling-4"]\nretired = 2999-01-01')
    assert not load_entries("fal")["kling-4"].gone


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fal", "Cannot read NEUSE_MODELS_FILE"),
        ('["kling-4"]\nseconds = [5]', "tables begin with"),
        ('[fal."kling-4"]\nprice = 1', 'fal."kling-4".price'),
        ('[fal."kling-4"]\ndollars.720p = -1', "greater than or equal to 0"),
        ('[fal."kling-4"]\ndollars.hd = 1', "dollars.hd"),
        ('[fal."kling-4"]\nseconds = "long"', "seconds"),
        ("[fal.new]\nseconds = [5]", "needs seconds and dollars"),
        (NEW_MODEL.replace("$resolution", "$quality"), r"no placeholder \$quality"),
        (NEW_MODEL.replace("${seconds}", "4"), r"lacks \$seconds"),
        (NEW_MODEL.replace("studio/", "https://elsewhere/"), "text.endpoint"),
    ],
)
def test_a_mistake_in_the_users_file_is_named(own_file, text, message):
    own_file.write_text(text)
    with pytest.raises(NotConfigured, match=message):
        load_entries("fal")


def test_a_users_words_are_never_read_as_placeholders():
    values = {"prompt": "$seconds ${seed}", "seconds": 5, "seed": None, "sound": False}
    template = {"a": "$prompt", "b": "${prompt}!", "c": ["$seed", "${seconds}s"], "d": "$seed", "e": "$sound"}
    assert fill(template, values) == {"a": "$seconds ${seed}", "b": "$seconds ${seed}!", "c": ["5s"], "e": False}
