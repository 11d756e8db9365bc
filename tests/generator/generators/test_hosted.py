"""Each provider's documented failures, played on loopback."""

import pytest

from neuse.errors import BadInput, NotConfigured, OutcomeUnknown, Overloaded, Unavailable
from neuse.v1.generator_pb2 import Order
from tests.generator.ordering import until
from tests.support.hosting import free_address
from tests.support.providers.base import KEY
from tests.support.providers.comfyui import ComfyUIProvider
from tests.support.providers.fal import FalProvider
from tests.support.providers.google import GeminiProvider, VeoProvider
from tests.support.providers.pika import PikaProvider
from tests.support.providers.runway import RunwayProvider
from tests.support.providers.videos_api import VllmProvider

# The provider, a length that it sells, and the variables of its key and its address.
HOSTED = {
    "runway": (RunwayProvider, 2, "RUNWAYML_API_SECRET", "RUNWAYML_BASE_URL"),
    "fal": (FalProvider, 2, "FAL_KEY", "NEUSE_FAL_URL"),
    "pika": (PikaProvider, 5, "PIKA_API_KEY", "NEUSE_PIKA_URL"),
    "comfyui": (ComfyUIProvider, 1, "NEUSE_COMFYUI_API_KEY", "NEUSE_COMFYUI_URL"),
    "veo": (VeoProvider, 4, "GOOGLE_API_KEY", "GOOGLE_VERTEX_BASE_URL"),
    "gemini": (GeminiProvider, 3, "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    "videos-api": (VllmProvider, 2, "NEUSE_VIDEOS_API_KEY", "NEUSE_VIDEOS_API_URL"),
}


def all_but(*names):
    return pytest.mark.parametrize("name", [name for name in HOSTED if name not in names])


every = all_but()


@pytest.fixture
def provider(name, provide):
    return provide(HOSTED[name][0])


@pytest.fixture
def order(name):
    return Order(generator=name, prompt="red then blue", seconds=HOSTED[name][1])


@pytest.fixture
async def ordering(provider, open_ordering, tmp_path, capfd):
    """Every test here also checks that the key, which the providers echo, is in no record and no log."""
    yield await open_ordering()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    assert KEY not in "".join(capfd.readouterr())


async def failure_of(call, kind):
    with pytest.raises(kind) as raised:
        await call
    assert KEY not in str(raised.value) and str(raised.value).endswith(".")
    return str(raised.value)


@every
async def test_an_order_with_no_clear_answer_is_never_sent_again(provider, ordering, order):
    for number, fault in enumerate([500, 502, 503, 504, 408, 409, 303, "drop", "garbage"], 1):
        provider.create_faults = [fault]
        for call in (ordering.submit(order, f"{fault}"), ordering.submit(order, f"{fault}"), ordering.wait(f"{fault}")):
            assert "may or may not" in await failure_of(call, OutcomeUnknown)
        assert len(provider.creates) == number


@every
async def test_an_order_that_times_out_is_never_sent_again(provider, open_ordering, order, monkeypatch):
    monkeypatch.setenv("NEUSE_PROVIDER_TIMEOUT_SECONDS", "0.3")
    provider.answering.clear()
    await failure_of((await open_ordering()).submit(order), OutcomeUnknown)
    await until(lambda: provider.creates)
    assert len(provider.creates) == 1


@every
async def test_throttling_is_waited_out(provider, ordering, order):
    provider.create_faults = [429, 429]
    assert await ordering.colours((await ordering.buy(order)).footage) == ["red", "blue"]
    assert (len(provider.creates), len(provider.tasks)) == (3, 1)


@every
async def test_a_refusal_buys_nothing_and_frees_the_task_id(provider, ordering, order):
    for faults, kind in [([400], BadInput), ([422], BadInput), ([403], NotConfigured), ([429] * 6, Overloaded)]:
        provider.create_faults, before = list(faults), len(provider.creates)
        assert f"HTTP {faults[0]} Played a fault" in await failure_of(ordering.submit(order), kind)
        assert len(provider.creates) == before + len(faults)
    assert (await ordering.buy(order)).HasField("footage") and len(provider.tasks) == 1


@every
async def test_a_provider_that_cannot_be_reached_has_sold_nothing(name, provider, open_ordering, order, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv(HOSTED[name][3], f"http://{free_address()}")
        assert "Cannot reach" in await failure_of((await open_ordering()).submit(order), Unavailable)
    assert (await (await open_ordering()).buy(order)).HasField("footage")


@every
async def test_a_wrong_key_is_not_echoed(name, provider, ordering, order, monkeypatch):
    monkeypatch.setenv(HOSTED[name][2], f" wrong-{KEY}\n")
    assert "refused the key" in await failure_of(ordering.submit(order), NotConfigured)


@all_but("videos-api", "comfyui")
async def test_a_missing_key_is_named_when_describing(name, provider, ordering, monkeypatch):
    monkeypatch.delenv(HOSTED[name][2])
    assert HOSTED[name][2] in await failure_of(ordering.describe(name), NotConfigured)


@all_but("comfyui")
async def test_failed_tasks_say_whether_another_try_could_help(name, provider, ordering, order):
    provider.endings = ["unsafe", "broken", "cancelled"]
    unsafe, broken, cancelled = [(await ordering.buy(order, task)).failure for task in "abc"]
    assert "Flagged" in unsafe.message and not unsafe.worth_retrying and not unsafe.cancelled
    assert "It broke for [hidden]" in broken.message and broken.worth_retrying
    assert name == "pika" or (cancelled.cancelled and not cancelled.worth_retrying)
    assert len(provider.creates) == 3


@every
async def test_reads_are_retried(provider, ordering, order):
    provider.poll_faults = [500, "drop", 429, 503, "garbage", 404]
    provider.file_faults = ["not a video"]
    assert (await ordering.buy(order)).HasField("footage") and len(provider.creates) == 1


@all_but("veo")
async def test_a_failed_download_loses_nothing(provider, ordering, order):
    provider.file_faults = [403, "drop", "cut short", 500] * 3  # 403 is an expired link
    await ordering.submit(order)
    errors = []
    while provider.file_faults:
        errors.append(await failure_of(ordering.wait(), Unavailable))
    assert "could not be fetched" in errors[0] and "signature" not in errors[0]
    assert await ordering.colours((await ordering.wait()).footage) == ["red", "blue"]
    assert len(provider.creates) == 1
    assert not [request for request in provider.file_requests if KEY in str(request.headers)]


@every
async def test_a_reply_that_is_no_video_leaves_the_order_standing_for_a_later_wait(provider, ordering, order):
    provider.file_faults = ["not a video"] * 100
    assert "not a video" in await failure_of(ordering.buy(order), Unavailable)
    provider.file_faults = []
    assert (await ordering.wait()).HasField("footage") and len(provider.creates) == 1


@all_but("veo", "gemini", "pika")
async def test_cancelling_stops_the_providers_task(provider, ordering, order):
    provider.finishing.clear()
    await ordering.submit(order)
    assert (await ordering.cancel()).failure.cancelled
    assert (await ordering.wait()).failure.cancelled and provider.cancels == provider.tasks


@all_but("gemini")
async def test_cancelling_never_erases_what_has_finished(provider, open_ordering, order, monkeypatch):
    monkeypatch.setenv("NEUSE_PROVIDER_POLL_SECONDS", "600")
    ordering = await open_ordering()
    provider.finishing.clear()
    await ordering.submit(order)
    await until(lambda: provider.tasks[0].polls)
    provider.finishing.set()
    assert await ordering.colours((await ordering.cancel()).footage) == ["red", "blue"]
    assert not provider.tasks[0].erased


@pytest.mark.parametrize("name", ["runway", "veo", "pika", "videos-api"])
async def test_footage_that_was_cancelled_too_late_is_stored_with_nobody_waiting(provider, ordering, order):
    provider.finishing.clear()
    provider.held = "nearly done"
    await ordering.submit(order)
    assert await ordering.cancel() is None and await ordering.service.busy()
    provider.finishing.set()
    await ordering.idle()
    provider.tasks[0].erased = True
    assert await ordering.colours((await ordering.wait()).footage) == ["red", "blue"] and not provider.cancels


@pytest.mark.parametrize("name", ["runway"])
async def test_runways_own_bill_counts(provider, ordering, order):
    provider.endings = ["unsafe", "broken"]
    assert [(await ordering.buy(order, task)).billed.dollars for task in "ab"] == [0.24, 0]
    provider.finishing.clear()
    provider.held = "queued"
    await ordering.submit(order)
    assert (await ordering.cancel()).billed.dollars == 0


@pytest.mark.parametrize("name", ["fal"])
async def test_fals_links_cannot_lead_the_key_elsewhere_and_its_result_is_read_again(provider, ordering, order):
    provider.links_url = provider.files_url
    provider.result_faults = [504, 500, 502, 500]
    assert (await ordering.buy(order)).HasField("footage")
    assert not [request for request in provider.file_requests if "authorization" in request.headers]
    provider.result_faults = [500] * 3
    assert (await ordering.buy(order, "broken")).failure.worth_retrying


@pytest.mark.parametrize("name", ["gemini"])
@pytest.mark.parametrize("delivery", ["inline", "other host"])
async def test_gemini_delivers_in_other_ways_too(provider, ordering, order, delivery):
    provider.delivery = delivery
    assert await ordering.colours((await ordering.buy(order)).footage) == ["red", "blue"]
    assert not [request for request in provider.file_requests if "x-goog-api-key" in request.headers]


@pytest.mark.parametrize("name", ["veo"])
async def test_veo_needs_a_project_and_prefers_default_credentials_to_a_key(
    provider, open_ordering, order, monkeypatch
):
    from google.oauth2.credentials import Credentials

    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials(KEY), None))  # so nothing is looked up
    monkeypatch.setenv("GOOGLE_API_KEY", "a-key-for-gemini")
    assert (await (await open_ordering()).buy(order)).HasField("footage")
    assert provider.creates[0].path.startswith("/v1beta1/projects/studio/locations/us-central1/")
    assert "x-goog-api-key" not in provider.creates[0].headers
    monkeypatch.delenv("GOOGLE_CLOUD_PROJECT")
    assert "GOOGLE_CLOUD_PROJECT" in await failure_of((await open_ordering()).quote(order), NotConfigured)


@pytest.mark.parametrize("name", ["runway"])
async def test_a_silent_clip_is_quoted_and_billed_at_its_own_price(provider, ordering):
    for sound, dollars in [(True, 1.6), (False, 0.8)]:
        order = Order(generator="runway", model="veo3.1", prompt="red", seconds=4, sound=sound)
        assert (
            (await ordering.quote(order)).dollars == (await ordering.buy(order, f"{sound}")).billed.dollars == dollars
        )


@pytest.mark.parametrize("name", ["gemini"])
async def test_gemini_is_asked_for_one_shot_unless_the_prompt_asks_for_cuts(provider, ordering, order):
    for number, (prompt, one_shot) in enumerate([("She cuts a cake", True), ("A door. Cut to the street", False)]):
        order.prompt = prompt
        await ordering.buy(order, f"{number}")
        assert provider.tasks[-1].fields["one_shot"] == one_shot


@pytest.mark.parametrize("name", ["pika"])
async def test_a_failed_upload_to_pika_has_sold_nothing_and_storage_gets_no_key(provider, ordering, order):
    order.first_frame, provider.upload_faults = await ordering.image("red"), [500]
    assert "could not be uploaded" in await failure_of(ordering.submit(order), Unavailable)
    assert (await ordering.buy(order)).billed.dollars == 0.2 and len(provider.creates) == 1
    assert not [request for request in provider.file_requests if KEY in str(request.headers)]


async def test_pika_offers_the_models_whose_keys_are_set(provide, open_ordering):
    provide(FalProvider)
    ordering = await open_ordering()
    assert (await ordering.describe("pika")).models == ["pika-2.2"]
    assert "PIKA_API_KEY" in await failure_of(ordering.describe("pika", "pika-2.5"), NotConfigured)
    provide(PikaProvider)
    assert (await (await open_ordering()).describe("pika")).models == ["pika-2.5", "pika-2.2"]


@pytest.mark.parametrize("name", ["fal"])
async def test_a_model_that_fal_has_dropped_names_its_successor(provider, ordering):
    order = Order(generator="pika", prompt="red", seconds=5)
    provider.families["fal-ai/pika/v3"] = provider.families.pop("fal-ai/pika/v2.2")
    result = await ordering.buy(order)
    assert "its successor is pika-2.5" in result.failure.message
    assert not result.failure.worth_retrying and not result.billed.dollars
    del provider.families["fal-ai/pika/v3"]
    assert "its successor is pika-2.5" in await failure_of(ordering.submit(order, "again"), NotConfigured)


@pytest.mark.parametrize("name", ["videos-api"])
async def test_a_videos_server_needs_a_stated_price_and_gets_no_other_key(provider, ordering, order, monkeypatch):
    monkeypatch.delenv("NEUSE_VIDEOS_API_DOLLARS_PER_SECOND")
    assert "NEUSE_VIDEOS_API_DOLLARS_PER_SECOND" in await failure_of(ordering.quote(order), NotConfigured)
    monkeypatch.setenv("NEUSE_VIDEOS_API_DOLLARS_PER_SECOND", "0")
    monkeypatch.delenv("NEUSE_VIDEOS_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert "refused the key" in await failure_of(ordering.submit(order), NotConfigured)
