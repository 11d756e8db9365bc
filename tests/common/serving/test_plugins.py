"""The example plugin package, and plugins that do not load."""

import json
import subprocess
import sys

import pytest

from neuse import plugins
from neuse.errors import BadInput, NotConfigured
from tests.support.hosting import REPOSITORY, run_neuse, served


def test_the_example_package_installs_and_repairs_a_video(tmp_path, painted):
    install = ["install", "--quiet", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, REPOSITORY / "examples/plugin"], check=True)
    env = {"PYTHONPATH": str(tmp_path / "site"), "NEUSE_SCORER": "brightness", "NEUSE_GENERATORS": "fade"}
    spec = '"the picture is bright" THEN "the picture is dark"'
    with served(tmp_path / "home", env=env) as server:
        arguments = ["fix", painted("green"), "--spec", spec, "-g", "fade", "-o", tmp_path / "fixed.mp4", "--json"]
        result = run_neuse(*arguments, env={"NEUSE_SERVER": server.address})
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["generations"] == 1


@pytest.mark.parametrize(
    ("name", "error", "sentence"),
    [
        ("lacking", NotConfigured, r'needs absent_library; install it with: pip install "mine\[fast\]"'),
        ("misspelt", NotConfigured, "is installed, but does not load"),
        ("unknown", BadInput, "There is no scorer called 'unknown'; choose from .*lacking"),
    ],
)
def test_a_plugin_that_cannot_be_used(tmp_path, monkeypatch, name, error, sentence):
    record = tmp_path / "mine-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[neuse.scorers]\nlacking = absent_library:A [fast]\nmisspelt = json:A\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(error, match=sentence):
        plugins.load("scorers", name)


def test_only_a_plugin_that_lacks_a_package_gets_advice_to_install(tmp_path):
    record = tmp_path / "mine-1.dist-info"
    record.mkdir()
    needs = {"here": "click", "old": "click<1", "absent": "absent-library", "nested": "mine[absent,nested]"}
    lines = [f'Requires-Dist: {package}; extra == "{extra}"' for extra, package in needs.items()]
    (record / "METADATA").write_text("\n".join(["Name: mine", "Version: 1", *lines]))
    points = [f"{extra} = mine:A [{extra}]" for extra in needs]
    (record / "entry_points.txt").write_text("\n".join(["[neuse.generators]", *points]))
    listed = json.loads(run_neuse("plugins", "--json", env={"PYTHONPATH": str(tmp_path)}).stdout)
    advice = {plugin["name"]: plugin["install"] for plugin in listed["generators"]}
    assert advice["here"] is None and advice["takes"] is None
    assert [advice[name] for name in list(needs)[1:]] == [f'pip install "mine[{name}]"' for name in list(needs)[1:]]
