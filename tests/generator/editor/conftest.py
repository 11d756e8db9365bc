import pytest

from tests.generator.editor.editing import Editing


@pytest.fixture
def editing(tmp_path):
    return Editing(tmp_path)
