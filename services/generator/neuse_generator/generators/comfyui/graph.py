"""A ComfyUI workflow in API format: {node id: {"class_type", "inputs", "_meta": {"title"}}}.

An input holds a value, or a link to another node's output as [node id, output index].
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple


class Input(NamedTuple):
    node: str
    name: str


@dataclass(frozen=True)
class Graph:
    nodes: dict[str, dict[str, Any]]

    def inputs(self, node: str) -> dict[str, Any]:
        inputs: dict[str, Any] = self.nodes[node]["inputs"]
        return inputs

    def kind(self, node: str) -> str:
        return str(self.nodes[node]["class_type"])

    def title(self, node: str) -> str:
        return str(self.nodes[node].get("_meta", {}).get("title", ""))

    def label(self, node: str) -> str:
        if node not in self.nodes:
            return f"node {node}"
        titled = f' "{self.title(node)}"' if self.title(node) not in ("", self.kind(node)) else ""
        return f"node {node}{titled} ({self.kind(node)})"

    def value(self, place: Input) -> Any:
        return self.inputs(place.node)[place.name]

    def source(self, place: Input) -> str | None:
        """Return the node that an input is linked to."""
        value = self.value(place)
        linked = isinstance(value, list) and len(value) == 2 and isinstance(value[0], str) and value[0] in self.nodes
        return value[0] if linked else None

    def constant(self, place: Input) -> Input:
        """Return where an input's value is written: in the primitive node that it is linked to, or else in itself."""
        source = self.source(place)
        if source and len(self.inputs(source)) == 1 and (name := next(iter(self.inputs(source)))).lower() == "value":
            return Input(source, name)
        return place

    def named(self, nodes: Iterable[str], names: Collection[str]) -> list[Input]:
        return [Input(node, name) for node in nodes for name in self.inputs(node) if name in names]

    def upstream(self, starts: Iterable[str | None], skip: Callable[[str], bool] = lambda node: False) -> list[str]:
        """Return these nodes and all that feed them, nearest first."""
        found: dict[str, None] = {}
        waiting = list(starts)
        for node in waiting:
            if node and node not in found and not skip(node):
                found[node] = None
                waiting += [self.source(Input(node, name)) for name in self.inputs(node)]
        return list(found)

    def consumers(self, node: str) -> list[Input]:
        places = (Input(other, name) for other in self.nodes for name in self.inputs(other))
        return [place for place in places if self.source(place) == node]
