"""Reading labels, images and clips."""

import json

import numpy as np
import pytest
from PIL import Image

from neuse.errors import BadInput
from neuse_scorer.calibration.coco import read_picture
from neuse_scorer.calibration.label_files import read_labelled
from tests.support.shared import SHARED, needs_shared


@pytest.fixture
def read(tmp_path):
    def read(labels, limit=None, seed=0, encoding="utf-8"):
        (tmp_path / "labels.json").write_text(json.dumps(labels), encoding=encoding)
        return read_labelled(tmp_path / "labels.json", tmp_path, limit, seed, 1)

    return read


def test_spans_are_half_open_and_unsure_ones_are_left_out(read, clips):
    clips[0]["propositions"] = [{"text": "a dog is visible", "true": [[0, 2], [4, 6]], "unsure": [[2.5, 4.5]]}]
    [source] = read(clips[:1]).sources
    assert [(pair.frame / 8, pair.true) for pair in source.pairs] == [(0, True), (1, True), (2, False), (5, True)]


def test_propositions_are_asked_as_the_scorer_asks_them(read, clips):
    texts = ["there is no dog", "a cat is visible and there is no dog"]
    clips[0]["propositions"] = [{"text": text, "true": [[0, 6]]} for text in texts]
    data = read(clips[:1])
    assert {(pair.statement, pair.true) for pair in data.sources[0].pairs} == {("a dog is visible", False)}
    assert texts[1] in data.warnings[0]


def test_a_limit_chooses_by_seed_and_needs_only_the_chosen_files(read, coco):
    def chosen(limit, seed=0):
        return [source.path for source in read(coco, limit, seed).sources]

    everything = chosen(None)
    assert chosen(5) == everything[:5] != chosen(5, seed=1)
    everything[-1].unlink()
    assert len(chosen(29)) == 29


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_labels_as_people_save_them(read, coco, encoding):
    clean = read(coco)
    for note in coco["annotations"]:
        note.update(image_id=str(note["image_id"]), caption=f" {note['caption']}\n", id=7)
    coco["annotations"] = [{"image_id": 0, "caption": " "}, *reversed(coco["annotations"])]
    assert read(coco, encoding=encoding) == clean


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("grey.jpg", Image.new("L", (8, 8), 100), (100, 100, 100)),
        ("print.jpg", Image.new("CMYK", (8, 8), (0, 255, 255, 0)), (255, 0, 0)),
        ("deep.png", Image.fromarray(np.full((8, 8), 100 << 8, np.uint16)), (100, 100, 100)),
        ("clear.png", Image.new("RGBA", (8, 8), (200, 0, 0, 128)), (100, 0, 0)),
    ],
)
def test_images_as_people_save_them(tmp_path, name, image, expected):
    image.save(tmp_path / name)
    assert read_picture(tmp_path / name, lambda *size: (4, 4)).pixels[2, 2] == pytest.approx(expected, abs=2)


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (16, 8)).save(tmp_path / "phone.jpg", exif=exif)
    assert read_picture(tmp_path / "phone.jpg", lambda *size: size).pixels.shape == (16, 8, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", r"labels\.json: This is not JSON \(Expecting value, line 1"),
        (b'["caf\xe9"]', "not JSON in UTF-8"),
        (b'{"clips": []}', "neither COCO's captions"),
        (b'{"images": [], "annotations": [{"image_id": 1, "bbox": []}]}', r"annotations\[0\]\.caption is not valid"),
        (b'{"images": [], "annotations": [{"image_id": 1, "caption": "A"}]}', "image 1, which is not in the list"),
        (b'[{"file": "a.mp4", "propositions": [{"text": "a", "true": [[3, 1]]}]}]', r"true\[0\] .* start <= end"),
        (b'[{"file": "a.mp4", "propositions": [{"text": " ", "true": []}]}]', r"\[0\]\.propositions\[0\]\.text"),
        (b'[{"file": "a.mp4", "propositions": []}, {"file": "./a.mp4", "propositions": []}]', "listed 2 times"),
        (b"[]", "0 true and 0 false pairs"),
    ],
)
def test_bad_labels_are_named(calibrate, tmp_path, content, message):
    (tmp_path / "labels.json").write_bytes(content)
    with pytest.raises(BadInput, match=message):
        calibrate(tmp_path / "labels.json")


def test_bad_images_are_named_before_any_is_scored(calibrate, coco, tmp_path, home):
    with pytest.raises(BadInput, match=r"elsewhere/\d+\.png is not there, nor are 29 more .* --media"):
        calibrate(coco, "--media", tmp_path / "elsewhere")
    (tmp_path / "7.png").write_bytes((tmp_path / "7.png").read_bytes()[:50])
    with pytest.raises(BadInput, match=r"7\.png: it is damaged"):
        calibrate(coco)
    assert not (home / "cache").exists()


def test_bad_clips_are_named(calibrate, clips, tmp_path):
    with pytest.raises(BadInput, match=r"Cannot read .*absent\.json: No such file"):
        calibrate(tmp_path / "absent.json")
    with pytest.raises(BadInput, match="above zero"):
        calibrate(clips, "--fps", "nan")
    clips[0]["propositions"][0]["true"] = [[0, 3000]]
    with pytest.raises(BadInput, match=r"red\.mp4: 'the picture is red' is labelled up to 3000, .* lasts 6 seconds"):
        calibrate(clips)
    (tmp_path / "notes.mp4").write_text("not a video")
    with pytest.raises(BadInput, match=r"notes\.mp4: "):
        calibrate([{"file": "notes.mp4", "propositions": []}])


def test_too_little_and_one_sided_data_is_refused(calibrate, coco, clips):
    with pytest.raises(BadInput, match="10 true and 10 false pairs; calibration needs at least 15 of each"):
        calibrate(coco, "--limit", 10)
    with pytest.raises(BadInput, match="at least 3 groups"):
        calibrate([clip | {"group": 1} for clip in clips])
    never = [{"text": f"animal {index} is visible", "true": []} for index in range(10)]
    with pytest.raises(BadInput, match="at least 10% of them"):
        calibrate([clip | {"propositions": clip["propositions"] + never} for clip in clips])
    with pytest.raises(BadInput, match="All the true pairs are in one group"):
        calibrate([clips[0], *(clip | {"propositions": never[:1]} for clip in clips[1:])], "--fps", 4)


@needs_shared
def test_the_real_labels_are_enough():
    data = read_labelled(SHARED / "clips" / "clips.json", SHARED / "clips", 8, 0, 1)
    data.check_enough()
    assert len(data.sources) == 8 > len(set(data.groups))
