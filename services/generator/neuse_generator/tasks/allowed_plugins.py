"""The plugins of one kind that requests may use. Each is constructed on first use."""

from __future__ import annotations

import asyncio
from collections.abc import Collection
from typing import Generic, TypeVar

from neuse import plugins
from neuse.errors import NotAllowed

Plugin = TypeVar("Plugin")


class AllowedPlugins(Generic[Plugin]):
    def __init__(self, kind: str, allowed: Collection[str] | None) -> None:
        """`allowed` lists the permitted names. None permits every installed plugin."""
        self._kind = kind
        self._allowed = allowed
        self._made: dict[str, Plugin] = {}

    def names(self) -> list[str]:
        return [name for name in plugins.installed(self._kind) if self._allowed is None or name in self._allowed]

    async def get(self, name: str) -> Plugin:
        if name not in self._made:
            self._made.setdefault(name, await asyncio.to_thread(self._make, name))
        return self._made[name]

    def _make(self, name: str) -> Plugin:
        if name in plugins.installed(self._kind) and name not in self.names():
            raise NotAllowed(
                f"This server does not offer the {name} {plugins.KINDS[self._kind]}; "
                f"its operator can add it to NEUSE_{self._kind.upper()}."
            )
        plugin: Plugin = plugins.load(self._kind, name)()
        return plugin
