import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Doubles register as any plugin does, through a .dist-info folder on the path.
DOUBLES = Path(__file__).parent / "support" / "plugins"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _own_environment():
    """Tests never see the developer's home, settings or keys."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        for name in list(os.environ):
            if name.startswith(("NEUSE_", "OPENAI_", "RUNWAYML_", "FAL_", "GOOGLE_", "GEMINI_")):
                patch.delenv(name)
        patch.setenv("NEUSE_HOME", home)
        patch.setenv("NEUSE_IDLE_SECONDS", "120")
        patch.setenv("PYTHONPATH", str(DOUBLES))
        patch.syspath_prepend(DOUBLES)
        yield
