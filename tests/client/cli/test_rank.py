import shlex

from PIL import Image

RED_THEN_BLUE = '"the picture is red" THEN "the picture is blue"'


def test_files_and_folders_come_best_first_with_their_faults(neuse):
    (neuse.folder / "takes").mkdir()
    neuse.paint("takes/a.mp4", "red green")
    neuse.paint("takes/b.MOV", "red blue")
    (neuse.folder / "takes/broken.mp4").write_text("Access denied")
    (neuse.folder / "takes/._b.MOV").write_text("macOS leaves these")
    (neuse.folder / "takes/notes.txt").write_text("no video")
    result = neuse.json("rank", "takes", neuse.paint("c.mp4", "green"), "--spec", RED_THEN_BLUE)
    takes = result["takes"]
    assert [take["file"] for take in takes] == ["takes/b.MOV", "takes/a.mp4", "c.mp4", "takes/broken.mp4"]
    assert [take["satisfied"] for take in takes] == [True, False, False, False]
    alone = neuse.json("check", "takes/a.mp4", "--spec", RED_THEN_BLUE, status=1)
    assert (takes[1]["probability"], takes[1]["summary"]) == (alone["probability"], alone["summary"])
    assert "holds text" in takes[3]["error"]

    shown = neuse("rank", "takes", "--spec", RED_THEN_BLUE).stdout
    assert alone["summary"] in shown and "1 of 3 satisfied" in shown


def test_it_exits_1_if_no_take_passes(neuse):
    prompt = "The picture is red, and then the picture is blue."
    assert not neuse.json("rank", neuse.paint("a.mp4", "blue red"), "--prompt", prompt, status=1)["satisfied"]


def test_what_cannot_be_ranked_is_refused(neuse):
    (neuse.folder / "empty").mkdir()
    (neuse.folder / "junk.mp4").write_text("junk")
    good = neuse.paint("a.mp4", "red")
    for videos, cause in ([["empty"], "no videos"], [[good, "typo.mp4"], "typo.mp4"], [["junk.mp4"], "holds text"]):
        assert cause in neuse.json("rank", *videos, "--spec", RED_THEN_BLUE, status=2)["error"]
    assert "prompt is empty" in neuse.json("rank", good, status=2)["error"]


def test_numbered_stills_get_the_command_that_makes_them_a_video(neuse):
    (neuse.folder / "my render").mkdir()
    for number in (9, 10, 11):
        Image.new("RGB", (8, 8)).save(neuse.folder / f"my render/shot2_{number:05d}_.png")
    for command in ("rank", "check"):
        error = neuse.json(command, "my render", "--spec", RED_THEN_BLUE, status=2)["error"]
        assert shlex.split(error.partition("as with: ")[2])[3:7] == [
            "-start_number",
            "9",
            "-i",
            "my render/shot2_%05d_.png",
        ]
