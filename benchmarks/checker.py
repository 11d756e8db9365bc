"""How fast a whole diagnosis is: the default model with each engine, against the paper's on STORM.

Run `python -m benchmarks.checker [--json]`.

The formula is a chain of six events joined by THEN. The scores are synthetic and seeded: 40 frames at two a second,
every confidence noisy, and the fourth event missing, so that both models fail the video and must diagnose it.
A diagnosis is one Verify call in this process, from request message to response message: the verdict, the weakest
proposition and the cut. The paper's is 47 STORM checks, each on an automaton built for it. The formula has been read
before, as it has in a running service. Times are medians of CPU time, with the contestants taking turns.

Growth compares 400 frames with 40, and 4,000 with 400. Memory is the peak that tracemalloc sees during a call, which
covers Python and numpy; STORM's own share follows the automaton's states, which are reported beside it.
"""

from __future__ import annotations

import argparse
import json
import statistics
import time
import tracemalloc
from itertools import pairwise

import numpy as np

from neuse.v1.checker_pb2 import VerifyRequest
from neuse.v1.media_pb2 import Scores, Track
from neuse_checker import calls
from neuse_checker.model.automaton import world_automaton
from neuse_checker.model.scores import read_scores
from neuse_checker.planning.spec import read_spec

EVENTS = [f"event {number}" for number in range(6)]
SPEC = " THEN ".join(f'"{event}"' for event in EVENTS)
MISSING = 3
FRAMES = (40, 400, 4000)
ENGINES = ("storm", "fast")
ROUNDS = 3


def synthetic_scores(frames: int) -> Scores:
    rng = np.random.default_rng(0)
    turn = np.arange(frames) * len(EVENTS) // frames
    log_odds = np.where(turn == np.arange(len(EVENTS))[:, None], 2.5, -3.5) + rng.normal(0, 0.7, (len(EVENTS), frames))
    log_odds[MISSING] = rng.normal(-4.5, 0.7, frames)
    tracks = [
        Track(proposition=event, confidences=1 / (1 + np.exp(-row)))
        for event, row in zip(EVENTS, log_odds, strict=True)
    ]
    return Scores(times=np.arange(frames) / 2, duration_seconds=frames / 2, tracks=tracks)


def diagnosis_seconds(request: VerifyRequest, repeats: int) -> float:
    start = time.process_time()
    for _ in range(repeats):
        verdict = calls.verify(request).verdict
    seconds = (time.process_time() - start) / repeats
    if verdict.weakest != EVENTS[MISSING]:
        raise RuntimeError(f"The diagnosis is wrong: {verdict.summary}")
    return seconds


def peak_bytes(request: VerifyRequest) -> int:
    tracemalloc.start()
    calls.verify(request)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def automaton_states(scores: Scores) -> int:
    spec = read_spec(SPEC)
    return world_automaton(spec.trace(read_scores(scores, EVENTS)), spec.program).states


def growth(values: list[float]) -> list[float]:
    return [round(later / earlier, 1) for earlier, later in pairwise(values)]


def measure() -> dict[str, object]:
    scores = {frames: synthetic_scores(frames) for frames in FRAMES}
    requests = {(e, n): VerifyRequest(spec=SPEC, scores=scores[n], engine=e) for e in ENGINES for n in FRAMES}
    for request in requests.values():
        calls.verify(request)
    requests["paper", 40] = VerifyRequest(spec=SPEC, scores=scores[40], engine="storm", paper=True)
    repeats = {("fast", 40): 200, ("fast", 400): 50, ("fast", 4000): 10, ("storm", 40): 20, ("storm", 400): 3}
    rounds = [
        {key: diagnosis_seconds(one, repeats.get(key, 1)) for key, one in requests.items()} for _ in range(ROUNDS)
    ]
    seconds = {key: statistics.median(times[key] for times in rounds) for key in requests}
    states = [automaton_states(scores[frames]) for frames in FRAMES]
    result: dict[str, object] = {"paper_seconds": round(seconds["paper", 40], 3), "frames": FRAMES}
    for engine in ENGINES:
        times, peaks = [seconds[engine, n] for n in FRAMES], [float(peak_bytes(requests[engine, n])) for n in FRAMES]
        result |= {
            f"{engine}_seconds": [round(value, 5) for value in times],
            f"{engine}_times_faster_than_paper": round(seconds["paper", 40] / times[0]),
            f"{engine}_time_growth": growth(times),
            f"{engine}_peak_bytes": [round(peak) for peak in peaks],
            f"{engine}_memory_growth": growth(peaks),
        }
    return result | {"automaton_states": states}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    as_json = parser.parse_args().json
    result = measure()
    print(json.dumps(result) if as_json else "\n".join(f"{name:32}{value}" for name, value in result.items()))


if __name__ == "__main__":
    main()
