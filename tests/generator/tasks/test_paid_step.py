"""One task id buys once, whatever happens to callers, processes and disks."""

import asyncio
import errno
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client import REGISTRY

from neuse.errors import BadInput, NotConfigured, NotFound, OutcomeUnknown, Overloaded
from neuse.v1.generator_pb2 import Order
from neuse_client.connection import Connection
from neuse_client.services import GeneratorClient
from tests.generator.ordering import until
from tests.support.hosting import served
from tests.support.providers.base import wait_for

ORDER = Order(generator="runway", prompt="red then blue", seconds=2)
SLOW = Order(generator="instant", model="slow", prompt="red", seconds=1)


def disk_full(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


def expire_claims(home):
    """Spare a test the wait for a dead owner's lease."""
    for claim in home.rglob("*-claim"):
        claim.write_text(json.dumps({"format": 1, "until": 0}))


async def test_replicas_that_race_on_one_task_id_buy_and_count_once(runway, open_ordering):
    def spent():
        return REGISTRY.get_sample_value("neuse_generator_spent_dollars_total", {"generator": "runway"}) or 0

    desks, before = [await open_ordering() for _ in range(3)], spent()
    results = await asyncio.gather(*(ordering.buy(ORDER) for ordering in desks * 4))
    other_order = await desks[0].buy(Order(generator="runway", prompt="green", seconds=10))
    assert len(runway.creates) == 1 and all(result == other_order for result in results)
    assert spent() - before == pytest.approx(0.24)


async def test_a_slow_answer_is_not_mistaken_for_a_dead_replica(runway, open_ordering, monkeypatch):
    monkeypatch.setattr("neuse_generator.tasks.store.LEASE_SECONDS", 1)
    owner, other = await open_ordering(), await open_ordering()
    runway.answering.clear()
    sending = asyncio.create_task(owner.submit(ORDER))
    await until(lambda: runway.creates)
    first_claim = await owner.store.read_record("tasks/task.create-claim")
    while await owner.store.read_record("tasks/task.create-claim") == first_claim:
        await asyncio.sleep(0.05)
    following = asyncio.create_task(other.buy(ORDER))
    runway.answering.set()
    await sending
    assert (await following).HasField("footage") and len(runway.creates) == 1


async def test_a_dropped_submit_still_records_the_order_so_that_another_replica_can_cancel_it(runway, open_ordering):
    owner, other = await open_ordering(), await open_ordering()
    runway.answering.clear()
    runway.finishing.clear()
    sending = asyncio.create_task(owner.submit(ORDER))
    await until(lambda: runway.creates)
    sending.cancel()
    cancelling = asyncio.create_task(other.cancel())
    runway.answering.set()
    assert (await cancelling).failure.cancelled
    assert set(map(id, runway.cancels)) == {id(runway.tasks[0])} and len(runway.creates) == 1


async def test_a_cancel_during_throttling_buys_nothing(runway, open_ordering, monkeypatch):
    monkeypatch.setenv("NEUSE_PROVIDER_POLL_SECONDS", "200")
    ordering = await open_ordering()
    runway.create_faults = [429]
    sending = asyncio.create_task(ordering.submit(ORDER))
    await until(lambda: runway.creates)
    result = await ordering.cancel()
    await sending
    assert result.failure.cancelled and result.billed.dollars == 0 and not runway.tasks


@pytest.mark.parametrize(
    ("moment", "stop"),
    [("before the answer", signal.SIGKILL), ("before the answer", signal.SIGTERM), ("after it", signal.SIGKILL)],
)
async def test_a_stopped_process_never_leads_to_a_second_purchase(runway, open_ordering, tmp_path, moment, stop):
    runway.finishing.clear()
    if moment == "before the answer":
        runway.answering.clear()
    with (
        ThreadPoolExecutor() as pool,
        served(tmp_path, "generator", env={"NEUSE_DRAIN_SECONDS": "0"}) as process,
        Connection(process.address) as connection,
    ):
        sending = pool.submit(GeneratorClient(connection).submit, "task", ORDER)
        wait_for(lambda: runway.creates if moment == "before the answer" else sending.done())
        process.send_signal(stop)
        sending.exception()  # the call ends with the server, which then has only its order left to drain
        runway.answering.set()
        process.wait(60)
    runway.finishing.set()
    expire_claims(tmp_path)

    ordering = await open_ordering()
    if (moment, stop) == ("before the answer", signal.SIGKILL):
        for call in (ordering.submit(ORDER), ordering.wait(), ordering.cancel()):
            with pytest.raises(OutcomeUnknown):
                await call
    else:
        await until(lambda: runway.file_requests)  # with nobody asking
        assert (await ordering.wait()).HasField("footage")
    assert len(runway.creates) == 1


async def test_a_full_disk_loses_neither_the_providers_task_nor_its_footage(runway, open_ordering, monkeypatch):
    ordering = await open_ordering()
    runway.answering.clear()
    sending = asyncio.create_task(ordering.submit(ORDER))
    await until(lambda: runway.creates)
    with monkeypatch.context() as patch:
        for method in ("write_record", "create_record", "put_file"):
            patch.setattr(ordering.store, method, disk_full)
        runway.answering.set()
        await sending
        with pytest.raises(Overloaded, match="disk is full"):
            await ordering.wait()
    assert (await ordering.wait()).HasField("footage")
    assert (await (await open_ordering()).buy(ORDER)).HasField("footage") and len(runway.creates) == 1


async def test_nothing_is_sent_unless_the_intent_was_recorded(runway, open_ordering, monkeypatch):
    ordering = await open_ordering()
    monkeypatch.setattr(ordering.store, "create_record", disk_full)
    with pytest.raises(Overloaded):
        await ordering.submit(ORDER)
    assert not runway.creates


async def test_footage_past_the_cap_waits_for_a_higher_one(runway, open_ordering, monkeypatch):
    monkeypatch.setenv("NEUSE_MAX_FOOTAGE_BYTES", "100")
    capped = await open_ordering()
    with pytest.raises(NotConfigured, match="NEUSE_MAX_FOOTAGE_BYTES"):
        await capped.buy(ORDER)
    monkeypatch.delenv("NEUSE_MAX_FOOTAGE_BYTES")
    assert (await (await open_ordering()).wait()).HasField("footage") and len(runway.creates) == 1


async def test_records_of_format_1_stay_readable(runway, open_ordering):
    ordering = await open_ordering()
    await ordering.buy(ORDER)
    order = {"generator": "runway", "model": "gen4.5", "prompt": "red", "seconds": 2, "size": {"width": 8, "height": 8}}
    stored = {
        "order": {"order": order, "ordered_at": 1798761600, "footage_dollars": 0.24, "edit_dollars": 0},
        "create-claim": {"until": 1798761606},
        "create": {"answer": runway.tasks[0].id},
    }
    for fact, fields in stored.items():
        await ordering.store.write_record(f"tasks/old.{fact}", json.dumps({"format": 1, **fields}).encode())
    assert await ordering.wait("old") == await ordering.wait()


async def test_local_work_reports_progress_and_is_cancelled_from_another_replica(open_ordering):
    owner, other = await open_ordering(), await open_ordering()
    await owner.submit(SLOW)
    waiting = asyncio.create_task(owner.wait())
    await until(lambda: any(progress.done for progress in owner.progress))
    await owner.submit(SLOW, "queued")
    assert (await owner.cancel("queued")).failure.cancelled and not waiting.done()
    result = await other.cancel()
    assert result.failure.cancelled and result.billed.seconds == 0 and await waiting == result


async def test_local_work_runs_again_after_a_crash(open_ordering, tmp_path):
    ordering = await open_ordering()
    first = await ordering.buy(Order(generator="instant", prompt="green", seconds=1))
    await ordering.store.delete_record("tasks/task.result")
    await ordering.store.write_record("tasks/task.work-claim", b"")
    expire_claims(tmp_path)
    assert await (await open_ordering()).wait() == first


async def test_unknown_and_malformed_task_ids(open_ordering):
    ordering = await open_ordering()
    for call in (ordering.wait, ordering.cancel):
        with pytest.raises(NotFound):
            await call("never")
        for task in ("", "../order", "a/b", "x" * 129):
            with pytest.raises(BadInput, match="task id"):
                await call(task)
    assert (await ordering.buy(Order(generator="instant", prompt="red", seconds=1), "never")).HasField("footage")
    assert not await ordering.service.busy()
