import pytest

from neuse import plugins
from neuse_scorer.settings import ScorerSettings
from tests.scorer.hosted.server import KEY, ModelServer


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("NEUSE_SCORER_BASE_URL", server.url)
        monkeypatch.setenv("NEUSE_SCORER_API_KEY", KEY)
        monkeypatch.setenv("NEUSE_SCORER_MODEL", "vlm")
        yield server


@pytest.fixture(params=["openai-chat", "openai-decisions"])
def plugin(request):
    return request.param


@pytest.fixture
def make(server, monkeypatch):
    """Return a scorer that talks to `server`, with further NEUSE_SCORER_* settings."""

    def make(plugin, **settings):
        monkeypatch.setenv("NEUSE_SCORER", plugin)
        for name, value in settings.items():
            monkeypatch.setenv(f"NEUSE_SCORER_{name.upper()}", str(value))
        return plugins.load("scorers", plugin)(ScorerSettings.load())

    return make
