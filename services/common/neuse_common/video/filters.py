"""Chains of FFmpeg's picture filters."""

from __future__ import annotations

import av
import av.filter

Step = tuple[str, str]  # a filter's name and its arguments


def layout_of(frame: av.VideoFrame) -> str:
    """Return all that a chain must know of its input. Frames that differ in it need chains of their own."""
    return (
        f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
        f":colorspace={frame.colorspace}:range={frame.color_range}"
    )


def chain(layout: str, steps: tuple[Step, ...]) -> av.filter.Graph:
    graph = av.filter.Graph()
    graph.threads = 1  # the codecs already use the cores
    source = graph.add("buffer", f"{layout}:time_base=1/1:pixel_aspect=1/1")
    filters = [graph.add(name, arguments or None) for name, arguments in steps]
    graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
    return graph
