"""Fitting keyframes to a model, and editing them."""

import importlib.util
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from neuse.errors import BadInput, NotConfigured, OutcomeUnknown
from neuse.v1.generator_pb2 import KeyframeEdit, Order
from neuse_generator import keyframes
from neuse_generator.plugin import Size
from tests.generator.ordering import colour_of
from tests.support.providers.base import KEY
from tests.support.providers.openai_images import OpenAIImagesProvider

sizes = st.builds(Size, st.integers(100, 300), st.integers(100, 300))


@given(sizes, sizes)
def test_covering_and_cropping_a_padded_frame_gives_the_frame_back(shape, size):
    across, down = np.meshgrid(np.linspace(0, 255, shape.width), np.linspace(0, 255, shape.height))
    frame = np.dstack([across, down, np.full_like(down, 255)]).astype(np.uint8)
    padded = keyframes.pad(Image.fromarray(frame), size)
    assert padded.size == size
    # Red and green are positions, and blue would show a dark edge.
    assert np.abs(np.asarray(ImageOps.fit(padded, shape), int) - frame).max() <= 6


def test_a_grainy_frame_still_fits_in_a_data_uri():
    grain = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8))
    assert len(keyframes.data_uri(keyframes.png(grain))) <= 5_000_000
    assert keyframes.data_uri(keyframes.png(grain.resize((64, 36)))).startswith("data:image/png")


@pytest.mark.parametrize(
    ("image", "colour"),
    [
        (Image.new("RGBA", (4, 4), (255, 0, 255, 0)), (255, 255, 255)),
        (Image.new("I;16", (4, 4), 128 * 257), (128, 128, 128)),
        (Image.new("RGB", (4, 4), (9, 8, 7)), (9, 8, 7)),
    ],
)
def test_an_image_is_read_as_a_viewer_shows_it(image, colour):
    assert keyframes.read(keyframes.png(image)).getpixel((0, 0)) == colour


def test_a_huge_image_is_refused_before_it_is_decoded():
    with pytest.raises(BadInput, match="pixels"):
        keyframes.read(b"P6 9000 9000 255\n")


@pytest.mark.parametrize(
    ("size", "own", "bars"), [((40, 30), True, False), ((30, 30), True, True), ((40, 30), False, True)]
)
async def test_the_users_own_image_opens_the_video_and_is_cropped_if_little_is_lost(
    runway, open_ordering, size, own, bars
):
    ordering = await open_ordering()
    order = Order(generator="runway", model="veo3.1", prompt="red", seconds=4, keep_first_frame=own)
    order.first_frame = await ordering.image("green", size)
    footage = (await ordering.buy(order)).footage
    assert (runway.tasks[0].first_frame.getpixel((0, 0)) == (0, 0, 0)) == bars
    assert (footage.start_seconds == 0) == own and footage.continues_previous != own


@pytest.fixture
def images(provide):
    return provide(OpenAIImagesProvider)


async def edit_order(ordering, editor="openai-images", generator="runway"):
    edit = KeyframeEdit(editor=editor, instruction="make it blue")
    frame = await ordering.image("red", (64, 48))
    return Order(generator=generator, prompt="it goes on", seconds=2, first_frame=frame, keyframe_edit=edit)


async def test_a_paid_edit_is_quoted_billed_and_bought_once(images, runway, open_ordering):
    ordering = await open_ordering()
    order = await edit_order(ordering)
    images.create_faults, runway.create_faults = [429], [429]
    result = await ordering.buy(order)
    assert colour_of(images.tasks[0].first_frame) == "red" and colour_of(runway.tasks[0].first_frame) == "blue"
    assert result.billed == await ordering.quote(order) and result.billed.dollars == 0.39
    assert (await ordering.describe("runway", keyframe_editor="openai-images")).keyframe_edit_price.dollars == 0.15
    assert await (await open_ordering()).buy(order) == result
    assert len(images.tasks) == len(runway.tasks) == 1


async def test_an_edit_with_no_clear_answer_is_not_sent_again(images, runway, open_ordering):
    ordering = await open_ordering()
    images.create_faults = [500]
    for _ in range(2):
        with pytest.raises(OutcomeUnknown, match="openai-images") as raised:
            await ordering.submit(await edit_order(ordering))
    assert len(images.creates) == 1 and not runway.creates and KEY not in str(raised.value)


async def test_what_fails_after_a_paid_edit_shows_the_edits_bill(images, runway, open_ordering):
    ordering = await open_ordering()
    runway.create_faults, images.endings = [400], ["done", "broken"]
    refused, no_image = [await ordering.buy(await edit_order(ordering), task) for task in "ab"]
    assert "runway refused" in refused.failure.message and "not an image" in no_image.failure.message
    assert refused.billed.dollars == no_image.billed.dollars == 0.15 and not runway.tasks


async def test_no_edit_is_bought_for_an_order_that_cannot_be_served(images, runway, open_ordering, monkeypatch):
    ordering = await open_ordering()
    order = await edit_order(ordering)
    order.seconds = 11
    with pytest.raises(BadInput):
        await ordering.submit(order)
    assert not images.creates
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(NotConfigured, match="OPENAI_API_KEY"):
        await (await open_ordering()).describe("runway", keyframe_editor="openai-images")


@pytest.fixture
def omnigen(tmp_path_factory, monkeypatch):
    """The real pipeline with random weights. Where torchvision is missing, its four transforms are written out."""
    import torch
    from diffusers.pipelines.omnigen import pipeline_omnigen, processor_omnigen

    from neuse_generator.generators import pipelines
    from tests.generator.generators import tiny_pipelines

    if not importlib.util.find_spec("torchvision"):
        transforms = SimpleNamespace(
            Compose=lambda steps: lambda image: steps[2](steps[1](steps[0](image))),
            Lambda=lambda function: function,
            ToTensor=lambda: lambda image: torch.tensor(np.array(image)).permute(2, 0, 1) / 255,
            Normalize=lambda mean, std, inplace: lambda pixels: (pixels - mean[0]) / std[0],
        )
        processor = processor_omnigen.OmniGenMultiModalProcessor
        monkeypatch.setattr(processor_omnigen, "transforms", transforms, raising=False)
        monkeypatch.setattr(pipeline_omnigen, "OmniGenMultiModalProcessor", processor, raising=False)
        monkeypatch.setattr(pipelines, "require", lambda *modules: None)
    builders = {pipelines.Weights.OMNIGEN: tiny_pipelines.omnigen}
    for name, value in tiny_pipelines.save(tmp_path_factory.mktemp("omnigen"), builders).items():
        monkeypatch.setenv(name, value)
    yield
    sys.modules.pop("neuse_generator.keyframe_editors.omnigen", None)


@pytest.mark.parametrize("editor", ["tint", "openai-images", "omnigen"])
async def test_every_keyframe_editor_changes_the_frame_and_keeps_its_shape(
    editor, images, runway, open_ordering, request
):
    if editor == "omnigen":
        request.getfixturevalue("omnigen")
    ordering = await open_ordering()
    order = await edit_order(ordering, editor)
    order.keyframe_edit.instruction += " <|image_2|>"
    order.size.width, order.size.height = 1280, 720
    assert (await ordering.buy(order)).HasField("footage")
    sent = np.asarray(runway.tasks[0].first_frame, int)
    assert not sent[:, :150].any() and not sent[:, -150:].any()  # 4:3 between bars
    assert np.abs(sent[:, 160:-160] - (220, 30, 30)).mean() > 20
