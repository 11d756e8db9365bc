"""The commands as a user runs them, with a real server between them and the generators."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image

from neuse_client.client import Client
from neuse_client.options import RepairOptions
from neuse_common.video import frames, probe
from tests.generator.ordering import colour_of
from tests.support.hosting import NEUSE, run_neuse, served
from tests.support.plugins.painting import COLOURS, paint
from tests.support.providers.base import KEY, wait_for
from tests.support.providers.fal import FalProvider
from tests.support.providers.google import GeminiProvider, VeoProvider
from tests.support.providers.openai_images import OpenAIImagesProvider
from tests.support.providers.runway import RunwayProvider
from tests.support.providers.videos_api import VllmProvider

SPEC = '"the picture is red" THEN "the picture is blue"'
HOSTED = {
    "runway": RunwayProvider,
    "pika": FalProvider,
    "veo": VeoProvider,
    "gemini": GeminiProvider,
    "videos-api": VllmProvider,
    "openai-images": OpenAIImagesProvider,
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """One server that offers the hosted plugins, and its providers. No key may be left in its home or its log."""
    home = tmp_path_factory.mktemp("home")
    with ExitStack() as stack:
        providers = {name: stack.enter_context(kind()) for name, kind in HOSTED.items()}
        env = {name: value for provider in providers.values() for name, value in provider.env.items()}
        env |= {"NEUSE_SCORER": "colours", "NEUSE_GENERATORS": ",".join(HOSTED)}
        yield stack.enter_context(served(home, env=env)).address, providers
    assert not [path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.fixture
def server(world):
    return world[0]


@pytest.fixture
def providers(world):
    for provider in world[1].values():
        provider.reset()
    return world[1]


@pytest.fixture
def red(tmp_path):
    (tmp_path / "red.mp4").write_bytes(paint("red", 2, (64, 48)))
    return tmp_path / "red.mp4"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.mp4"


@pytest.fixture
def fix(server, red, out):
    return ["fix", red, "--spec", SPEC, "-g", "runway", "-o", out, "--server", server, "--json"]


@pytest.mark.parametrize("name", [name for name in HOSTED if name != "openai-images"])
def test_each_hosted_generator_repairs_a_video(server, providers, red, out, name):
    with Client(server) as client:
        result = client.fix(red, spec=SPEC, output=out, repair=RepairOptions(generator=name))
    pictures = [frame.rgb() for frame in frames(out)]
    assert result.satisfied and [colour_of(pictures[0]), colour_of(pictures[-1])] == ["red", "blue"]
    assert pictures[-1].shape == (48, 64, 3) and pictures[-1][..., 2].min() > 150  # no bars
    assert colour_of(providers[name].tasks[0].first_frame) == "red" and len(providers[name].creates) == 1


@pytest.mark.parametrize("keyframe_editor", [None, "openai-images"])
def test_footage_of_another_shape_lines_up_with_the_kept_video(server, providers, tmp_path, out, keyframe_editor):
    scene = Image.new("RGB", (96, 96), COLOURS["red"])
    scene.paste((255, 255, 255), (8, 8, 32, 32))
    (tmp_path / "square.mp4").write_bytes(paint("", 1, scene.size, scene))
    providers["veo"].paints = providers["openai-images"].paints = False
    repair = RepairOptions(generator="veo", keyframe_editor=keyframe_editor, cut_seconds=1, max_repairs=1)
    with Client(server) as client:
        spec = 'EVENTUALLY[3s,end] "the picture is red"'
        assert client.fix(tmp_path / "square.mp4", spec=spec, output=out, repair=repair).satisfied
    first, *_, last = (frame.rgb().astype(int) for frame in frames(out))
    assert probe(out).duration > 3 and np.abs(last - first).mean() < 4
    assert len(providers["openai-images"].tasks) == bool(keyframe_editor)


def test_the_budget_is_a_hard_cap(providers, fix):
    providers["runway"].endings = ["unsafe"] * 9  # billed, and useless
    assert run_neuse(*fix, "--seconds", 2, "--budget", "0.23usd").returncode in (1, 2)
    assert not providers["runway"].creates
    result = json.loads(run_neuse(*fix, "--seconds", 2, "--budget", "0.47usd").stdout)
    assert len(providers["runway"].creates) == 1 and result["spent"] == {"seconds": 2, "dollars": 0.24}


def test_an_unknown_outcome_exits_3_says_how_to_go_on_and_keeps_the_video(providers, fix, red, out):
    providers["runway"].create_faults = [503]
    ran = run_neuse(*fix)
    assert ran.returncode == 3 and "outcome unknown" in ran.stderr.lower() and "jobs resume" in ran.stderr
    assert KEY not in ran.stderr + ran.stdout and len(providers["runway"].creates) == 1
    assert out.read_bytes() == red.read_bytes()


def interrupt(arguments, provider):
    provider.finishing.clear()
    with subprocess.Popen([*NEUSE, *map(str, arguments)], env=os.environ, stderr=subprocess.DEVNULL) as command:
        wait_for(lambda: provider.tasks and provider.tasks[0].polls)
        command.send_signal(signal.SIGINT)
        assert command.wait(60) == 130
    wait_for(lambda: provider.cancels == provider.tasks)


def test_ctrl_c_cancels_the_providers_task(providers, fix):
    interrupt(fix, providers["runway"])


def test_ctrl_c_cancels_a_try(server, providers, out):
    interrupt(["try", "pika", "-y", "-o", out, "--server", server], providers["pika"])


def test_try_buys_the_shortest_clip_only_after_a_yes(server, providers, out):
    command = [*NEUSE, "try", "runway", "-o", str(out), "--server", server]
    piped = subprocess.run(command, input="y\n", capture_output=True, text=True)
    assert piped.returncode == 2 and "at most $0.24" in piped.stderr and not providers["runway"].creates

    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    typed = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert "for $0.24" in typed.stdout and probe(out).duration == 2


def test_try_picks_up_a_failed_download(server, providers, out):
    providers["runway"].file_faults = [500] * 100
    command = ["try", "runway", "-y", "-o", out, "--server", server]
    failed = run_neuse(*command)
    assert failed.returncode == 3 and not out.exists()
    providers["runway"].file_faults = []
    assert run_neuse(*command, "--task", failed.stderr.partition("--task ")[2].split()[0]).returncode == 0
    assert len(providers["runway"].creates) == 1


def test_try_shows_a_keyframe_edit_as_a_still(server, providers, out):
    ran = run_neuse("try", "openai-images", "-y", "-o", out, "--server", server, "--json")
    assert json.loads(ran.stdout)["dollars"] == 0.15 and colour_of(next(frames(out)).rgb()) == "blue"
