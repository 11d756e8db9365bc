import subprocess
import sys

import pytest

from neuse.errors import BadInput, NotAllowed, NotConfigured, NotFound
from neuse.v1.generator_pb2 import KeyframeEdit, Order, Size
from neuse.v1.media_pb2 import Clip, Cost
from neuse_client.connection import Connection
from neuse_client.services import GeneratorClient
from tests.support.hosting import free_address, run_neuse, served
from tests.support.plugins.painting import paint


async def test_takes_hands_back_the_whole_take_for_nothing(open_ordering):
    ordering = await open_ordering()
    order = Order(generator="takes", take=await ordering.store.put_bytes(paint("red", 3, (64, 36))), prompt="blue")
    result = await ordering.buy(order)
    assert (await ordering.describe("takes")).supplies_takes
    assert result.footage == Clip(digest=order.take, end_seconds=3)
    assert result.billed == await ordering.quote(order) == Cost()


async def test_takes_refuses_what_is_no_take(open_ordering):
    ordering = await open_ordering()
    for take, kind in [("", BadInput), ("0" * 64, NotFound), (await ordering.store.put_bytes(b"text"), BadInput)]:
        with pytest.raises(kind):
            await ordering.submit(Order(generator="takes", take=take))


def test_a_server_offers_only_what_its_operator_lists(runway, tmp_path):
    settings = {"NEUSE_GENERATORS": " instant, ", "NEUSE_KEYFRAME_EDITORS": ""}
    with served(tmp_path, "generator", env=settings) as process, Connection(process.address) as connection:
        client = GeneratorClient(connection)
        assert (client.info().generators, client.info().keyframe_editors) == (["instant", "takes"], [])
        with pytest.raises(NotAllowed, match="NEUSE_GENERATORS"):
            client.submit("task", Order(generator="runway", prompt="red", seconds=2))
        with pytest.raises(NotAllowed, match="NEUSE_KEYFRAME_EDITORS"):
            client.quote(Order(generator="instant", keyframe_edit=KeyframeEdit(editor="tint")))
        with pytest.raises(BadInput, match="no generator called 'sora'"):
            client.describe("sora")
    assert not runway.creates


@pytest.mark.parametrize(("name", "package", "extra"), [("runway", "runwayml", "runway"), ("wan", "ftfy", "diffusers")])
async def test_a_missing_extra_names_the_install_command(open_ordering, monkeypatch, name, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    for module in ("runway", "diffusion"):
        monkeypatch.delitem(sys.modules, f"neuse_generator.generators.{module}", raising=False)
    with pytest.raises(NotConfigured, match=rf'pip install "neuse\[{extra}\]"'):
        await (await open_ordering()).describe(name)


def test_starting_and_describing_a_local_model_import_nothing_heavy():
    code = (
        "import sys, neuse_generator.service, neuse_generator.generators.diffusion as models; models.Wan();"
        "print(*{'torch', 'diffusers', 'openai', 'runwayml', 'httpx2', 'moviepy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize(
    ("model", "wanted", "keyframe", "expected"),
    [
        ("gen4.5", None, None, (1280, 720)),
        ("gen4.5", None, (1080, 1920), (720, 1280)),
        ("gen4.5", (512, 512), (512, 512), (960, 960)),
        ("gen4.5", (640, 480), None, (1280, 720)),  # 1104x832 is on sale only from an image
        ("veo3.1", None, (3840, 2160), (1280, 720)),
        ("veo3.1", (3840, 2160), None, (1920, 1080)),
    ],
)
async def test_the_closest_size_is_bought(runway, open_ordering, model, wanted, keyframe, expected):
    ordering = await open_ordering()
    order = Order(generator="runway", model=model, prompt="red", seconds=4)
    if wanted:
        order.size.CopyFrom(Size(width=wanted[0], height=wanted[1]))
    if keyframe:
        order.first_frame = await ordering.image("green", keyframe)
    await ordering.submit(order)
    assert runway.tasks[0].size == expected


@pytest.mark.parametrize(
    ("name", "variable", "value"),
    [
        ("runway", "RUNWAYML_BASE_URL", "localhost:8000"),
        ("runway", "RUNWAYML_API_SECRET", "two words"),
        ("videos-api", "NEUSE_VIDEOS_API_SIZES", "wide"),
        ("videos-api", "NEUSE_VIDEOS_API_DOLLARS_PER_SECOND", "nan"),
        ("wan", "NEUSE_DIFFUSERS_SIZES", "720x480"),
        ("wan", "NEUSE_DIFFUSERS_WEIGHTS", "Wan-AI/typo=/models"),
        ("ltx", "NEUSE_DIFFUSERS_WEIGHTS", "Lightricks/LTX-Video-0.9.5=/no/such/folder"),
    ],
)
async def test_a_wrong_setting_is_named_when_describing(runway, open_ordering, monkeypatch, name, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(NotConfigured, match=variable):
        await (await open_ordering()).describe(name)


def test_an_open_orchestrator_may_not_lend_out_a_private_generator(tmp_path):
    env = {"NEUSE_TOKEN": "", "NEUSE_GENERATOR_ADDRESS": f"unix:{tmp_path}/generator.sock"}
    refused = run_neuse("serve", "orchestrator", "--listen", free_address(), env=env)
    assert refused.returncode == 2 and "could buy from the generator at unix:" in refused.stderr


def test_a_server_that_offers_a_paid_generator_needs_a_token_even_on_loopback(runway, tmp_path):
    refused = run_neuse("serve", "generator", "--listen", free_address(), env={"NEUSE_TOKEN": ""})
    assert refused.returncode == 2 and "buy from runway" in refused.stderr
    with served(tmp_path, "generator", env={"NEUSE_TOKEN": "", "NEUSE_GENERATORS": "takes"}) as process:
        assert process.poll() is None
