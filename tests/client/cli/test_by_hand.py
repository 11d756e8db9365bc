"""The round trip through a generator's web app."""

import shlex

import av
import numpy as np
import pytest
from PIL import Image

from neuse_common import video

RED, GREEN, BLUE = "the picture is red", "the picture is green", "the picture is blue"
TINTS = {"red": (90, 0, 0), "green": (0, 90, 0), "blue": (0, 0, 90)}
TEXTURE = np.random.default_rng(0).integers(20, 120, (12, 80, 1)).repeat(6, axis=0).repeat(6, axis=1)


def write(path, pictures):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=8, width=pictures[0].width, height=pictures[0].height)
        stream.options = {"crf": "14"}
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())


def pan(colours):
    """Two seconds in each light, while the camera moves along a wall."""
    lights = [TINTS[name] for name in colours.split() for _ in range(16)]
    return [Image.fromarray(np.uint8(TEXTURE[:, step : step + 128] + tint)) for step, tint in enumerate(lights)]


def generate(folder, path, colour):
    """Go on from the hand-off's frame in another light, at another size and a little too bright."""
    first = np.asarray(Image.open(folder / "frame.png"), float)
    grey = first.min(axis=2, keepdims=True)
    frames = [first] * 2 + [np.roll(grey, -step, axis=1) + TINTS[colour] for step in range(22)]
    if (folder / "last_frame.png").exists():
        frames += [np.asarray(Image.open(folder / "last_frame.png"), float)] * 2
    write(path, [Image.fromarray(np.uint8(each + 8)).resize((192, 108)) for each in frames])


def colours(path):
    leading = [("red", "green", "blue")[frame.rgb(1, 1)[0, 0].argmax()] for frame in video.frames(path)]
    return [now for before, now in zip([None, *leading], leading, strict=False) if now != before]


def round_trip(neuse, name, spec, colour, status):
    handoff = neuse.json("check", name, "--spec", spec, "--handoff", "next step", status=1)["handoff"]
    assert handoff["prompt"] == (neuse.folder / "next step/prompt.txt").read_text().strip()
    assert colour in handoff["prompt"] and handoff["command"] in (neuse.folder / "next step/README.txt").read_text()
    _, *command = shlex.split(handoff["command"])
    generate(neuse.folder / "next step", neuse.folder / command[command.index("--take") + 1], colour)
    return neuse.json(*command, status=status), command[-1]


def test_two_rounds_by_hand(neuse):
    write(neuse.folder / "shot.mp4", pan("red red"))
    spec = f'"{RED}" THEN "{GREEN}" THEN "{BLUE}"'
    first, half_done = round_trip(neuse, "shot.mp4", spec, "green", status=1)
    assert Image.open(neuse.folder / "next step/frame.png").size == (128, 72)
    assert [(clip["source"], clip["start"]) for clip in first["clips"]] == [("shot.mp4", 0), ("take.mp4", 1 / 8)]
    second, done = round_trip(neuse, half_done, spec, "blue", status=0)
    assert colours(neuse.folder / done) == ["red", "green", "blue"]
    assert not any(seam["flaw"] for seam in [*first["seams"], *second["seams"]])


def test_the_ending_stays(neuse):
    write(neuse.folder / "shot.mp4", pan("red blue"))
    result, done = round_trip(neuse, "shot.mp4", f'"{RED}" THEN "{GREEN}" THEN "{BLUE}"', "green", status=0)
    assert [clip["source"] for clip in result["clips"]] == ["shot.mp4", "take.mp4", "shot.mp4"]
    assert colours(neuse.folder / done) == ["red", "green", "blue"]


def test_a_video_that_passes_gets_no_hand_off_and_says_so(neuse):
    done = neuse("check", neuse.paint("a.mp4", "red blue"), "--spec", f'"{RED}" THEN "{BLUE}"', "--handoff", "next")
    assert done.returncode == 0 and "was not written" in done.stderr + done.stdout
    assert not (neuse.folder / "next").exists()


@pytest.mark.parametrize("container", ["mov", "webm"])
def test_an_unchanged_video_still_gets_the_format_of_its_name(neuse, container):
    spec = f'"{RED}" THEN "{BLUE}"'
    neuse.json("fix", neuse.paint("a.mp4", "red blue"), "--spec", spec, "-g", "instant", "-o", f"out.{container}")
    assert video.probe(neuse.folder / f"out.{container}").storage.container == container
