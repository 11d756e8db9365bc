"""The main job with nothing replaced: the default model, STORM, gRPC and the render."""

import pytest

from examples.demo_footage import PROMPT, write_takes
from tests.client.cli.conftest import Shell
from tests.support.shared import SHARED, needs_shared

pytestmark = pytest.mark.model

LEAVES = '"a hummingbird is visible" THEN NOT "a hummingbird is visible"'
STAYS_TAKE, LEAVES_TAKE = (SHARED / "clips" / f"hummingbird_veo3_{take}.mp4" for take in "ab")


@pytest.fixture(scope="module")
def neuse(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("home"))
    yield shell
    shell("daemon", "stop")


def test_the_demos_take_is_repaired_from_its_plain_prompt(neuse):
    flawed, other = write_takes(neuse.folder)
    result = neuse.json("fix", flawed, PROMPT, "--take", other, "-o", "demo.mp4")
    assert result["before"] < 0.5
    assert [clip["source"] for clip in result["clips"]] == [flawed.name, other.name]


@needs_shared
def test_the_hummingbird_is_made_to_leave(neuse):
    assert neuse("check", STAYS_TAKE, "--spec", LEAVES).returncode == 1
    assert neuse("check", LEAVES_TAKE, "--spec", LEAVES).returncode == 0
    result = neuse.json("fix", STAYS_TAKE, "--spec", LEAVES, "-g", "takes", "--take", LEAVES_TAKE, "-o", "fixed.mp4")
    first, second = result["clips"]
    assert (first["source"], first["start"], second["source"]) == (STAYS_TAKE.name, 0, LEAVES_TAKE.name)
    assert second["start"] < 5.5 and second["end"] > 7  # the bird leaves that take between 5.1 s and 6.4 s
