"""Whether the scorer's memory grows with a video's length: `python -m benchmarks.scorer_memory [--json]`.

A 1080p video at 24 frames a second, which changes colour every 4 seconds, is scored at 1 and at 10 minutes, each in
a process of its own, with the default sampling. The `colours` test double stands in for the model, whose memory does
not depend on the video. The figure is the peak resident memory.
"""

import argparse
import json
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import av
import numpy as np

from neuse_scorer.backend import Context
from neuse_scorer.pipeline import Pipeline
from neuse_scorer.settings import ScorerSettings
from neuse_scorer.video_answers import Sampling
from tests.support.plugins.colours_scorer import Colours

RATE, LOOP_FRAMES = 24, 288


def write_loop(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "ultrafast", "g": "48"}, width=1920, height=1080)
        for colour in np.eye(3, dtype=np.uint8) * 200:
            frame = av.VideoFrame.from_ndarray(np.full((1080, 1920, 3), colour)).reformat(format="yuv420p")
            for _ in range(LOOP_FRAMES // 3):
                frame.pts = None
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def repeat(loop, path, minutes):
    with av.open(path, "w") as target, av.open(loop) as first:
        stream = target.add_stream_from_template(first.streams.video[0])
        for lap in range(minutes * 60 * RATE // LOOP_FRAMES):
            with av.open(loop) as source:
                for packet in filter(lambda packet: packet.size, source.demux()):
                    packet.pts = packet.dts = packet.pts + round(lap * LOOP_FRAMES / RATE / packet.time_base)
                    packet.stream = stream
                    target.mux(packet)


def score(path):
    settings = ScorerSettings()
    pipeline = Pipeline(settings, path.parent, Colours(settings))
    propositions = ["the picture is red", "the picture is green"]
    scores = pipeline.score(path, path.name, propositions, Sampling(), Context(cache=pipeline.cache))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"video_seconds": scores.duration_seconds, "samples": len(scores.times), "peak_megabytes": peak // 10**6}


def alone(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        alone(write_loop, loop := Path(folder) / "loop.mp4")  # a child would inherit this process's peak
        for minutes in (1, 10):
            repeat(loop, path := Path(folder) / f"{minutes}.mp4", minutes)
            results.append(alone(score, path))
    print(json.dumps(results, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
