import pytest

from tests.editor.editing import Editing


@pytest.fixture
def editing(tmp_path):
    return Editing(tmp_path)
