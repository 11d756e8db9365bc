"""Finding the inputs of a workflow that an order sets, and setting them.

An input is found by the names that ComfyUI's nodes use, unless a node's title marks it: "neuse:prompt", or
"neuse:frames=amount" to name one of the node's inputs.
"""

from __future__ import annotations

import copy
import json
import math
import re
import secrets
from collections.abc import Sequence
from pathlib import Path

from neuse.errors import BadInput, NotConfigured
from neuse_generator.generators.comfyui.graph import Graph, Input
from neuse_generator.plugin import HD, Shot, Size

MARK = re.compile(r"neuse:(\w+)(?:=([\w.]+))?")
# For each role, the type of its value and the usual names of its inputs.
ROLES: dict[str, tuple[type | tuple[type, ...], tuple[str, ...]]] = {
    "prompt": (str, ("text", "prompt", "positive_prompt", "value", "string")),
    "negative": (str, ("negative_prompt", "text", "prompt", "value", "string")),
    "image": (str, ("image",)),
    "last_image": (str, ("image",)),
    "reference": (str, ("image",)),
    "frames": (int, ("length", "num_frames", "frames_number", "frame_count", "video_length", "video_frames")),
    "seconds": ((int, float), ("duration", "seconds")),
    "fps": ((int, float), ("fps", "frame_rate")),
    "seed": (int, ("seed", "noise_seed")),
    "width": (int, ("width",)),
    "height": (int, ("height",)),
}
VIDEO_OUTPUTS = (("SaveVideo", "SaveWEBM", "VHS_VideoCombine"), ("SaveAnimatedWEBP",))  # the better kind first
LAST_IMAGE_INPUT = re.compile(r"(^|_)(end|last)(_|$)")
REFERENCE_INPUT = re.compile(r"(^|_)ref(erence)?(_|$)")
SIZE_MULTIPLE = 32  # suits every common video model
MAX_SECONDS = 600


class Workflow:
    def __init__(self, path: Path) -> None:
        """Raises NotConfigured, with what to change, for a file that cannot be used."""
        self.name = path.name
        self._graph = graph = Graph(self._read(path))
        self._marks = [(node, *mark) for node in graph.nodes for mark in MARK.findall(graph.title(node))]
        for node, role, _ in self._marks:
            if role not in (*ROLES, "output"):
                raise self._fault(f"marks {graph.label(node)} as {role}; the marks are {', '.join(ROLES)} and output")
        self.output = self._find_output()
        self._used = graph.upstream([self.output])
        self.prompt, self.negative = self._find_prompts()
        self.image, self.last_image, self.references = self._find_images()
        self._frames, self._seconds = self._find_length()
        self._rate = self._find_rate() if self._frames else 1
        if not 0 < self._own_seconds() <= MAX_SECONDS:
            raise self._fault(f"is set to {self._own_seconds():g} s; set it to the longest clip that it should make")
        if not (seeds := self._marked("seed") or self._usual("seed")):
            raise self._unclear("seed", "the seed", [])
        self._seeds = seeds
        self._widths, self._heights = self._find_size()

    def lengths(self) -> list[float]:
        """Return each whole second, as near as the model's frame counts allow, up to the workflow's own length."""
        longest = self._own_seconds()
        whole = range(1, math.floor(longest) + 1)
        near = [self._seconds_of(self._frame_count(seconds)) for seconds in whole] if self._frames else whole
        return sorted({round(seconds, 3) for seconds in (*near, longest) if seconds <= longest})

    def sizes(self) -> list[Size]:
        """Return the workflow's own size, then the usual other shapes at about its area."""
        if not self._widths:
            return [*HD, Size(960, 960)]  # only the shape of the frames that it is given
        own = Size(self._graph.value(self._widths[0]), self._graph.value(self._heights[0]))
        sizes = [own, Size(own.height, own.width)]
        for ratio in (16 / 9, 9 / 16, 1):
            if all(abs(math.log(size.width / size.height / ratio)) > 0.1 for size in sizes):
                sides = (math.sqrt(own.width * own.height * factor) for factor in (ratio, 1 / ratio))
                sizes.append(Size(*(max(round(side / SIZE_MULTIPLE), 1) * SIZE_MULTIPLE for side in sides)))
        return sizes

    def filled(self, shot: Shot, frames: Sequence[str], references: Sequence[str]) -> Graph:
        """Return the nodes that make a shot. The images are the server's names for them."""
        graph = Graph(copy.deepcopy(self._graph.nodes))
        # The server answers a repeated workflow from its cache, so a retry needs a seed of its own.
        seed = secrets.randbelow(2**31) if shot.seed is None else shot.seed
        values: list[tuple[Sequence[Input], object]] = [
            (self.prompt, shot.prompt),
            (self._seconds, round(shot.seconds) if shot.seconds == round(shot.seconds) else shot.seconds),
            (self._frames, self._frames and self._frame_count(shot.seconds)),
            (self._seeds, seed),
            (self._widths, shot.size.width),
            (self._heights, shot.size.height),
            *zip((self.image, self.last_image), frames, strict=False),
            *(([place], name) for place, name in zip(self.references, references, strict=False)),
        ]
        for place in self.negative:
            values.append(([place], ", ".join(filter(None, (shot.negative_prompt, graph.value(place))))))
        for places, value in values:
            for place in places:
                graph.inputs(place.node)[place.name] = value
        if len(frames) < 2:
            for place in self.last_image:
                self._disconnect(graph, place.node)
        # Previews and other outputs are left out. They take time, and ComfyUI accepts a workflow if any one output is
        # valid, which would hide errors in ours.
        return Graph({node: graph.nodes[node] for node in graph.upstream([self.output])})

    def _disconnect(self, graph: Graph, node: str) -> None:
        """Take out the last image, with the nodes that prepare it."""
        if node == self.output:
            raise BadInput(f"The workflow {self.name} cannot run without a last image; add one that needs none.")
        for place in graph.consumers(node):
            graph.inputs(place.node).pop(place.name, None)
            if not LAST_IMAGE_INPUT.search(place.name):
                self._disconnect(graph, place.node)

    def _read(self, path: Path) -> dict[str, dict[str, object]]:
        try:
            nodes = json.loads(path.read_bytes())
        except OSError as error:
            raise self._fault(f"cannot be read ({error.strerror})") from None
        except ValueError:
            nodes = None
        if not isinstance(nodes, dict) or not all(
            isinstance(node, dict) and "class_type" in node and isinstance(node.get("inputs"), dict)
            for node in nodes.values()
        ):
            raise self._fault(
                "is not in API format; open it in ComfyUI, install any missing nodes, and use Export (API)"
            )
        return nodes

    def _find_output(self) -> str:
        graph = self._graph
        found = [node for node, role, _ in self._marks if role == "output"]
        for kinds in VIDEO_OUTPUTS:
            savers = [node for node in graph.nodes if graph.kind(node) in kinds]
            found = found or [node for node in savers if graph.inputs(node).get("save_output", True)] or savers
        if len(found) != 1:
            raise self._unclear("output", "the video to keep", found)
        return found[0]

    def _find_prompts(self) -> tuple[list[Input], list[Input]]:
        graph = self._graph

        def texts_behind(name: str) -> list[Input]:
            # A node that takes both prompts passes both on, so a path through it says nothing about which is which.
            starts = map(graph.source, graph.named(self._used, [name]))
            nodes = graph.upstream(starts, skip=lambda node: {"positive", "negative"} <= graph.inputs(node).keys())
            return self._typed("prompt", graph.named(nodes, ROLES["prompt"][1]))

        negative = self._marked("negative")
        negative = negative or self._typed("negative", graph.named(self._used, ["negative_prompt"]))
        prompt = self._marked("prompt")
        if not prompt:
            anywhere = self._typed("prompt", graph.named(self._used, ["text", "prompt", "positive_prompt"]))
            prompt = [place for place in texts_behind("positive") or anywhere if place not in negative]
            if len({graph.value(place) for place in prompt}) != 1:
                raise self._unclear("prompt", "the prompt", [place.node for place in prompt])
        return prompt, negative or [place for place in texts_behind("negative") if place not in prompt]

    def _find_images(self) -> tuple[list[Input], list[Input], list[Input]]:
        graph = self._graph
        first, last, references = (self._marked(role) for role in ("image", "last_image", "reference"))
        marked = {*first, *last, *references}
        loaded = [place for place in graph.named(self._used, ["image"]) if graph.kind(place.node) == "LoadImage"]

        def feeding(pattern: re.Pattern[str]) -> list[Input]:
            places = (Input(node, name) for node in self._used for name in graph.inputs(node) if pattern.search(name))
            nodes = graph.upstream(map(graph.source, places))
            return [place for place in loaded if place.node in nodes and place not in marked]

        starts = feeding(re.compile(r"^(start|first)_(image|frame)$"))
        last = last or [place for place in feeding(LAST_IMAGE_INPUT) if place not in starts]
        references = references or [place for place in feeding(REFERENCE_INPUT) if place not in starts]
        if not first:
            first = starts or [place for place in loaded if place not in (*last, *references)]
            if len(first) > 1 or (last and not first):
                raise self._unclear("image", "the image to start on", [place.node for place in first])
        return first, last, references

    def _find_length(self) -> tuple[list[Input], list[Input]]:
        """Return the inputs that count frames, or else those that count seconds."""
        if frames := self._marked("frames"):
            return frames, []
        if seconds := self._marked("seconds"):
            return [], seconds
        frames = self._usual("frames")
        counts = {self._graph.value(place) for place in frames}
        if len(counts) == 1:
            return frames, []
        titled = [node for node in self._used if re.search("duration|seconds", self._graph.title(node), re.IGNORECASE)]
        seconds = self._usual("seconds") or self._typed("seconds", self._graph.named(titled, ["value"]))
        if frames or len(seconds) != 1:
            raise self._unclear("frames (or neuse:seconds)", "the length", [place.node for place in frames + seconds])
        return [], seconds

    def _find_rate(self) -> float:
        """Return the frames that the model makes for each second, before any are interpolated."""
        graph = self._graph
        if marked := self._marked("fps"):
            rate = float(graph.value(marked[0]))
        else:
            interpolators = [node for node in self._used if graph.kind(node).endswith("VFI")]
            multipliers = self._typed("frames", graph.named(interpolators, ["multiplier"]))
            rate = next(map(graph.value, self._usual("fps")), 0) / (math.prod(map(graph.value, multipliers)) or 1)
        if not rate > 0:
            raise self._unclear("fps", "the frames a second", [])
        return rate

    def _find_size(self) -> tuple[list[Input], list[Input]]:
        """Return the inputs that hold the size at which the model works. An upscaler's are left as they are."""
        graph = self._graph
        if (widths := self._marked("width")) and (heights := self._marked("height")):
            return widths, heights
        for place in graph.named(self._used, ROLES["frames"][1]):
            widths, heights = (self._typed(side, graph.named([place.node], [side])) for side in ("width", "height"))
            if widths and heights and min(width := graph.value(widths[0]), height := graph.value(heights[0])) > 0:
                return (
                    [other for other in self._usual("width") if graph.value(other) == width],
                    [other for other in self._usual("height") if graph.value(other) == height],
                )
        return [], []

    def _marked(self, role: str) -> list[Input]:
        """Return the inputs that node titles mark with this role."""
        graph, places = self._graph, []
        for node, _, name in (mark for mark in self._marks if mark[1] == role):
            fitting = self._typed(role, graph.named([node], [name] if name else graph.inputs(node)))
            usual = self._typed(role, graph.named([node], ROLES[role][1]))
            if not (found := fitting if len(fitting) == 1 or name else usual[:1]):
                choices = ", ".join(graph.inputs(node))
                raise self._fault(f"marks {graph.label(node)}; write neuse:{role}=NAME, with its input among {choices}")
            places += found
        return places

    def _usual(self, role: str) -> list[Input]:
        """Return the inputs that have one of this role's usual names."""
        return self._typed(role, self._graph.named(self._used, ROLES[role][1]))

    def _typed(self, role: str, places: Sequence[Input]) -> list[Input]:
        """Return where these inputs' values are written, for those that hold the role's type."""
        written = {place: self._graph.value(place) for place in map(self._graph.constant, places)}
        kinds = ROLES[role][0]
        return [place for place, value in written.items() if isinstance(value, kinds) and not isinstance(value, bool)]

    def _grid(self) -> tuple[int, int]:
        """Return (step, remainder) such that valid frame counts are k * step + remainder.

        Most models need 4k + 1 or 8k + 1 frames, and the workflow's own count shows which.
        """
        own = self._graph.value(self._frames[0])
        return next(((step, 1) for step in (8, 4) if own % step == 1), (1, 0))

    def _frame_count(self, seconds: float) -> int:
        step, remainder = self._grid()
        return max(round(seconds * self._rate / step), 1) * step + remainder

    def _seconds_of(self, frame_count: int) -> float:
        return (frame_count - self._grid()[1]) / self._rate

    def _own_seconds(self) -> float:
        own = self._graph.value((self._frames or self._seconds)[0])
        return self._seconds_of(own) if self._frames else float(own)

    def _unclear(self, mark: str, meaning: str, candidates: Sequence[str]) -> NotConfigured:
        labels = " or ".join(map(self._graph.label, dict.fromkeys(candidates)))
        found = f"could have {meaning} in {labels}" if labels else f"has no node that neuse knows to hold {meaning}"
        return self._fault(f"{found}; add neuse:{mark} to the title of the right node, and export it again")

    def _fault(self, words: str) -> NotConfigured:
        return NotConfigured(f"The workflow {self.name} {words}.")
