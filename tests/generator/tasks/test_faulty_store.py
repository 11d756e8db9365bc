"""Orders on an S3 server that fails in the middle of a write, or ignores its condition."""

import threading
from email.utils import formatdate

import pytest

from neuse.errors import NotConfigured, Unavailable
from neuse.v1.generator_pb2 import Order
from tests.support.hosting import free_address, run_neuse
from tests.support.providers.base import Reply, loopback_server
from tests.support.servers import KEYS

ORDER = Order(generator="runway", prompt="red then blue", seconds=2)
EMPTY_LISTING = b"<ListBucketResult></ListBucketResult>"


class SmallS3:
    """After it has stored a claim, the next `outage` requests get a 500, the claim's own first."""

    def __init__(self):
        self.objects, self.obeys_conditions, self.outage, self._failing = {}, True, 0, 0

    def answer(self, request):
        if self._failing:
            self._failing -= 1
            return Reply(status=500)
        headers = {"ETag": '"1"', "Last-Modified": formatdate(usegmt=True)}
        if request.method == "PUT":
            if self.obeys_conditions and request.headers.get("if-none-match") and request.path in self.objects:
                return Reply(status=412)
            self.objects[request.path] = request.body
            if request.path.endswith("create-claim") and self.outage:
                self._failing, self.outage = self.outage - 1, 0
                return Reply(status=500)
            return Reply(headers=headers)
        if request.method == "POST":
            keys = [part.partition("</Key>")[0] for part in request.body.decode().split("<Key>")[1:]]
            for key in keys:
                self.objects.pop(f"/bucket/{key}", None)
            deleted = "".join(f"<Deleted><Key>{key}</Key></Deleted>" for key in keys)
            return Reply(f"<DeleteResult>{deleted}</DeleteResult>".encode())
        if "list-type" in request.path:
            return Reply(EMPTY_LISTING)
        return Reply(self.objects[request.path], headers=headers) if request.path in self.objects else Reply(status=404)


@pytest.fixture
def s3(monkeypatch):
    store = SmallS3()
    with loopback_server(store.answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        place = {"NEUSE_STORE_URL": "s3://bucket/x", "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"}
        for name, value in (KEYS | place).items():
            monkeypatch.setenv(name, value)
        yield store
        server.shutdown()


async def test_a_claim_that_is_stored_but_answered_with_an_error_is_still_ours(s3, runway, open_ordering):
    s3.outage = 1
    assert (await (await open_ordering()).buy(ORDER)).HasField("footage") and len(runway.creates) == 1


async def test_a_claim_that_an_outage_left_behind_is_no_order_of_unknown_outcome(s3, runway, open_ordering):
    s3.outage, ordering = 4, await open_ordering()  # more than the S3 client's own tries
    with pytest.raises(Unavailable, match="Cannot reach the store"):
        await ordering.submit(ORDER)
    assert not runway.creates
    assert (await ordering.buy(ORDER)).HasField("footage") and len(runway.creates) == 1


async def test_a_server_that_ignores_conditions_is_refused_at_the_start_and_before_an_order(s3, runway, open_ordering):
    s3.obeys_conditions = False
    refused = run_neuse("serve", "generator", "--listen", free_address())
    assert refused.returncode == 2 and "If-None-Match" in refused.stderr
    with pytest.raises(NotConfigured, match="If-None-Match"):
        await (await open_ordering()).submit(ORDER)
    assert not runway.creates
