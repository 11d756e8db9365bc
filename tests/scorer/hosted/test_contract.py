import pytest

from tests.scorer.contract import BackendContract


class TestHosted(BackendContract):
    @pytest.fixture
    def backend(self, make, plugin):
        return make(plugin)
