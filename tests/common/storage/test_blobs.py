"""The store, on a folder and on a real S3 server."""

import asyncio
import hashlib
import os
import subprocess
import sys
import time

import pytest

from neuse.errors import BadInput, NotConfigured, NotFound, Reason, Unavailable
from neuse.v1.media_pb2 import Blob
from neuse_common.serving.blob_servicer import receive
from neuse_common.settings import Settings
from neuse_common.storage import blobs, bucket
from neuse_common.storage.blobs import BlobStore
from tests.support.hosting import free_address
from tests.support.servers import KEYS


def use(monkeypatch, env):
    for name, value in env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.servers)])
def stores(request, tmp_path, monkeypatch):
    """The same store, as two processes see it."""
    if request.param == "folder":
        return [BlobStore(Settings(home=tmp_path)) for _ in range(2)]
    use(monkeypatch, request.getfixturevalue("seaweedfs").new_store())
    return [BlobStore(Settings(home=tmp_path / name)) for name in "ab"]


async def held(store, *digests):
    async def holds(digest):
        try:
            return await store.size(digest) >= 0
        except NotFound:
            return False

    return [await holds(digest) for digest in digests]


async def test_a_blob_reaches_whoever_shares_the_store(stores):
    content = os.urandom(6 << 20)  # more than one part of an S3 upload
    digest = await stores[0].put_bytes(content)
    assert digest == hashlib.sha256(content).hexdigest()
    assert await stores[1].size(digest) == len(content)
    paths = await asyncio.gather(*(stores[1].path(digest) for _ in range(3)))
    assert [path.read_bytes() == content for path in paths] == [True] * 3


async def test_unknown_and_malformed_names_are_refused(stores):
    for ask in (stores[0].path, stores[0].size):
        with pytest.raises(NotFound):
            await ask("0" * 64)
        with pytest.raises(BadInput):
            await ask("../" + "0" * 61)
    with pytest.raises(BadInput):
        await stores[0].write_record("tasks/../../blobs/x", b"")


async def test_only_one_creates_a_record(stores):
    won = await asyncio.gather(*(stores[n % 2].create_record("tasks/a", bytes([n])) for n in range(8)))
    assert sum(won) == 1
    assert await stores[0].read_record("tasks/a") == bytes([won.index(True)])
    assert await stores[1].list_records("tasks") == ["tasks/a"]
    for _ in range(2):
        await stores[1].delete_record("tasks/a")
    assert await stores[0].read_record("tasks/a") is None


@pytest.mark.parametrize("chunks", [[b"ab"], [b"ab", b"cd"], [b"abd"]])
async def test_an_upload_that_is_not_the_one_announced_leaves_nothing(tmp_path, chunks):
    async def content():
        for chunk in chunks:
            yield chunk

    with pytest.raises(BadInput):
        blob = Blob(digest=hashlib.sha256(b"abc").hexdigest(), size_bytes=3)
        await receive(BlobStore(Settings(home=tmp_path)), blob, content())
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


async def test_a_blob_is_on_the_disk_before_it_has_its_name(tmp_path, monkeypatch):
    store, flushed, fsync = BlobStore(Settings(home=tmp_path)), [], os.fsync
    target = await store.path(await store.put_bytes(b"film"))
    target.unlink()

    def noting(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, target.exists()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    await store.put_bytes(b"film")
    assert flushed == [(target.stat().st_ino, False), (target.parent.stat().st_ino, True)]


async def test_collecting_spares_what_is_fresh_or_pinned(stores, monkeypatch):
    loose, pinned = await stores[0].put_bytes(b"loose"), await stores[0].put_bytes(b"pinned")
    await stores[0].pin(pinned, "job")
    await stores[0].write_record("tasks/a", b"bought")
    assert (await stores[1].collect(time.time(), {})).blobs == 0

    monkeypatch.setattr(blobs, "FRESH_SECONDS", -5)
    assert (await stores[1].collect(time.time() - 60, {})).blobs == 0
    would = await stores[1].collect(time.time() + 5, {}, dry_run=True)
    assert would == await stores[1].collect(time.time() + 5, {}) == blobs.Collected(1, len(b"loose"))
    assert await held(stores[0], loose, pinned) == [False, True]
    assert await stores[0].read_record("tasks/a") == b"bought"


async def test_a_released_blob_goes_at_once_unless_held_by_another_or_used_since(stores):
    store = stores[0]
    own, shared, reused = [await store.put_bytes(name) for name in (b"own", b"shared", b"reused")]
    for digest in (own, shared, reused):
        await store.pin(digest, "old")
    await store.pin(shared, "kept")
    ended = time.time()
    await asyncio.sleep(1.01 - ended % 1)  # S3 dates are whole seconds
    await store.size(reused)
    assert (await stores[1].collect(0, {"old": ended})).blobs == 1
    assert await held(store, own, shared, reused) == [False, True, True]


async def test_a_dead_process_s_scratch_files_go_and_a_live_one_s_stay(tmp_path):
    die = (
        "import os, sys; from neuse_common.storage.scratch import Scratch; from pathlib import Path\n"
        "with Scratch(Path(sys.argv[1])).file() as path: path.write_bytes(b'half'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", die, tmp_path / "scratch"], check=True)
    store = BlobStore(Settings(home=tmp_path))
    with store.scratch_file() as path:
        path.write_bytes(b"being written")
        for folder in (tmp_path / "scratch").iterdir():
            os.utime(folder, (0, 0))
        assert (await store.collect(0, {})).freed_bytes == len(b"half")
        assert list((tmp_path / "scratch").glob("*/*")) == [path]


async def test_a_service_alone_applies_the_retention_by_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUSE_RETENTION_DAYS", "2")
    monkeypatch.setattr(blobs, "_FIRST_COLLECTION_SECONDS", 0)
    store = BlobStore(Settings(home=tmp_path))
    paths = [await store.path(await store.put_bytes(bytes([days]))) for days in (1, 3)]
    for path, days in zip(paths, (1, 3), strict=True):
        os.utime(path, (0, time.time() - days * blobs.DAY_SECONDS))
    collecting = asyncio.create_task(store.collect_forever())
    while paths[1].exists():
        await asyncio.sleep(0.01)
    collecting.cancel()
    assert paths[0].exists()


@pytest.mark.servers
async def test_the_local_cache_is_bounded(tmp_path, monkeypatch, seaweedfs):
    use(monkeypatch, seaweedfs.new_store() | {"NEUSE_STORE_CACHE_BYTES": "2500"})
    store = BlobStore(Settings(home=tmp_path))
    digests = [await store.put_bytes(bytes([number]) * 1000) for number in range(4)]
    paths = [await store.path(digest) for digest in digests]
    assert all(path.exists() for path in paths)  # their users may not have opened them yet
    monkeypatch.setattr(bucket, "IN_USE_SECONDS", 0)
    await store.path(digests[0])
    await store.put_bytes(b"x" * 1000)
    assert [path.exists() for path in paths] == [True, False, False, False]
    assert (await store.path(digests[1])).read_bytes() == b"\1" * 1000


@pytest.mark.servers
async def test_a_wrong_key_is_not_taken_for_an_outage(tmp_path, monkeypatch, seaweedfs):
    use(monkeypatch, seaweedfs.new_store() | {"AWS_SECRET_ACCESS_KEY": "wrong"})
    store = BlobStore(Settings(home=tmp_path))
    for attempt in (store.put_bytes(b"film"), store.size("0" * 64), store.collect(0, {})):
        with pytest.raises(NotConfigured, match="credentials"):
            await attempt


async def test_a_store_that_is_down_says_so(tmp_path, monkeypatch):
    use(monkeypatch, KEYS | {"NEUSE_STORE_URL": "s3://bucket/prefix", "AWS_ENDPOINT_URL": f"http://{free_address()}"})
    with pytest.raises(Unavailable, match="Cannot reach the store") as raised:
        await BlobStore(Settings(home=tmp_path)).size("0" * 64)
    assert raised.value.reason == Reason.STORE_DOWN


def test_a_store_url_of_another_kind_is_refused(tmp_path):
    with pytest.raises(NotConfigured, match="s3://"):
        BlobStore(Settings(home=tmp_path, store_url="/srv/media"))
