import json

import pytest
from click.testing import CliRunner
from PIL import Image

from neuse_scorer.calibration import command
from tests.support.plugins.painting import COLOURS, paint

NAMES = list(COLOURS)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUSE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NEUSE_SCORER", "colours")
    monkeypatch.setattr(command, "configure_logs", lambda: None)  # it would take over the test process's logging
    return tmp_path / "home"


@pytest.fixture
def calibrate(tmp_path):
    """Save the labels, unless they are a path, and run the command in this process."""

    def calibrate(labels, *arguments):
        if isinstance(labels, dict | list):
            (tmp_path / "labels.json").write_text(json.dumps(labels))
            labels = tmp_path / "labels.json"
        words = [str(labels), "--json", *map(str, arguments)]
        return json.loads(CliRunner().invoke(command.calibrate, words, catch_exceptions=False).stdout)

    return calibrate


@pytest.fixture
def coco(tmp_path):
    """Thirty flat images, each with one caption that names its colour."""
    labels = {"images": [], "annotations": []}
    for index in range(30):
        Image.new("RGB", (24, 16), COLOURS[NAMES[index % 3]]).save(tmp_path / f"{index}.png")
        labels["images"].append({"id": index, "file_name": f"{index}.png"})
        labels["annotations"].append({"image_id": index, "caption": f"A {NAMES[index % 3]} wall."})
    return labels


@pytest.fixture
def clips(tmp_path):
    """Three clips of 6 s, each one colour and then the next, labelled without fault."""
    labels = []
    for index, first in enumerate(NAMES):
        second = NAMES[(index + 1) % 3]
        (tmp_path / f"{first}.mp4").write_bytes(paint(f"{first} {second}", 6, (32, 32)))
        spans = {first: [[0, 3]], second: [[3, 6]]}
        propositions = [{"text": f"the picture is {name}", "true": spans.get(name, [])} for name in NAMES]
        labels.append({"file": f"{first}.mp4", "propositions": propositions})
    return labels
