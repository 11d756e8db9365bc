import os
import signal
import tempfile

import pytest
from hypothesis import settings

from tests.support.cluster import DOUBLES, MAY_SPEND

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored. Child processes would inherit that, and outlive the tests of it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def _own_environment():
    """Tests never see the developer's home, settings or keys."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        for name in list(os.environ):
            if name.startswith(("NEUSE_", "OPENAI_", "RUNWAYML_", "FAL_", "GOOGLE_", "GEMINI_")):
                patch.delenv(name)
        for name, value in MAY_SPEND.items():
            patch.setenv(name, value)
        patch.setenv("NEUSE_HOME", home)
        patch.setenv("NEUSE_TRANSLATOR", "rules")  # the default loads a language model for any prompt that is not plain
        patch.setenv("NEUSE_IDLE_SECONDS", "120")
        patch.setenv("PYTHONPATH", str(DOUBLES))
        patch.syspath_prepend(DOUBLES)
        yield
