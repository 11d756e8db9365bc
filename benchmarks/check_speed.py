"""A check beside its alternatives: `python -m benchmarks.check_speed [--earlier NEUSE] [--peers] [--llama URL]`.

`check` times the command, from the prompt to the verdict, with the models loaded and `--no-cache`. `--earlier` names
the `neuse` program of another installation, which takes turns with this one clip by clip.

`--peers` times a frame: the same model answers the same questions about two frames a second through neuse's own graphs,
through OpenVINO's converter (`pip install nncf` for its int8) and, with `--llama`, a running llama-server. Decoding is
left out, and at most `--peer-frames` frames of each clip are run and scaled to the rest. `agreement` is the correlation
of a peer's answers with neuse's. It also gives the machine's peak for the model's largest matrix product, and a frame's
share of it.

The clips are spread evenly over `--order` and `--clips`, and two more are made from the first: one at 1080p, and one
that plays back and forth for 30 s. The demo's footage stands for a clip that the sampling was not designed on.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

from benchmarks.scorer_clips import CLIPS, read_clips
from examples.demo_footage import PROMPT, write_takes
from neuse_common import video
from neuse_scorer.backend import Context, Picture, Query
from neuse_scorer.backends.local import SMALL_MODEL, TransformersScorer
from neuse_scorer.backends.vlm import checkpoints
from neuse_scorer.backends.vlm.architectures import architecture_of
from neuse_scorer.backends.vlm.wording import question
from neuse_scorer.claims import claims
from neuse_scorer.sampling import batched
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import Sampling
from tests.support.hosting import NEUSE


def chosen_clips(arguments, folder):
    """Return (kind, path, prompt) for each clip."""
    stories = [json.loads(line) for line in (arguments.order / "order.jsonl").read_text().splitlines()]
    sets = {
        "two steps": [(arguments.order / story["file"], story["prompt"]) for story in stories],
        "generated": [(clip.path, clip.prompt) for clip in read_clips(arguments.clips)],
    }
    places = (np.arange(arguments.count) + 0.5) / arguments.count
    clips = [(kind, *each[int(place * len(each))]) for kind, each in sets.items() for place in places]
    clips.append(("demo", write_takes(folder)[0], PROMPT))
    _, path, prompt = clips[0]
    for kind, size, seconds in (("1080p", (1920, 1080), 8), ("30 s", (640, 360), 30)):
        pictures = [frame.rgb(640, 360) for frame in video.frames(path)]
        with av.open(target := folder / f"{seconds}.mp4", "w") as container:
            stream = container.add_stream("libx264", 24, {"preset": "veryfast"}, width=size[0], height=size[1])
            for pixels in islice(cycle(pictures + pictures[::-1]), 24 * seconds):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
            container.mux(stream.encode())
        clips.append((kind, target, prompt))
    return clips


def time_checks(programs, clips, folder):
    """Return {program: {kind: seconds}}, and the statements that this installation checked in each clip."""

    def run(name, *words):
        environment = os.environ | {"NEUSE_HOME": str(folder / name)}
        done = subprocess.run([*programs[name], *map(str, words), "--json"], env=environment, capture_output=True)
        if done.returncode > 1:
            raise SystemExit(f"{name}: {done.stdout.decode()}{done.stderr.decode()}")
        return json.loads(done.stdout)

    seconds, statements = defaultdict(Counter), {}
    try:
        for name in programs:
            run(name, "check", clips[0][1], "A cat sleeps, then jumps", "--no-cache")
        for kind, path, prompt in clips:
            for name in programs:
                start = time.perf_counter()
                run(name, "check", path, prompt, "--no-cache")
                seconds[name][kind] += time.perf_counter() - start
            propositions = run("neuse check", "spec", prompt)["propositions"]
            statements[path] = tuple(dict.fromkeys(claim.statement for text in propositions for claim in claims(text)))
    finally:
        for name in programs:
            run(name, "daemon", "stop")
    return seconds, statements


def time_peers(clips, statements, arguments):
    """Return {way: {kind: seconds}} for two frames a second, and the figures about those ways."""
    from benchmarks.scorer_peers import LlamaCpp, OpenVino

    ours = TransformersScorer(ScorerSettings(scorer_model=SMALL_MODEL, scorer_device="cpu"))
    ours.load(Context())
    checkpoint = checkpoints.on_disk(SMALL_MODEL)
    architecture = architecture_of(SMALL_MODEL, checkpoint.config)
    compiled = {name: OpenVino(checkpoint, architecture, "int8" in name) for name in ("OpenVINO", "OpenVINO int8")}
    peers = compiled | ({"llama.cpp": LlamaCpp(arguments.llama)} if arguments.llama else {})

    def ask(name, pictures, texts):
        if name in peers:
            return peers[name].log_odds(pictures, [question(text) for text in texts])
        queries = [Query((Picture(picture),), texts) for picture in pictures]
        return [row for batch in batched(queries, ours.batch_size) for row in ours.log_odds(batch, Context())]

    seconds, answers, warmed = defaultdict(Counter), defaultdict(list), set()
    for kind, path, _ in clips:
        properties = video.probe(path)
        times, size = Sampling().times(properties.duration), ours.picture_size(properties.width, properties.height)
        chosen = np.linspace(0, times[-1], min(arguments.peer_frames, len(times)))
        pictures = [frame.rgb(*size) for frame in video.frames_at(path, chosen)]
        for peer in compiled.values():
            peer.prepare(pictures[0])
        for name in ("neuse's graphs", *peers):
            if name != "llama.cpp" and (name, size) not in warmed:
                ask(name, [255 - picture for picture in pictures[:2]], statements[path])
                warmed.add((name, size))
            start = time.perf_counter()
            answers[name] += np.ravel(ask(name, pictures, statements[path])).tolist()
            seconds[name][kind] += (time.perf_counter() - start) * len(times) / len(pictures)
    agreement = {name: round(np.corrcoef(answers[name], answers["neuse's graphs"])[0, 1], 3) for name in peers}
    return seconds, {"agreement": agreement, **share_of_peak(ours, statements[clips[0][1]])}


def share_of_peak(backend, texts):
    """Count the operations of a 16:9 frame's linear layers and attention, and time them against bare products."""
    import torch

    from neuse_scorer.backends.vlm.int8_graphs import Graph, ops, product

    network, rows = backend._answerer._network, ops.parameter([-1, 768], np.float32)
    chain = rows
    for shape in [(3072, 768), (768, 3072)] * 6:  # in a chain, the numbers stay whole from one product to the next
        chain = product(chain, torch.randn(shape) / 50)
    graph, runs, best = Graph([rows], chain, streams=2), [[torch.rand(576, 768)]] * 4, np.inf
    for _ in range(20):
        start = time.perf_counter()
        graph.run(runs)
        best = min(best, time.perf_counter() - start)
    peak = 2 * len(runs) * 12 * 576 * 768 * 3072 / best

    text_tokens = len(network.prompt.opening(1, 0)) + sum(
        len(network.prompt.question(question(text))) for text in texts
    )
    tower = 12 * 576 * (4 * 768**2 + 2 * 768 * 3072 + 2 * 576 * 768) + 576 * 768**2 + 64 * 16 * 768 * 960
    decoder = (18 * 64 + 32 * text_tokens) * (2 * 960**2 + 2 * 960 * 320 + 3 * 960 * 2560)
    pictures = np.random.default_rng(0).integers(0, 256, (2, 4, 288, 512, 3), np.uint8)
    start = time.perf_counter()
    for batch in pictures:
        backend.log_odds([Query((Picture(picture),), texts) for picture in batch], Context())
    frame = (time.perf_counter() - start) / 8
    share = 2 * (tower + decoder) / frame / peak
    return {"peak GOP/s": round(peak / 1e9), "seconds a frame": round(frame, 3), "share of peak": round(share, 2)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--order", type=Path, default=CLIPS.with_name("order"))
    parser.add_argument("--clips", type=Path, default=CLIPS)
    parser.add_argument("--count", type=int, default=4, help="how many clips of each folder")
    parser.add_argument("--earlier")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--peer-frames", type=int, default=4)
    parser.add_argument("--llama")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    programs = {"neuse check": NEUSE} | ({"earlier check": [arguments.earlier]} if arguments.earlier else {})
    with tempfile.TemporaryDirectory() as name:
        clips, figures = chosen_clips(arguments, Path(name)), {}
        seconds, statements = time_checks(programs, clips, Path(name))
        if arguments.peers:
            print(json.dumps(seconds), file=sys.stderr)  # the peers take minutes more
            peers, figures = time_peers(clips, statements, arguments)
            seconds |= peers
    table = {way: {kind: round(value, 2) for kind, value in row.items()} for way, row in seconds.items()}
    for way, row in table.items():
        row["over a check"] = round(seconds[way].total() / seconds["neuse check"].total(), 2)
    print(json.dumps(table | figures, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
