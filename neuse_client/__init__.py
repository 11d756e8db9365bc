"""The neuse client library.

from neuse_client import Client

with Client() as neuse:
    print(neuse.check("shot.mp4", "A bird lands, then flies away").summary)
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neuse_client.client import Client as Client
    from neuse_client.options import CheckOptions as CheckOptions
    from neuse_client.options import Mark as Mark
    from neuse_client.options import RepairOptions as RepairOptions

# Imported on first use, so that `neuse --help` does not wait for gRPC.
_MODULES = {"Client": "client", "CheckOptions": "options", "Mark": "options", "RepairOptions": "options"}
__all__ = ["CheckOptions", "Client", "Mark", "RepairOptions"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
