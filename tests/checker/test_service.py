import grpc
import pytest

from neuse.v1 import checker_pb2 as messages
from neuse.v1.checker_pb2_grpc import CheckerServiceStub
from neuse.v1.media_pb2 import Clip
from neuse_checker import calls
from tests.checker.score_tracks import drawn
from tests.support.hosting import hosted


async def test_every_call_over_grpc(tmp_path):
    spec, scores = '"a" THEN NOT "a"', drawn(a="####")
    edit = messages.Edit(clips=[Clip(digest="x", end_seconds=1)])
    async with hosted(tmp_path, "checker") as server, grpc.aio.insecure_channel(server.host.own_address) as channel:
        stub = CheckerServiceStub(channel)
        info = await stub.Info(messages.CheckerServiceInfoRequest())
        assert ({"storm", "fast"} <= set(info.engines), info.max_propositions) == (True, 32)
        for remote, local, request in (
            (stub.Parse, calls.parse, messages.ParseRequest(spec=spec)),
            (stub.Verify, calls.verify, messages.VerifyRequest(spec=spec, scores=scores)),
            (stub.ListRepairs, calls.list_repairs, messages.ListRepairsRequest(spec=spec, segment_seconds=[5])),
            (
                stub.RateEdits,
                calls.rate_edits,
                messages.RateEditsRequest(spec=spec, sources={"x": scores}, edits=[edit]),
            ),
        ):
            assert await remote(request) == local(request)
        with pytest.raises(grpc.aio.AioRpcError) as refusal:
            await stub.Parse(messages.ParseRequest(spec='"a" THEN'))
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert "character 9" in refusal.value.details()
