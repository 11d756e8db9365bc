"""The interface between a service and the process that hosts it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import grpc

from neuse.errors import NotConfigured
from neuse_common.settings import Settings

if TYPE_CHECKING:
    from neuse_common.storage.blobs import BlobStore


@dataclass(frozen=True)
class Host:
    """What a process gives to each service in it."""

    settings: Settings
    private: bool  # True in the local daemon, which only its owner can call
    services: tuple[str, ...]  # all that this process was asked to host
    own_address: str  # a private socket on which those services reach each other

    @cached_property
    def store(self) -> BlobStore:
        from neuse_common.storage.blobs import BlobStore  # the checker is installed without the media libraries

        if self.settings.replica and not self.settings.store_url:  # two generators would each buy the same order
            raise NotConfigured("Replicas must share a store; set NEUSE_STORE_URL for all of them.")
        return BlobStore(self.settings)


class Service:
    """An entry point of the group `neuse.services`. The constructor is quick: slow work belongs in `start`."""

    grpc_names: ClassVar[tuple[str, ...]]
    handles_media: ClassVar[bool] = True

    def __init__(self, host: Host) -> None:
        self.host = host

    def register(self, server: grpc.aio.Server) -> None:
        raise NotImplementedError

    async def start(self) -> None:
        """Runs once the server listens. The service reports ready when this returns. A signal cancels it."""

    async def stop(self) -> None:
        """Runs after the calls in flight have drained, even if `start` did not finish."""

    async def busy(self) -> bool:
        """Whether work is under way outside any call, so that the daemon must stay."""
        return False

    async def paid_plugins(self) -> list[str]:
        """Return the names of the plugins with which a caller could spend the operator's money."""
        return []

    def recovered_jobs(self) -> list[str]:
        """Return the ids of the jobs that an earlier process left unfinished, and that this one goes on with."""
        return []

    async def pause_jobs(self) -> list[str]:
        """Keep the unfinished jobs from going on in a later process, and return their ids."""
        return []
