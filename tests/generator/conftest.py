from contextlib import AsyncExitStack, ExitStack

import pytest

from tests.generator.ordering import Ordering
from tests.support.hosting import hosted
from tests.support.providers.runway import RunwayProvider


@pytest.fixture
def provide(monkeypatch):
    """Start a loopback provider, and point this process at it."""
    with ExitStack() as stack:

        def start(kind):
            provider = stack.enter_context(kind())
            for name, value in {**provider.env, "NEUSE_PROVIDER_POLL_SECONDS": "0.002"}.items():
                monkeypatch.setenv(name, value)
            return provider

        yield start


@pytest.fixture
def runway(provide):
    return provide(RunwayProvider)


@pytest.fixture
async def open_ordering(tmp_path):
    """Host a generator service with the settings of the moment. Those of one test share a store, as replicas do."""
    async with AsyncExitStack() as stack:

        async def start():
            server = await stack.enter_async_context(hosted(tmp_path, "generator"))
            return await stack.enter_async_context(Ordering.of(server))

        yield start


@pytest.fixture(scope="session")
def tiny_settings(tmp_path_factory):
    from tests.generator.generators import tiny_pipelines  # only these tests wait for torch

    return tiny_pipelines.save(tmp_path_factory.mktemp("weights"))


@pytest.fixture
def tiny_weights(tiny_settings, monkeypatch):
    for name, value in tiny_settings.items():
        monkeypatch.setenv(name, value)
