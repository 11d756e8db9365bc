import pytest

from tests.common.video.making import awkward_blobs


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Each way of saving three seconds of red, green and blue: {name: (path, facts)}."""
    return awkward_blobs(tmp_path_factory.getbasetemp())


@pytest.fixture
def clean(awkward):
    return awkward["clean.mp4"][0]
