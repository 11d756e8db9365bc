import json
from dataclasses import replace

import pytest

from neuse.errors import NotConfigured
from neuse_scorer.backend import Identity
from neuse_scorer.backends.vlm.wording import WORDING
from neuse_scorer.calibration.profile import SHIPPED, UNCALIBRATED, find_profile, read_profile, saved_path

MODEL = Identity("some/model", "abc", "words")
VERSION_1 = {
    "format_version": 1,
    "name": "mine",
    "model": "a copy in a folder",
    "revision": "abc",
    "wording": "words",
    "slope": 2,
    "intercept": -1,
}


@pytest.fixture
def saved(tmp_path):
    path = saved_path(tmp_path, MODEL)
    path.parent.mkdir()
    path.write_text(json.dumps(VERSION_1))
    return path


def test_a_saved_profile_applies_to_its_weights_and_wording_alone(tmp_path, saved):
    profile = find_profile(MODEL, tmp_path)
    assert [profile.confidence(value) for value in (-1e9, 0.5, 1, 1e9)] == pytest.approx([0, 0.5, 0.731, 1], abs=1e-3)
    for other in (replace(MODEL, revision="new"), replace(MODEL, wording="new")):
        assert find_profile(other, tmp_path).name == UNCALIBRATED
        with pytest.raises(NotConfigured, match="other weights or another wording"):
            find_profile(other, tmp_path, saved)


def test_the_shipped_profile_is_for_todays_wording():
    assert [read_profile(path).wording for path in SHIPPED.glob("*.json")] == [WORDING]


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 2}, "newer release"), ({"slope": -1}, "not valid .slope")]
)
def test_an_unusable_profile_is_refused(tmp_path, saved, change, message):
    saved.write_text(json.dumps(VERSION_1 | change))
    with pytest.raises(NotConfigured, match=message):
        find_profile(MODEL, tmp_path)
