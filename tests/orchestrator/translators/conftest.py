import pytest

from neuse.v1.checker_pb2 import ParseRequest
from neuse_checker import calls
from neuse_orchestrator import translators
from tests.orchestrator.translators.chat_server import ChatServer


@pytest.fixture
def parse():
    async def checker_parse(spec):
        return calls.parse(ParseRequest(spec=spec))

    return checker_parse


@pytest.fixture(autouse=True)
def _nothing_remembered(monkeypatch, tmp_path):
    monkeypatch.setenv("NEUSE_HOME", str(tmp_path / "home"))
    yield
    translators._made.cache_clear()


@pytest.fixture
def chat(monkeypatch):
    with ChatServer() as server:
        monkeypatch.setenv("NEUSE_LLM_MODEL", "small-model")
        monkeypatch.setenv("NEUSE_LLM_BASE_URL", server.url)
        yield server
