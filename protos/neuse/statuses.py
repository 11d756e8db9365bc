"""Turns a failed call into one of `neuse.errors`, for the client and for services that call each other.

try:
    stub.Score(request)
except grpc.RpcError as failure:
    raise error_from(failure, "the scorer at 127.0.0.1:7451") from None
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import grpc

from neuse.errors import BadInput, NeuseError, NotConfigured, TimedOut, Unauthenticated, Unreachable, error_for

# This trailer marks a status that a neuse service raised, since gRPC and proxies use the same codes themselves.
ANSWERED = ("neuse-answered", "1")
REASON_TRAILER = "neuse-reason"
# gRPC reports a connection that breaks during a call under these words, with a code that varies by release.
_BROKEN = ("Stream removed", "RST_STREAM")
_TLS_CAUSES = {
    "CERTIFICATE_VERIFY_FAILED": "its certificate has expired, or is not from an authority in NEUSE_TLS_CA",
    "Hostname Verification": "its certificate is for another name",
    "WRONG_VERSION_NUMBER": "it does not speak TLS",
}


def error_from(failure: grpc.RpcError, server: str) -> NeuseError:
    """`server` names the other end in a message, such as "the scorer at 127.0.0.1:7451"."""
    status, details = failure.code().name, failure.details() or ""
    if status == "UNAUTHENTICATED":
        return Unauthenticated(f"The token for {server} is missing or wrong; set NEUSE_TOKEN to the one it runs with.")
    metadata: Iterable[Any] = failure.trailing_metadata() or ()
    trailers = dict(list(metadata))
    if ANSWERED in trailers.items():
        return error_for(status, details, trailers.get(REASON_TRAILER, ""))
    if status == "DEADLINE_EXCEEDED":
        return TimedOut(f"No answer came from {server} before the deadline.")
    if status in ("UNAVAILABLE", "CANCELLED") or any(words in details for words in _BROKEN):
        return Unreachable(f"Cannot reach {server}: {_cause(details)}.")
    if status == "UNIMPLEMENTED":
        return NotConfigured(f"This needs a service that {server} does not run, or a newer release of it.")
    if status == "RESOURCE_EXHAUSTED" and "larger than max" in details:
        return BadInput(f"A message to or from {server} is too large ({details}).")
    return error_for(status, f"A call to {server} failed: {details.rstrip('.')}.")


def _cause(details: str) -> str:
    for words, cause in _TLS_CAUSES.items():
        if words in details:
            return cause
    if "last error" in details and details.endswith("Socket closed"):  # while connecting
        return "it closed the connection, as it does if it wants TLS or another client certificate"
    # gRPC nests its reasons, and the innermost says most.
    return details.removesuffix(": OK").rpartition(": ")[2].strip("[]. ")
