"""neuse as its users get it: built from the images' context, and installed into clean environments."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from examples.demo_footage import PROMPT, write_takes
from tests.deploy.pods import SERVICES, images, render, running_pods
from tests.support.hosting import REPOSITORY

pytestmark = [pytest.mark.installs, pytest.mark.timeout(1800)]


class Environment:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv" / "bin"
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)

    def install(self, requirement):
        constraint = REPOSITORY / "constraints.txt"
        result = self.run("pip", "install", "--quiet", "--no-compile", "--constraint", constraint, requirement)
        assert result.returncode == 0, result.stderr
        return self

    def run(self, program, *arguments, **settings):
        env = {**os.environ, "PYTHONPATH": "", "NEUSE_HOME": str(self.folder / "home"), **settings}
        return subprocess.run(
            [self.bin / program, *arguments], env=env, cwd=self.folder, capture_output=True, text=True
        )

    @property
    def packages(self):
        return {package["name"].lower() for package in json.loads(self.run("pip", "list", "--format=json").stdout)}


@pytest.fixture
def environment(tmp_path):
    """Makes clean environments, and removes them afterwards: each can hold a gigabyte."""
    made = []

    def make(name):
        made.append(Environment(tmp_path / name))
        return made[-1]

    yield make
    for clean in made:
        if (clean.bin / "neuse").exists():
            clean.run("neuse", "daemon", "stop")
        shutil.rmtree(clean.folder)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """What .dockerignore lets through, as a git repository."""
    folder = tmp_path_factory.mktemp("source")
    for name in re.findall(r"^!(.+)$", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE):
        if (REPOSITORY / name).is_dir():
            shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(REPOSITORY / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, source], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    return write_takes(tmp_path_factory.mktemp("takes"))


def assert_repairs(clean, takes, **settings):
    flawed, other = takes
    fix = ["fix", flawed, PROMPT, "--take", other, "-o", "fixed.mp4", "--report", "report.html", "--json"]
    result = clean.run("neuse", *fix, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads(result.stdout)["generations"] == 1
    assert (clean.folder / "fixed.mp4").stat().st_size
    assert "<video" in (clean.folder / "report.html").read_text()


def test_the_base_install_is_light_and_says_what_to_add(environment, wheel, takes):
    clean = environment("base").install(wheel)
    assert not {"torch", "numpy", "av", "stormpy"} & clean.packages
    assert "fix" in clean.run("neuse", "--help").stdout

    result = clean.run("neuse", "check", takes[0], PROMPT)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].endswith('pip install "neuse[all]"')

    result = clean.run("neuse", "serve", "checker")
    assert result.returncode == 2
    [sentence] = result.stderr.splitlines()
    assert sentence.endswith('pip install "neuse[checker]"')


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_full_install_runs_the_main_job(environment, origin, wheel, source, takes):
    requirement = f"{wheel}[all]" if origin == "wheel" else f"neuse[all] @ git+file://localhost{source}"
    assert_repairs(environment(origin).install(requirement), takes)


def test_the_images_extras_run_the_main_job_for_a_base_client(environment, source, wheel, takes, tmp_path):
    made = {name: environment(name).install(f"{source}{images()[name].extras}") for name in SERVICES}
    assert [name for name in SERVICES if "torch" in made[name].packages] == ["scorer"]
    assert [name for name in SERVICES if "stormpy" in made[name].packages] == ["checker"]

    # How this machine reaches the model hub.
    network = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "REQUESTS_CA_", "HTTPS_PROXY", "NO_PROXY")
    hub = {name: value for name, value in os.environ.items() if name.upper().startswith(network)}
    models = Path(os.environ.get("HF_HOME", "~/.cache/huggingface")).expanduser()
    secrets = {"neuse": {"NEUSE_TOKEN": "token-of-the-test"}, "neuse-scorer": hub}
    with running_pods(
        render("kubernetes"), secrets, tmp_path / "pods", lambda name: made[name].bin, {"/models": models}
    ) as pods:
        client = environment("client").install(wheel)
        assert_repairs(client, takes, NEUSE_SERVER=pods["orchestrator"].address("grpc"), **secrets["neuse"])
    for pod in pods.values():
        assert all(json.loads(line) for line in pod.log.read_text().splitlines())


def test_the_gpu_generators_extras_load_every_generator(environment, source):
    """With the torch of constraints.txt, whichever build pip finds."""
    clean = environment("generator-gpu").install(f"{source}{images()['generator-gpu'].extras}")
    program = (
        "from diffusers import WanPipeline; from neuse import plugins\n"
        "for name in plugins.installed('generators'): plugins.load('generators', name)"
    )
    result = clean.run("python", "-c", program)
    assert result.returncode == 0, result.stderr
