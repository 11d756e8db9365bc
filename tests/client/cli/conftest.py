import json

import pytest

from tests.support.hosting import run_neuse
from tests.support.plugins.painting import paint


class Shell:
    """Runs `neuse` in a folder, on a local daemon of its own with the instant back ends."""

    def __init__(self, folder, home, **env):
        self.folder = folder
        self.env = {"NEUSE_HOME": str(home), **env}

    def __call__(self, *arguments, **env):
        return run_neuse(*arguments, env=self.env | env, cwd=self.folder)

    def json(self, *arguments, status=0):
        done = self(*arguments, "--json")
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    def paint(self, name, colours, seconds=4):
        (self.folder / name).write_bytes(paint(colours, seconds, (64, 36)))
        return name


@pytest.fixture(scope="package")
def _home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    yield home
    run_neuse("daemon", "stop", env={"NEUSE_HOME": str(home)})


@pytest.fixture
def neuse(tmp_path, _home):
    return Shell(tmp_path, _home, NEUSE_SCORER="colours")
