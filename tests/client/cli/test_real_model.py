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
def test_the_take_in_which_the_hummingbird_leaves_is_returned_whole(neuse):
    assert neuse("check", STAYS_TAKE, "--spec", LEAVES).returncode == 1
    assert neuse("check", LEAVES_TAKE, "--spec", LEAVES).returncode == 0
    result = neuse.json("fix", STAYS_TAKE, "--spec", LEAVES, "-g", "takes", "--take", LEAVES_TAKE, "-o", "fixed.mp4")
    assert [clip["source"] for clip in result["clips"]] == [LEAVES_TAKE.name]
    assert (neuse.folder / "fixed.mp4").read_bytes() == LEAVES_TAKE.read_bytes()
