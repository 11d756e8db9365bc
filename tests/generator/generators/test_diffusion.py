"""The real pipeline classes, with small random weights."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from neuse.errors import NotConfigured
from neuse.v1.generator_pb2 import Order
from neuse_client.client import Client
from neuse_client.options import RepairOptions
from neuse_common.video import frames
from neuse_generator.footage import write_video
from neuse_generator.generators.pipelines import GIB, Pipelines, chosen_offload
from tests.generator.ordering import until
from tests.support.hosting import hosted
from tests.support.providers.openai_images import OpenAIImagesProvider


@pytest.mark.parametrize(("name", "model"), [("cogvideox", ""), ("wan", "wan2.1-14b"), ("ltx", "")])
async def test_the_seed_the_prompt_and_each_keyframe_decide_the_footage(tiny_weights, open_ordering, name, model):
    ordering = await open_ordering()
    red, blue = await ordering.image("red"), await ordering.image("blue")
    usual = {"generator": name, "model": model, "prompt": "red", "seconds": 1, "seed": 1, "first_frame": red}
    changes = [{"seed": 2}, {"prompt": "green then blue"}, {"first_frame": blue}]
    if (await ordering.describe(name, model)).last_frame:
        usual["last_frame"] = red
        changes.append({"last_frame": blue})
    digests = [
        (await ordering.buy(Order(**usual | change), f"{number}")).footage.digest
        for number, change in enumerate([{}, {}, *changes])
    ]
    assert digests[0] == digests[1] and len(set(digests)) == len(changes) + 1


async def test_each_model_generates_and_repairs_through_the_whole_loop(tiny_weights, tmp_path, monkeypatch):
    never = 'EVENTUALLY ("the picture is red" AND "the picture is blue")'
    monkeypatch.setenv("NEUSE_SCORER", "colours")
    async with hosted(tmp_path, "scorer", "checker", "generator", "orchestrator") as server:
        with Client(server.host.own_address) as client:
            for name in ("cogvideox", "wan", "ltx"):
                made, repaired = tmp_path / f"{name}.mp4", tmp_path / f"{name}-repaired.mp4"
                once = RepairOptions(generator=name, max_repairs=0, segment_seconds=1, seed=1)
                cut = replace(once, max_repairs=1, cut_seconds=0.5)
                first = await asyncio.to_thread(client.generate, "red", spec=never, output=made, repair=once)
                second = await asyncio.to_thread(client.fix, made, spec=never, output=repaired, repair=cut)
                for result in (first.to_json(), second.to_json()):
                    assert result["rounds"][0]["footage"] and result["spent"] == {"seconds": 1, "dollars": 0}
                assert second.to_json()["rounds"][0]["cut_seconds"] == pytest.approx(0.5, abs=0.13)
                assert next(frames(repaired)).rgb().shape == (32, 64, 3)


async def test_steps_are_reported_and_a_cancel_stops_them(tiny_weights, open_ordering, monkeypatch):
    monkeypatch.setenv("NEUSE_DIFFUSERS_STEPS", "1000")
    ordering = await open_ordering()
    await ordering.submit(Order(generator="ltx", prompt="red", seconds=10))
    waiting = asyncio.create_task(ordering.wait())
    await until(lambda: any(progress.done == 2 and progress.total == 1000 for progress in ordering.progress))
    await ordering.cancel()
    assert (await waiting).failure.cancelled and ordering.progress[-1].done < 1000


async def test_with_no_gpu_no_weights_are_downloaded_and_no_edit_is_bought(open_ordering, provide, monkeypatch):
    images, ordering = provide(OpenAIImagesProvider), await open_ordering()
    order = Order(generator="cogvideox", prompt="red", seconds=1, first_frame=await ordering.image("red"))
    order.keyframe_edit.editor, order.keyframe_edit.instruction = "openai-images", "blue"
    monkeypatch.setattr("torch.accelerator.is_available", lambda: False)
    monkeypatch.setattr("diffusers.DiffusionPipeline.from_pretrained", lambda *_, **__: pytest.fail("it was loaded"))
    with pytest.raises(NotConfigured, match="NEUSE_DIFFUSERS_DEVICE=cpu"):
        await ordering.buy(order)
    assert not images.creates


async def test_a_model_that_cannot_run_ends_its_task_and_bills_nothing(open_ordering, monkeypatch):
    monkeypatch.setattr("torch.accelerator.is_available", lambda: False)
    monkeypatch.setattr("diffusers.DiffusionPipeline.from_pretrained", lambda *_, **__: pytest.fail("it was loaded"))
    result = await (await open_ordering()).buy(Order(generator="cogvideox", prompt="red", seconds=1))
    assert "NEUSE_DIFFUSERS_DEVICE=cpu" in result.failure.message and not result.failure.worth_retrying
    assert result.billed.seconds == 0


@pytest.mark.parametrize(("free", "offload"), [(80, "none"), (24, "model"), (12, "sequential")])
def test_offloading_follows_the_free_memory(free, offload):
    assert chosen_offload([9 * GIB, 11 * GIB, GIB], free * GIB) == offload


@pytest.mark.parametrize("size", [(64, 32), (1280, 704)])
def test_written_frames_keep_their_colours(tmp_path, size):
    write_video([Image.new("RGB", size, (200, 40, 90))] * 3, 8, tmp_path / "clip.mp4")
    pictures = [frame.rgb().astype(int) for frame in frames(tmp_path / "clip.mp4")]
    assert len(pictures) == 3 and np.abs(pictures[0] - (200, 40, 90)).max() <= 3


@pytest.mark.parametrize(
    ("name", "model", "from_image", "expected"),
    [
        ("cogvideox", "", True, {"num_frames": 49, "use_dynamic_cfg": True}),
        ("cogvideox", "", False, {"num_frames": 9}),
        ("wan", "wan2.2-a14b", False, {"guidance_scale": 4, "guidance_scale_2": 3, "flow_shift": 12}),
        ("wan", "wan2.2-a14b", True, {"guidance_scale": 3.5, "flow_shift": 3}),
    ],
)
async def test_each_model_runs_with_its_makers_settings(
    tiny_weights, open_ordering, monkeypatch, name, model, from_image, expected
):
    run, settings = Pipelines.run, {}

    def watched(self, checkpoint, steps, seed, step, **arguments):
        settings.update(self.load(checkpoint, step).scheduler.config, **arguments)
        return run(self, checkpoint, steps, seed, step, **arguments)

    monkeypatch.setattr(Pipelines, "run", watched)
    ordering = await open_ordering()
    order = Order(generator=name, model=model, prompt="red", seconds=1, negative_prompt="rain")
    order.first_frame = await ordering.image("red") if from_image else ""
    assert (await ordering.buy(order)).footage.end_seconds == pytest.approx(1, abs=0.13)
    assert {key: settings[key] for key in expected} == expected and settings["negative_prompt"].startswith("rain")
