"""Passes calls for the other services on to them, so that a client needs the orchestrator's address alone."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from neuse.v1 import checker_pb2, editor_pb2, generator_pb2, scorer_pb2
from neuse.v1.media_pb2 import Progress
from neuse_common.progress import with_progress
from neuse_orchestrator.remote.peers import Peer, Peers

_CONTRACTS = {"scorer": [scorer_pb2], "checker": [checker_pb2], "generator": [generator_pb2, editor_pb2]}
_DIGEST_FIELDS = {"digest", "left_digest", "right_digest", "first_frame", "last_frame", "take"}


def register_relays(server: grpc.aio.Server, peers: Peers, hosted: tuple[str, ...]) -> None:
    """Offer each service that is not among those hosted in this process."""
    for name in _CONTRACTS.keys() - hosted:
        for contract in _CONTRACTS[name]:
            for service in contract.DESCRIPTOR.services_by_name.values():
                handlers = {method.name: _relay(getattr(peers, name), method) for method in service.methods}
                server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])


def _relay(peer: Peer, method: MethodDescriptor) -> Any:
    requests: Any = GetMessageClass(method.input_type)
    responses: Any = GetMessageClass(method.output_type)
    open_call: Any = peer.channel.unary_stream if method.server_streaming else peer.channel.unary_unary
    path = f"/{method.containing_service.full_name}/{method.name}"
    onward = open_call(path, requests.SerializeToString, responses.FromString)

    async def with_media(response: Message) -> Message:
        for digest in _digests(response):
            await peer.fetch(digest)
        return response

    async def answer(request: Message, context: Any) -> Message:
        return await with_media(await peer.call(onward, request, list(_digests(request))))

    async def stream(request: Message, context: Any) -> AsyncIterator[Message]:
        async for update in with_progress(lambda report: peer.last(onward, request, report, list(_digests(request)))):
            yield responses(progress=update) if isinstance(update, Progress) else await with_media(update)

    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(stream, requests.FromString, responses.SerializeToString)
    return grpc.unary_unary_rpc_method_handler(answer, requests.FromString, responses.SerializeToString)


def _digests(message: Message) -> Iterator[str]:
    for field, value in message.ListFields():
        if field.name in _DIGEST_FIELDS and isinstance(value, str):
            yield value
        elif field.name == "references":
            yield from value
        elif field.message_type and not field.message_type.GetOptions().map_entry:
            for part in [value] if isinstance(value, Message) else value:
                yield from _digests(part)
