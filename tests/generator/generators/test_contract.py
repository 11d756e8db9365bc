"""What every generator that makes footage owes its callers. A new one joins by adding a line to BACKENDS."""

import pytest

from neuse import plugins
from neuse.errors import BadInput
from neuse.v1.generator_pb2 import Order, Size
from neuse_common.video import probe
from tests.generator.ordering import colour_of
from tests.support.providers.comfyui import ComfyUIProvider
from tests.support.providers.fal import FalProvider
from tests.support.providers.google import GeminiProvider, VeoProvider
from tests.support.providers.pika import PikaProvider
from tests.support.providers.runway import RunwayProvider
from tests.support.providers.videos_api import SglangProvider, VllmProvider

# The plugin, and its loopback provider unless it runs locally.
BACKENDS = [
    ("instant", None),
    ("cogvideox", None),
    ("wan", None),
    ("ltx", None),
    ("runway", RunwayProvider),
    ("fal", FalProvider),
    ("pika", FalProvider),
    ("pika", PikaProvider),
    ("comfyui", ComfyUIProvider),
    ("veo", VeoProvider),
    ("gemini", GeminiProvider),
    ("videos-api", VllmProvider),
    ("videos-api", SglangProvider),
]


@pytest.fixture(params=BACKENDS, ids=lambda backend: "-".join([backend[0], getattr(backend[1], "__name__", "local")]))
def backend(request, provide):
    name, kind = request.param
    if name in ("cogvideox", "wan", "ltx"):
        request.getfixturevalue("tiny_weights")
    return name, kind and provide(kind)


def test_every_built_in_generator_is_under_contract():
    built_in = {name for name, point in plugins.installed("generators").items() if point.dist.name == "neuse"}
    assert built_in <= {"takes", *(name for name, _ in BACKENDS)}


async def test_every_declared_model_and_mode_delivers_within_its_quote(backend, open_ordering):
    name, provider = backend
    ordering = await open_ordering()
    first, last = await ordering.image("green"), await ordering.image("blue")
    for model in set((await ordering.describe(name)).models) - {"slow"}:
        can = await ordering.describe(name, model)
        modes = {(): can.text_to_video, (first,): can.image_to_video, (first, last): can.last_frame}
        for frames, offered in modes.items():
            order = Order(generator=name, model=model, prompt="red", seconds=can.offers[0].seconds, seed=7)
            order.first_frame, order.last_frame = (*frames, "", "")[:2]
            task = f"{list(can.models).index(model)}-{len(frames)}"
            if not offered:
                with pytest.raises(BadInput, match="cannot"):
                    await ordering.submit(order, task)
                continue
            price, result = await ordering.quote(order), await ordering.buy(order, task)

            clip, video = result.footage, probe(await ordering.store.path(result.footage.digest))
            assert video.duration == pytest.approx(order.seconds, abs=1.01 / video.rate)
            assert (clip.end_seconds - clip.start_seconds) == pytest.approx(video.duration - len(frames) / video.rate)
            assert clip.start_seconds == pytest.approx(bool(frames) / video.rate)
            assert clip.continues_previous == bool(frames)
            assert price == can.offers[0].price
            assert result.billed.dollars <= price.dollars and result.billed.seconds == price.seconds == order.seconds
            if provider:
                sent = provider.tasks[-1]
                images = [colour_of(image) for image in (sent.first_frame, sent.last_frame) if image]
                assert (sent.prompt, images) == ("red", ["green", "blue"][: len(frames)])
                assert sent.seed == 7 or sent.fields["takes_no_seed"]
                assert await ordering.colours(clip) == ["red"]


@pytest.mark.parametrize(("name", "kind"), [backend for backend in BACKENDS if backend[1]])
async def test_every_declared_size_and_length_is_accepted(name, kind, provide, open_ordering):
    provider = provide(kind)
    provider.endings = ["cancelled"] * 100  # only the order matters here
    ordering = await open_ordering()
    frame = await ordering.image("green")
    for model in (await ordering.describe(name)).models:
        can = await ordering.describe(name, model)
        for number in range(max(len(can.sizes), len(can.offers))):
            size, seconds = can.sizes[number % len(can.sizes)], can.offers[number % len(can.offers)].seconds
            order = Order(generator=name, model=model, prompt="red", seconds=seconds, size=size)
            order.first_frame = frame if name == "runway" else ""  # some of its sizes need one
            await ordering.buy(order, f"{len(provider.tasks)}")
            assert (provider.tasks[-1].size, provider.tasks[-1].seconds) == ((size.width, size.height), seconds)


@pytest.mark.parametrize(("name", "kind"), [backend for backend in BACKENDS if backend[1]])
async def test_references_a_negative_prompt_and_sound_are_sent_or_refused(name, kind, provide, open_ordering):
    provider = provide(kind)
    provider.endings = ["cancelled"] * 100
    ordering = await open_ordering()
    green, blue = await ordering.image("green"), await ordering.image("blue", (30, 50))

    async def sent(taken, **fields):
        order = Order(generator=name, model=can.model, prompt="red", seconds=can.offers[0].seconds, **fields)
        order.first_frame = order.first_frame if can.text_to_video else green
        if taken:
            await ordering.buy(order, f"{len(provider.tasks)}")
            return provider.tasks[-1]
        before = len(provider.creates)
        with pytest.raises(BadInput, match="takes"):
            await ordering.submit(order, "refused")
        assert len(provider.creates) == before
        return None

    for model in (await ordering.describe(name)).models:
        can = await ordering.describe(name, model, with_references=True)
        await sent(False, references=[blue] * (can.max_references + 1))
        if can.max_references:
            task = await sent(True, references=[blue] * can.max_references)
            assert [(colour_of(image), image.size) for image in task.fields["references"]] == [
                ("blue", (30, 50))
            ] * can.max_references
            if task := await sent(can.references_with_frames, references=[blue], first_frame=green):
                assert list(map(colour_of, (task.first_frame, *task.fields["references"]))) == ["green", "blue"]
        if task := await sent(can.negative_prompt, negative_prompt="rain"):
            assert task.fields["negative_prompt"].startswith("rain")
        for asked, expected in [({}, True), ({"sound": False}, False)]:
            assert (await sent(True, **asked)).fields.get("sound") == (expected if can.optional_sound else None)


async def test_an_order_that_cannot_be_served_is_refused_before_anything_is_sent(backend, open_ordering):
    name, provider = backend
    ordering = await open_ordering()
    seconds = (await ordering.describe(name)).offers[0].seconds
    refusals = [
        ({"seconds": 99}, "seconds, not 99"),
        ({"seconds": float("nan")}, "seconds, not nan"),
        ({"model": "someone/else"}, "no model called"),
        ({"model": "/etc"}, "no model called"),
        ({"prompt": " "}, "prompt is empty"),
        ({"prompt": "red " * 9000}, "limit"),
        ({"seed": -1}, "seed"),
        ({"size": Size(width=-4, height=4)}, "not a size"),
        ({"first_frame": await ordering.store.put_bytes(b"no image")}, "not a readable image"),
        ({"take": await ordering.image("red")}, "cannot use a take"),
    ]
    for change, reason in refusals:
        order = Order(**{"generator": name, "prompt": "red", "seconds": seconds} | change)
        for call in (ordering.quote, ordering.submit):
            with pytest.raises(BadInput, match=reason):
                await call(order)
    assert not provider or not provider.creates
