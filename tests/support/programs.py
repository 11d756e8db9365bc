"""Outside programs for the tests marked `servers`. `.ci/install-servers` installs them all."""

import os
import shutil
from pathlib import Path

import pytest

INSTALLED = Path(__file__).resolve().parents[2] / ".venv-servers" / "bin"


def require_program(name) -> Path:
    """Return where a program is. Without it the test skips, or in CI fails."""
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)  # Debian keeps these off the PATH
    if found := shutil.which(name, path=os.pathsep.join(map(str, [INSTALLED, *postgresql, *os.get_exec_path()]))):
        return Path(found)
    reason = f"{name} is not installed; .ci/install-servers installs it"
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
