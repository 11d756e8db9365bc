"""Turns a failed call into one of `neuse.errors`, for the client and for services that call each other.

try:
    stub.Score(request)
except grpc.RpcError as failure:
    raise error_from(failure, "the scorer at 127.0.0.1:7451") from None
"""

from __future__ import annotations

import grpc

from neuse.errors import BadInput, NeuseError, NotConfigured, TimedOut, Unauthenticated, Unreachable, error_for

# Trailing metadata on a status that a service chose. gRPC and proxies use the same codes for failures of their own.
ANSWERED = ("neuse-answered", "1")
# gRPC reports a connection that breaks during a call under these words, with a code that varies by release.
_BROKEN = ("Stream removed", "RST_STREAM")


def error_from(failure: grpc.RpcError, server: str) -> NeuseError:
    """`server` names the other end in a message, such as "the scorer at 127.0.0.1:7451"."""
    status, details = failure.code().name, failure.details() or ""
    if status == "UNAUTHENTICATED":
        return Unauthenticated(f"The token for {server} is missing or wrong; set NEUSE_TOKEN to the one it runs with.")
    if ANSWERED in tuple(failure.trailing_metadata() or ()):
        return error_for(status, details)
    if status == "DEADLINE_EXCEEDED":
        return TimedOut(f"No answer came from {server} before the deadline.")
    if status in ("UNAVAILABLE", "CANCELLED") or any(words in details for words in _BROKEN):
        cause = details.rpartition(": ")[2].strip("[]. ")  # gRPC nests its reasons, and the innermost says most
        return Unreachable(f"Cannot reach {server}: {cause}.")
    if status == "UNIMPLEMENTED":
        return NotConfigured(f"This needs a service that {server} does not run, or a newer release of it.")
    if status == "RESOURCE_EXHAUSTED" and "larger than max" in details:
        return BadInput(f"A message to or from {server} is too large ({details}).")
    return error_for(status, f"A call to {server} failed: {details.rstrip('.')}.")
