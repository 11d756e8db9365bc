"""Finding a workflow's inputs, and what is particular to ComfyUI's queue. The contract suites cover the rest."""

import asyncio
import json

import pytest
from websockets.asyncio.server import serve

from neuse.errors import BadInput, NotConfigured
from neuse.v1.generator_pb2 import Order
from neuse_generator.generators.comfyui.progress import ProgressListener
from neuse_generator.generators.comfyui.workflow import Workflow
from neuse_generator.plugin import Shot, Size
from tests.generator.ordering import until
from tests.support.providers.comfyui import ComfyUIProvider, node, wan_workflow

SHOT = Shot("", "a hare", 2, Size(480, 832), seed=9, negative_prompt="rain")
ORDER = Order(generator="comfyui", prompt="red", seconds=1)


@pytest.fixture
def comfyui(provide):
    return provide(ComfyUIProvider)


@pytest.fixture
def read(tmp_path):
    def read(nodes):
        (tmp_path / "mine.json").write_text(json.dumps(nodes), encoding="utf-8-sig")
        return Workflow(tmp_path / "mine.json")

    return read


def changes(workflow, nodes, *frames, references=()):
    """Return the inputs that an order sets to something else."""
    filled = workflow.filled(SHOT, frames, references).nodes
    inputs = ((name, key, value) for name in filled for key, value in filled[name]["inputs"].items())
    return {f"{name}.{key}": value for name, key, value in inputs if nodes[name]["inputs"][key] != value}


def linked(nodes, name, **inputs):
    nodes[name]["inputs"] |= inputs
    return nodes


USUAL = {"2.text": "a hare", "3.text": "rain, blurred", "4.width": 480, "4.height": 832, "4.length": 33, "5.seed": 9}


def test_the_usual_workflow_needs_no_marks(read):
    workflow = read(nodes := wan_workflow(2))
    assert workflow.lengths() == [1, 2, 3, 4, 5]
    assert workflow.sizes() == [(832, 480), (480, 832), (640, 640)]
    assert changes(workflow, nodes, "a.png", "b.png") == USUAL | {"10.image": "a.png", "11.image": "b.png"}


def test_a_last_image_that_is_not_given_is_taken_out(read):
    filled = read(wan_workflow(2)).filled(SHOT, ["a.png"], []).nodes
    assert not {"11", "12"} & set(filled) and not [name for name in filled["4"]["inputs"] if "end" in name]
    nodes = wan_workflow(1) | {"11": node("LoadImage", "neuse:last_image", image="b.png")}
    nodes["13"] = node("ImageBatch", image1=["6", 0], image2=["11", 0])
    with pytest.raises(BadInput, match="without a last image"):
        read(linked(nodes, "7", images=["13", 0])).filled(SHOT, ["a.png"], [])


def test_values_are_set_in_the_primitives_that_hold_them(read):
    nodes = wan_workflow() | {"20": node("PrimitiveInt", value=49), "21": node("PrimitiveStringMultiline", value="a")}
    nodes = linked(linked(nodes, "4", length=["20", 0]), "2", text=["21", 0])
    found = changes(read(nodes), nodes)
    assert (found["20.value"], found["21.value"]) == (33, "a hare") and not {"4.length", "2.text"} & set(found)


def test_a_length_that_is_computed_from_a_duration_is_set_in_seconds(read):
    nodes = wan_workflow() | {"20": node("PrimitiveInt", "Duration", value=3)}
    nodes["21"] = node("ComfyMathExpression", expression="a * 16 + 1", a=["20", 0])
    workflow = read(linked(nodes, "4", length=["21", 1]))
    assert workflow.lengths() == [1, 2, 3] and changes(workflow, nodes)["20.value"] == 2


def test_a_zeroed_negative_is_no_negative_prompt(read):
    nodes = wan_workflow() | {"3": node("ConditioningZeroOut", conditioning=["2", 0])}
    assert not read(nodes).negative and changes(read(nodes), nodes)["2.text"] == "a hare"


def test_one_node_may_hold_both_prompts(read):
    nodes = wan_workflow() | {"2": node("WanVideoTextEncode", positive_prompt="a fox", negative_prompt="")}
    nodes["5"] = node("WanVideoSampler", text_embeds=["2", 0], image_embeds=["4", 0], seed=1)
    found = changes(read(nodes), nodes)
    assert (found["2.positive_prompt"], found["2.negative_prompt"]) == ("a hare", "rain")


def test_interpolated_frames_and_an_upscaler_change_neither_length_nor_size(read):
    nodes = wan_workflow() | {"20": node("RIFE VFI", frames=["6", 0], multiplier=2)}
    nodes["21"] = node("ImageScale", image=["20", 0], width=1664, height=960)
    workflow = read(linked(nodes, "7", images=["21", 0], fps=32))
    assert workflow.lengths() == [1, 2, 3, 4, 5] and changes(workflow, nodes) == USUAL


def test_lengths_keep_to_the_models_frame_counts(read):
    assert read(linked(linked(wan_workflow(), "4", length=97), "7", fps=25)).lengths() == [0.96, 1.92, 2.88, 3.84]


def test_a_reference_image_is_told_from_the_first_frame(read):
    nodes = linked(wan_workflow(1) | {"20": node("LoadImage", image="face.png")}, "4", reference_image=["20", 0])
    assert changes(read(nodes), nodes, "a.png", references=["b.png"]) == USUAL | {
        "10.image": "a.png",
        "20.image": "b.png",
    }


def test_a_prompt_in_two_parts_must_be_marked(read):
    nodes = wan_workflow() | {"20": node("CLIPTextEncode", "Style", text="film noir", clip=["1", 1])}
    nodes["21"] = node("ConditioningConcat", conditioning_to=["2", 0], conditioning_from=["20", 0])
    with pytest.raises(NotConfigured, match=r'node 2 "Positive" .* or node 20 "Style" .*; add neuse:prompt to'):
        read(linked(nodes, "5", positive=["21", 0]))
    nodes["2"]["_meta"]["title"] = "Scene neuse:prompt"
    assert changes(read(nodes), nodes) == USUAL


@pytest.mark.parametrize(
    ("other_nodes", "message"),
    [
        ({"nodes": [], "links": []}, r"Export \(API\)"),
        ({"8": node("SaveImage", images=["6", 0])}, "add neuse:output"),
        ({"20": node("SaveWEBM", images=["6", 0], fps=16)}, r"node 8 \(SaveVideo\) or node 20 \(SaveWEBM\)"),
        ({"4": node("MyLatent", count=81)}, "add neuse:frames"),
        ({"4": node("MyLatent", "neuse:frames", count=81, batch=1)}, "neuse:frames=NAME.* count, batch"),
        ({"4": node("MyLatent", "neuse:lenght", count=81)}, "the marks are"),
        ({"4": node("MyLatent", length=1)}, "set it to the longest clip"),
        ({"5": node("MySampler", positive=["2", 0], latent=["4", 0])}, "add neuse:seed"),
        ({"7": node("MyVideo", images=["6", 0])}, "add neuse:fps"),
    ],
)
def test_what_cannot_be_found_is_named_with_its_mark(read, other_nodes, message):
    with pytest.raises(NotConfigured, match=message):
        read(wan_workflow() | other_nodes)


async def test_files_are_models_and_an_edit_counts_at_once(comfyui, open_ordering):
    ordering = await open_ordering()
    comfyui.save("draft", {"nodes": []})
    can = await ordering.describe("comfyui")
    assert can.models == ["wan2.2"] and can.text_to_video and can.last_frame and not can.paid
    with pytest.raises(NotConfigured, match=r"draft\.json is not in API format"):
        await ordering.describe("comfyui", "draft")
    comfyui.save("draft", wan_workflow(1))
    assert not (await ordering.describe("comfyui", "draft")).text_to_video


async def test_errors_name_the_node(comfyui, open_ordering):
    ordering = await open_ordering()
    comfyui.endings = ["broken"]
    failure = (await ordering.buy(ORDER)).failure
    assert "node 5 (KSampler) failed: It broke for [hidden]" in failure.message and not failure.worth_retrying
    comfyui.save("wan2.2_t2v", linked(wan_workflow(), "1", ckpt_name="absent.safetensors"))
    with pytest.raises(NotConfigured, match=r"node 1 \(CheckpointLoaderSimple\): Value not in list .*absent"):
        await ordering.submit(ORDER, "again")


async def test_a_retry_is_not_answered_from_the_servers_cache(comfyui, open_ordering):
    ordering = await open_ordering()
    for task in "ab":
        await ordering.buy(ORDER, task)
    assert comfyui.tasks[0].seed != comfyui.tasks[1].seed


async def test_a_queued_task_is_removed_and_a_forgotten_one_may_be_tried_again(comfyui, open_ordering):
    ordering = await open_ordering()
    comfyui.finishing.clear()
    comfyui.held = "queued"
    for task in "ab":
        await ordering.submit(ORDER, task)
    assert (await ordering.cancel("a")).failure.cancelled and comfyui.cancels == comfyui.tasks[:1]
    comfyui.tasks[1].erased = True
    failure = (await ordering.wait("b")).failure
    assert "restarted" in failure.message and failure.worth_retrying


async def test_progress_comes_from_the_socket():
    async def report(socket):
        assert socket.request.path == "/ws?clientId=me"
        await socket.send(b"a preview image")
        await socket.send(json.dumps({"type": "progress", "data": {"value": 5, "max": 20, "node": "5"}}))
        await socket.wait_closed()
        closed.set()

    closed = asyncio.Event()
    async with serve(report, "127.0.0.1", 0) as server:
        listener = ProgressListener(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", {})
        await until(lambda: listener.share_done("me") == 0.25)
        listener.forget("me")
        await closed.wait()
