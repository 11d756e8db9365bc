import json

import pytest

from neuse_client import Client, RepairOptions
from neuse_common import video
from tests.support.cluster import Cluster

RED_THEN_BLUE = '"the picture is red" THEN "the picture is blue"'


def colours(path):
    leading = [("red", "green", "blue")[frame.rgb(8, 8)[4, 4].argmax()] for frame in video.frames(path)]
    return [now for before, now in zip([None, *leading], leading, strict=False) if now != before]


def test_check_names_what_is_missing_and_when(neuse):
    result = neuse.json("check", neuse.paint("a.mp4", "red green"), "--spec", RED_THEN_BLUE, status=1)
    assert (result["satisfied"], result["weakest"]) == (False, "the picture is blue")
    assert result["cut_seconds"] >= 2
    assert len(result["scores"]["the picture is red"]) == len(result["times"])

    shown = neuse("check", "a.mp4", "--spec", RED_THEN_BLUE).stdout
    assert RED_THEN_BLUE in shown and "Not satisfied" in shown and result["summary"] in shown and "█" in shown


def test_score_and_verify_agree_with_check(neuse):
    neuse.paint("a.mp4", "red blue")
    scores = neuse.json("score", "a.mp4", "-p", "the picture is red", "-p", "the picture is blue")
    (neuse.folder / "scores.json").write_text(json.dumps(scores), encoding="utf-16")  # as PowerShell's > saves it
    verdict = neuse.json("verify", "scores.json", "--spec", RED_THEN_BLUE)
    assert verdict["probability"] == neuse.json("check", "a.mp4", "--spec", RED_THEN_BLUE)["probability"]
    assert neuse.json("score", "a.mp4", "-p", "the picture is red", "--fps", "1")["times"] == [0, 1, 2, 3]


def test_fix_from_a_plain_prompt_with_a_take(neuse):
    takes = neuse.paint("a.mp4", "red"), neuse.paint("b.mp4", "green red blue", 6)
    prompt = "The picture is red, and then the picture is blue."
    result = neuse.json("fix", takes[0], prompt, "--take", takes[1], "--cut", "2", "-o", "out.mp4")
    assert result["before"] < 0.5 < result["after"]
    assert [clip["source"] for clip in result["clips"]] == ["a.mp4", "b.mp4"]
    assert colours(neuse.folder / "out.mp4") == ["red", "blue"]


def test_a_video_that_needs_no_repair_comes_back_byte_for_byte(neuse):
    result = neuse.json(
        "fix", neuse.paint("a.mp4", "red blue"), "--spec", RED_THEN_BLUE, "-g", "instant", "-o", "o.mp4"
    )
    assert result["generations"] == 0
    assert (neuse.folder / "o.mp4").read_bytes() == (neuse.folder / "a.mp4").read_bytes()


def test_generate_and_a_dry_run(neuse):
    plan = neuse.json("generate", "--spec", RED_THEN_BLUE, "-g", "instant", "--dry-run")["plan"]
    result = neuse.json("generate", "--spec", RED_THEN_BLUE, "-g", "instant", "-o", "out.mp4")
    assert result["spent"] == plan["price"] == {"seconds": 5, "dollars": 0.25}
    assert colours(neuse.folder / "out.mp4") == ["red", "blue"]


def test_an_unrepaired_video_exits_1_within_its_budget(neuse):
    stubborn = "-g", "instant", "--model", "stubborn", "--seconds", "2", "--budget", "0.25usd"
    result = neuse.json("fix", neuse.paint("a.mp4", "red"), "--spec", RED_THEN_BLUE, *stubborn, "-o", "o.mp4", status=1)
    assert result["spent"]["dollars"] == 0.2
    assert (neuse.folder / "o.mp4").read_bytes() == (neuse.folder / "a.mp4").read_bytes()


def test_splice(neuse):
    clips = (
        "--clip",
        neuse.paint("a.mp4", "red green"),
        "0",
        "1.5",
        "--clip",
        neuse.paint("b.mp4", "green blue"),
        "3",
        "end",
    )
    assert neuse.json("splice", *clips, "-o", "out.mp4")["duration"] == pytest.approx(2.5)
    assert colours(neuse.folder / "out.mp4") == ["red", "blue"]


def test_the_same_job_on_four_separate_services(neuse, tmp_path):
    first, other = (tmp_path / neuse.paint(*take) for take in (("a.mp4", "red"), ("b.mp4", "red blue")))
    local = neuse.json("fix", first, "--spec", RED_THEN_BLUE, "--take", other, "-o", "local.mp4")
    with Cluster(tmp_path / "cluster") as cluster, Client(cluster.address) as client:
        assert not client.check(first, spec=RED_THEN_BLUE).satisfied
        remote = client.fix(
            first, spec=RED_THEN_BLUE, repair=RepairOptions(takes=[other]), output=tmp_path / "remote.mp4"
        )
    assert remote.satisfied
    assert remote.to_json()["clips"] == local["clips"]
    assert colours(tmp_path / "remote.mp4") == ["red", "blue"]


FIX = "fix", "a.mp4", "--spec", RED_THEN_BLUE


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("check", "gone.mp4", "a dog appears"), "gone.mp4"),
        (("check", "notes.mp4", "a dog appears"), "notes.mp4"),
        (("check", "a.mp4", "  "), "empty"),
        (("spec", ""), "empty"),
        (("spec", "a caf\udce9 appears"), "UTF-8"),
        (("check", "a.mp4", "--spec", '"a" THEN THEN "b"'), ">>>THEN"),
        (("check", "a.mp4", "--spec", RED_THEN_BLUE, "--engine", "steam"), "storm"),
        ((*FIX, "-g", "nobody", "-o", "out.mp4"), "takes"),
        ((*FIX, "-g", "runway", "-o", "out.mp4"), "RUNWAYML_API_SECRET"),
        ((*FIX, "-o", "out.mp4"), "--take"),
        ((*FIX, "--take", "notes.mp4", "-o", "out.mp4"), "notes.mp4"),
        ((*FIX, "-g", "instant", "-o", "./a.mp4"), "also an input"),
        ((*FIX, "-g", "instant", "-o", "link.mp4"), "also an input"),
        ((*FIX, "-g", "instant", "-o", "nowhere/out.mp4"), "does not exist"),
        ((*FIX, "-g", "instant", "--budget", "lots", "-o", "out.mp4"), "2.50usd"),
        (("generate", "--spec", 'ALWAYS "a" AND EVENTUALLY NOT "a"', "-g", "instant", "-o", "out.mp4"), "No video can"),
        (("generate", "--spec", RED_THEN_BLUE, "-g", "instant", "--budget", "0.01", "-o", "out.mp4"), "budget"),
        (("splice", "--clip", "a.mp4", "3", "9", "-o", "out.mp4"), "end"),
        (("verify", "notes.mp4", "--spec", RED_THEN_BLUE), "not JSON"),
    ],
)
def test_bad_input_is_one_message_and_no_file(neuse, arguments, message):
    neuse.paint("a.mp4", "red")
    (neuse.folder / "notes.mp4").write_text("not a video")
    (neuse.folder / "link.mp4").symlink_to("a.mp4")
    before = {path: path.read_bytes() for path in neuse.folder.iterdir()}
    done = neuse(*arguments)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr and "Traceback" not in done.stderr
    assert {path: path.read_bytes() for path in neuse.folder.iterdir()} == before


def test_markup_in_a_proposition_is_shown_as_typed(neuse):
    shown = neuse("score", neuse.paint("a.mp4", "red"), "-p", "[/bold] red :cat:\x1b[2J").stdout
    assert "[/bold] red :cat:" in shown and "\x1b" not in shown


def test_a_terminal_without_unicode_still_gets_the_verdict(neuse):
    done = neuse("check", neuse.paint("a.mp4", "red blue"), "--spec", RED_THEN_BLUE, PYTHONIOENCODING="ascii")
    assert done.returncode == 0 and "Satisfied" in done.stdout
