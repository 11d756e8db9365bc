import pytest

from tests.support import servers


@pytest.fixture(scope="package")
def seaweedfs():
    with servers.seaweedfs() as server:
        yield server
