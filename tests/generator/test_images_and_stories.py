"""Images and shot lists from the command line to a provider, through a real server."""

import json

import pytest
from PIL import Image

from neuse_common.video import frames, probe
from tests.generator.ordering import colour_of
from tests.support.hosting import run_neuse, served
from tests.support.plugins.painting import COLOURS
from tests.support.providers.fal import FalProvider

SHOT_LIST = "SHOT 1 (4s): The picture is red.\nSHOT 2 (6s): The picture is green.\nSHOT 3 (2s): The picture is blue."


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with (
        FalProvider() as fal,
        served(tmp_path_factory.mktemp("home"), env=fal.env | {"NEUSE_SCORER": "colours"}) as server,
    ):
        yield fal, server.address


@pytest.fixture
def fal(world):
    world[0].reset()
    return world[0]


@pytest.fixture
def neuse(world):
    return lambda *arguments: run_neuse(*arguments, env={"NEUSE_SERVER": world[1]})


def colours(path):
    names = [colour_of(frame.rgb()) for frame in frames(path)]
    return [name for index, name in enumerate(names) if not index or names[index - 1] != name]


def test_a_video_starts_on_the_users_image(neuse, fal, tmp_path):
    for colour in ("green", "blue"):
        Image.new("RGB", (90, 160), COLOURS[colour]).save(tmp_path / f"{colour}.jpg")
    images = ["--image", tmp_path / "green.jpg", "--reference", tmp_path / "blue.jpg", "-o", tmp_path / "out.mp4"]
    refused = neuse("generate", "The picture is red", "-g", "fal", "--model", "wan-3.0", *images)
    assert refused.returncode == 2 and "not both" in refused.stderr and not fal.creates

    made = neuse("generate", "The picture is red", "-g", "fal", "--model", "kling-4", *images)
    assert made.returncode == 0, made.stderr
    (task,) = fal.tasks
    assert task.size == (720, 1280) and colour_of(task.fields["references"][0]) == "blue"
    assert colours(tmp_path / "out.mp4") == ["green", "red"]


def test_a_shot_list_is_priced_made_and_joined_and_a_broken_shot_is_bought_again_alone(neuse, fal, tmp_path):
    command = ["generate", SHOT_LIST, "-g", "fal", "--seconds", "4", "--json"]
    preview = json.loads(neuse(*command, "--dry-run").stdout)
    assert [part["price"]["dollars"] for part in preview["parts"]] == [0.4] * 4
    refused = neuse(*command, "--budget", "1.5usd", "-o", tmp_path / "out.mp4")
    assert "needs 4 clips" in refused.stdout + refused.stderr and not fal.creates

    fal.endings = ["broken"]
    made = neuse(*command, "--budget", "2usd", "-o", tmp_path / "out.mp4")
    assert made.returncode == 0, made.stdout + made.stderr
    assert [done["part"] for done in json.loads(made.stdout)["rounds"]] == [1, 2, 3, 4, 1]
    assert [bool(task.first_frame) for task in fal.tasks] == [False, False, True, False, False]
    assert colours(tmp_path / "out.mp4") == ["red", "green", "blue"]
    assert probe(tmp_path / "out.mp4").duration == pytest.approx(12, abs=0.2)
