"""Whatever stands for a video gives the verdict that its file gives."""

import io
import itertools
import os
import threading
import zipfile

import numpy as np
import pytest
from PIL import Image

from neuse.errors import BadInput
from neuse_client import Client
from neuse_common import video
from tests.support.hosting import served
from tests.support.plugins.painting import COLOURS, paint

RED_THEN_BLUE = '"the picture is red" THEN "the picture is blue"'


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        served(tmp_path_factory.mktemp("home"), env={"NEUSE_SCORER": "colours"}) as server,
        Client(server.address) as client,
    ):
        yield client


def frames(colours, size=(37, 65)):
    return np.stack([np.full((*size, 3), COLOURS[name], np.uint8) for name in colours.split() for _ in range(16)])


def in_a_pipe(content):
    reading, writing = os.pipe()

    def write():
        with os.fdopen(writing, "wb") as file:
            file.write(content)

    threading.Thread(target=write).start()
    return os.fdopen(reading, "rb")


def just_written(content):
    file = io.BytesIO()
    file.write(content)
    return file


def in_a_zip(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.mp4", content)
    return zipfile.ZipFile(file).open("a.mp4")


def as_tensor(array):
    import torch

    return (torch.from_numpy(array).permute(0, 3, 1, 2) / 255).bfloat16().requires_grad_()


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, io.BytesIO, just_written, in_a_pipe, in_a_zip])
def test_bytes_and_file_objects(client, tmp_path, wrap):
    (tmp_path / "a.mp4").write_bytes(content := paint("red blue", 4, (64, 36)))
    result = client.check(wrap(content), spec=RED_THEN_BLUE)
    assert result.satisfied
    assert result.draft == client.check(tmp_path / "a.mp4", spec=RED_THEN_BLUE).draft


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        list,
        iter,
        lambda array: array / 255,
        lambda array: array.transpose(0, 3, 1, 2),
        lambda array: np.concatenate([array, np.full_like(array[..., :1], 255)], axis=3),
        lambda array: [Image.fromarray(frame) for frame in array],
        lambda array: [Image.fromarray(frame).quantize() for frame in array],
        as_tensor,
    ],
)
def test_frames_keep_their_colours_order_and_rate(client, tmp_path, convert):
    result = client.check(convert(frames("red blue")), spec=RED_THEN_BLUE, fps=10)
    assert result.satisfied
    assert result.draft.scores.duration_seconds == pytest.approx(3.2)
    client.media.download(result.work.video.digest, tmp_path / "a.mp4")
    first = next(iter(video.frames(tmp_path / "a.mp4"))).rgb(65, 37)
    assert np.abs(first.astype(int) - COLOURS["red"]).max() <= 3


@pytest.mark.parametrize(
    ("source", "fps", "cause"),
    [
        (frames("red"), None, "fps=24"),
        (frames("red"), float("nan"), "fps=24"),
        ([], 8, "no frames"),
        (frames("red")[0], 8, "shape"),
        (frames("red")[None], 8, "shape"),
        (frames("red") / 127.5 - 1, 8, "floats from 0 to 1"),
        (frames("red") * np.nan, 8, "floats from 0 to 1"),
        ([*frames("red"), *frames("red", (8, 8))], 8, "Frame 16 is 8x8"),
        (["a.mp4"], 8, "not str"),
        (7, None, "not int"),
        (None, None, "no video"),
        (io.StringIO("text"), None, '"rb"'),
        (b"", None, "empty"),
    ],
)
def test_what_is_no_video_is_refused_by_cause(client, source, fps, cause):
    with pytest.raises(BadInput, match=cause):
        client.check(source, spec=RED_THEN_BLUE, fps=fps)


def test_a_batch_reads_an_endless_loop_that_reuses_its_buffer(client):
    def samples():
        buffer = frames("red blue")
        for number in itertools.count():
            buffer[:] = frames("blue red" if number % 3 else "red blue")
            yield buffer

    results = list(itertools.islice(client.check_many(samples(), spec=RED_THEN_BLUE, fps=8), 9))
    assert len({result.index for result in results}) == 9
    assert all(result.satisfied == (result.index % 3 == 0) for result in results)


def test_a_batch_takes_a_prompt_for_each_video_and_outlasts_a_bad_one(client):
    content = paint("red", 2, (64, 36))
    batch = [(content, "The picture is red."), (b"junk", "The picture is red."), (content, "The picture is blue.")]
    results = sorted(client.check_many(batch), key=lambda result: result.index)
    assert [result.satisfied for result in results] == [True, False, False]
    assert [result.error and "video 1" in str(result.error) for result in results] == [None, True, None]


def test_the_sampling_loop_keeps_the_first_sample_that_passes(client, tmp_path, monkeypatch):
    from examples.sampling_loop import first_that_passes
    from tests.generator.generators.tiny_pipelines import wan_14b

    def pipeline(generator, **settings):
        """A real pipeline's frames, tinted red for one seed."""
        output = tiny(generator=generator, **settings)
        output.frames[..., 1:] *= 0.1 if generator.initial_seed() == 2 else 1
        output.frames[..., 0] = 0.9 if generator.initial_seed() == 2 else 0
        return output

    tiny = wan_14b(0)
    monkeypatch.setenv("NEUSE_SERVER", client.connection.endpoint.address)
    settings = {"height": 32, "width": 32, "num_frames": 9, "num_inference_steps": 1, "max_sequence_length": 8}
    assert first_that_passes(pipeline, "The picture is red.", str(tmp_path / "red.mp4"), **settings)
    assert client.check(tmp_path / "red.mp4", "The picture is red.").satisfied
