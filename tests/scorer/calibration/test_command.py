import json
import math
from itertools import permutations
from pathlib import Path
from xml.etree import ElementTree

import pytest

from neuse.errors import BadInput, Unavailable
from neuse_scorer.calibration.profile import read_profile
from tests.scorer.hosted.server import ModelServer, failure
from tests.support.hosting import run_neuse
from tests.support.plugins.painting import COLOURS, paint


def test_captions_give_a_profile_and_four_plots(calibrate, coco):
    result = calibrate(coco)
    assert (result["pairs"], result["true_pairs"], result["groups"], result["auroc"]) == (60, 30, 30, 1)
    assert result["after"]["accuracy"] == 1
    assert (result["threshold"], result["most_accurate_threshold"]) == pytest.approx((0.5, 0.5))
    profile = read_profile(Path(result["profile"]))
    assert profile.confidence(4) == pytest.approx(31 / 32)  # separable, yet not certain
    assert profile.measurements["held_out_accuracy"] == 1
    titles = [text.text for text in ElementTree.parse(result["plots"]).iterfind(".//*[@class='title']")]
    assert titles == ["Accuracy by threshold", "ROC", "Reliability before", "Reliability after, held out"]


def test_a_running_daemon_uses_the_new_profile(clips, tmp_path):
    def confidence():
        scores = run_neuse("score", tmp_path / "red.mp4", "-p", "the picture is red", "--json").stdout
        return json.loads(scores)["scores"]["the picture is red"][0]

    def pid():
        return json.loads(run_neuse("daemon", "status", "--json").stdout)["pid"]

    clips[0]["propositions"][0]["true"] = []  # the model now says yes to 18 pairs, of which 3 are false
    labels = tmp_path / "R&D <1>.json"
    labels.write_text(json.dumps(clips))
    try:
        assert confidence() == pytest.approx(1 / (1 + math.exp(-4)))
        daemon = pid()
        done = run_neuse("calibrate", labels)
        assert done.returncode == 0, done.stderr
        assert confidence() == pytest.approx((15 * 16 / 17 + 3 / 41) / 18)
        assert pid() == daemon
    finally:
        run_neuse("daemon", "stop")
    assert "Scoring 54 pairs: 50%" in done.stderr
    assert "The scorer uses it from now on." in done.stdout
    [plots] = tmp_path.glob("home/calibration/*.svg")
    assert labels.name in "".join(ElementTree.parse(plots).getroot().itertext())


def test_a_window_of_frames_is_shown_for_motion(calibrate, clips, monkeypatch):
    monkeypatch.setenv("NEUSE_SCORER_MOTION_FRAMES", "3")
    clips[0]["propositions"].append({"text": "a green light is moving", "true": [[2.5, 6]]})
    assert calibrate(clips, "--fps", 2)["before"]["accuracy"] == 1  # `colours` reads the window's last frame


def test_a_failed_run_keeps_the_profile_and_a_good_one_keeps_a_copy(calibrate, coco, clips):
    profile = Path(calibrate(coco)["profile"])
    first = profile.read_bytes()
    for index, image in enumerate(coco["images"]):
        image["file_name"] = f"{(index + 1) % 30}.png"
    with pytest.raises(BadInput, match=r"hardly tells .* \(AUROC 0\.[0-4]"):
        calibrate(coco)
    assert profile.read_bytes() == first
    result = calibrate(clips)
    assert Path(result["replaced"]).read_bytes() == first != profile.read_bytes()
    assert result["current"]["log_loss"] == pytest.approx(-math.log(31 / 32))
    assert "suits this data better" in result["warnings"][0]  # it had more pairs, so it may be surer


def test_an_output_file_leaves_the_scorer_as_it_was(calibrate, coco, tmp_path, home):
    result = calibrate(coco, "-o", tmp_path / "mine.json")
    assert not result["in_use"]
    assert (tmp_path / "mine.svg").exists()
    assert not (home / "calibration").exists()


def test_the_profile_that_the_settings_name_is_the_one_replaced(calibrate, coco, tmp_path, monkeypatch):
    (chosen := tmp_path / "chosen.json").write_text("{damaged")
    monkeypatch.setenv("NEUSE_SCORER_PROFILE", str(chosen))
    result = calibrate(coco)
    assert result["in_use"]
    assert read_profile(chosen).slope == result["slope"]
    assert Path(result["replaced"]).read_text() == "{damaged"


def test_a_remote_server_is_not_said_to_use_it(calibrate, coco, monkeypatch):
    monkeypatch.setenv("NEUSE_SERVER", "unix:unused.sock")
    result = calibrate(coco)
    assert not result["in_use"]
    assert "copy the profile" in result["warnings"][0]


@pytest.mark.parametrize("output", ["labels.json", "3.png", "home", "3.png/mine.json", "mine.svg"])
def test_outputs_that_would_do_harm_or_fail_are_refused_first(calibrate, coco, tmp_path, home, output):
    with pytest.raises(BadInput, match="Cannot write"):
        calibrate(coco, "-o", tmp_path / output)
    assert not (home / "cache").exists()


def test_a_run_that_failed_goes_on_where_it_stopped(calibrate, coco, monkeypatch, home):
    with ModelServer() as server:
        monkeypatch.setenv("NEUSE_SCORER", "openai-decisions")
        monkeypatch.setenv("NEUSE_SCORER_BASE_URL", server.url)
        monkeypatch.setenv("NEUSE_SCORER_CONCURRENCY", "1")
        server.script = [None, None, failure(400)]
        with pytest.raises(Unavailable):
            calibrate(coco)
        assert not (home / "calibration").exists()
        assert calibrate(coco)["auroc"] == 1
    bought = [json.dumps(call.body) for call in server.calls if call is not server.calls[2]]
    bought = [body for body in bought if "the picture is white" not in body]  # each start proves the endpoint
    assert len(bought) == len(set(bought))


def test_stories_fit_whether_and_when_a_step_is_shown(calibrate, coco, tmp_path):
    lines = []
    for number, (first, second, other) in enumerate(list(permutations(COLOURS, 3))[:6] * 3):
        (tmp_path / f"{number}.mp4").write_bytes(paint(f"{first} {second}", 2, (32, 32)))
        steps = [{"text": f"a wall is {name}", "from": at, "to": at + 0.9} for at, name in enumerate((first, second))]
        lines.append(
            json.dumps({"file": f"{number}.mp4", "steps": steps, "missing": f"It is {first}, then is {other}."})
        )
    (stories := tmp_path / "order.jsonl").write_text("\n".join(lines) + "\n\n")
    result = calibrate(stories)
    assert result["over_time"] == {
        "steps": 54,
        "auroc": 1,
        "shown_pass": 1,
        "shown_fail": 0,
        "unshown_pass": 0,
        "unshown_fail": 1,
    }
    fitted = read_profile(Path(result["profile"])).over_time
    assert fitted.presence_slopes[1] > 0 and fitted.change_slopes[0] > 0

    result = calibrate(coco)
    assert read_profile(Path(result["profile"])).over_time == fitted
    assert "stays as it was" in result["warnings"][0]

    stories.write_text("\n".join([*lines, "{"]))
    with pytest.raises(BadInput, match="line 19"):
        calibrate(stories)
