"""The expected failures. A service raises one, it travels as a gRPC status, and the client raises it again.

Each message is one plain sentence for the user. Importing this module does not import gRPC.
"""

from __future__ import annotations

from enum import StrEnum


class Reason(StrEnum):
    """A stable code for programs, finer than the error's class. Messages are for people, and may change."""

    NEEDS_BUDGET = "NEEDS_BUDGET"  # paid work has no cap
    OVER_BUDGET = "OVER_BUDGET"  # the cap does not cover the next purchase
    UNCONFIRMED = "UNCONFIRMED"  # the reading of the prompt is doubtful, and the user has not agreed to it
    FUTILE = "FUTILE"  # the same purchase has already failed to help
    ORDER_LOST = "ORDER_LOST"  # the provider took the order, and now denies it or sends something that is no video
    PAUSED = "PAUSED"  # `neuse daemon stop` interrupted the job
    STORE_DOWN = "STORE_DOWN"  # the media store cannot be reached, which may be temporary


class NeuseError(Exception):
    """Base of all expected failures, and what an unexpected status becomes."""

    status = "INTERNAL"  # a name in grpc.StatusCode
    exit_code = 3

    def __init__(self, *arguments: object, reason: str = "") -> None:
        super().__init__(*arguments)
        self.reason = reason  # a Reason, one that a newer server knows, or empty


class BadInput(NeuseError):
    """The request is wrong, or past a limit."""

    status, exit_code = "INVALID_ARGUMENT", 2


class NotFound(NeuseError):
    """A digest or an id is unknown."""

    status, exit_code = "NOT_FOUND", 2


class NotConfigured(NeuseError):
    """A package, a key or a setting is missing."""

    status, exit_code = "FAILED_PRECONDITION", 2


class NotAllowed(NeuseError):
    """The server's operator did not allow this."""

    status, exit_code = "PERMISSION_DENIED", 2


class Unauthenticated(NeuseError):
    """The token is missing or wrong."""

    status, exit_code = "UNAUTHENTICATED", 2


class Overloaded(NeuseError):
    """A queue or a disk is full."""

    status = "RESOURCE_EXHAUSTED"


class Unavailable(NeuseError):
    """A server, or something that it depends on, is down or has failed."""

    status = "UNAVAILABLE"


class Unreachable(Unavailable):
    """The server itself gave no answer: it is down, shutting down, or the connection broke.

    Only the caller of that server sees this kind. Passed on to a further caller, it becomes Unavailable.
    """


class TimedOut(NeuseError):
    """The caller's deadline passed."""

    status = "DEADLINE_EXCEEDED"


class OutcomeUnknown(NeuseError):
    """A provider may or may not have taken a paid order."""

    status = "ABORTED"


# Fixed here, so that subclasses which other modules define later are never chosen.
_KINDS = {kind.status: kind for kind in NeuseError.__subclasses__()}


def error_for(status: str, message: str, reason: str = "") -> NeuseError:
    """Return the error that a gRPC status name stands for."""
    return _KINDS.get(status, NeuseError)(message, reason=reason)
