"""Times every feature through each interface: `python -m benchmarks.interfaces [--json] [--model]`.

Each feature runs through the command, the Python client, raw gRPC and HTTP, against the local daemon and against four
separate services, on a small input and on one ten times larger: 5 s and 50 s of 640x360 video, 2 and 20 events, 20
and 200 suite rows, 10 and 100 takes, 1,000 and 10,000 noisy samples of 32 statements. The figure is the median of three
runs after one that warms up, or a single run if that took over 2 s. The scorer and the generator are instant doubles
and the score cache is off, so this is neuse's own time: decoding, checking, planning, jobs, encoding. Raw gRPC and HTTP
send requests that were built beforehand, about files already uploaded, and download nothing.

With --model it also times the default model on the demo's footage: from a cold start to the first scored frame, a
whole check, a repeated one, a new proposition, and the daemon's peak memory.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.features import BLUE, INTERFACES, RED, Features, Run, command, film, http_api
from examples.demo_footage import PROMPT, write_takes
from neuse.v1 import media_pb2
from neuse_client import Client
from neuse_client.local_daemon import LocalDaemon
from tests.support.cluster import SERVICES, Cluster, doubles_env

RUNS = 3
LONG_SECONDS = 2


def seconds(run: Run) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def median_seconds(run: Run) -> float:
    count = RUNS if seconds(run) < LONG_SECONDS else 1
    return round(statistics.median(seconds(run) for _ in range(count)), 3)


def time_features(folder: Path, servers: dict[str, str | None]) -> dict:
    table: dict = {}
    with http_api(servers["orchestrator"]) as http:
        for size, scale in (("small", 1), ("large", 10)):
            for name, runs in Features(folder, scale, servers, http):
                for interface, run in runs.items():
                    table.setdefault(name, {}).setdefault(interface, {})[size] = median_seconds(run)
                print(name, table[name], file=sys.stderr)
    return table


def time_model(folder: Path) -> dict:
    flawed, _ = write_takes(folder)
    started, first_frame = time.perf_counter(), []

    def note(progress: media_pb2.Progress) -> None:
        if progress.stage.startswith("Scoring") and progress.done > 0:
            first_frame.append(time.perf_counter() - started)

    with Client() as client:
        client.check(flawed, PROMPT, on_progress=note)
    figures = {"cold start to first scored frame": first_frame[0], "cold check": time.perf_counter() - started}
    figures["repeated check"] = seconds(command(None, "check", flawed, PROMPT))
    figures["new proposition"] = seconds(command(None, "score", flawed, "-p", "a spoon is visible"))
    figures["warm check, no cache"] = seconds(command(None, "check", flawed, PROMPT, "--no-cache"))
    status = Path(f"/proc/{LocalDaemon().start().pid}/status").read_text()
    figures["daemon's peak GB"] = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9
    return {name: round(value, 2) for name, value in figures.items()}


def on_daemon(home: Path, env: dict[str, str], measure: Callable[[], dict]) -> dict:
    os.environ.clear()
    os.environ.update(env | {"NEUSE_HOME": str(home)})
    try:
        return measure()
    finally:
        LocalDaemon().stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--model", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, doubles = Path(name), doubles_env()
        for scale in (1, 10):
            film(folder / f"flawed{scale}.mp4", 5 * scale, [RED])
            film(folder / f"take{scale}.mp4", 5 * scale, [RED, RED, BLUE])
        for number in range(100):
            film(folder / f"other{number}.mp4", 5, [BLUE, RED], seed=number + 1)
        tables = {"daemon": on_daemon(folder / "home", doubles, lambda: time_features(folder, dict.fromkeys(SERVICES)))}
        with Cluster(folder / "cluster") as cluster:
            tables["services"] = time_features(folder, {service: node.address for service, node in cluster.items()})
        single = {"--help": median_seconds(command(None, "--help"))}
        if arguments.model:
            plain = {key: value for key, value in doubles.items() if not key.startswith("NEUSE_")}
            single |= on_daemon(folder / "real", plain, lambda: time_model(folder))
    if arguments.json:
        print(json.dumps(tables | single))
        return
    for place, table in tables.items():
        print(f"{place + ', seconds (small / large)':<36}" + "".join(f"{name:<18}" for name in INTERFACES))
        for feature, row in table.items():
            cells = ("{small:.3f} / {large:.3f}".format(**row[name]) if name in row else "" for name in INTERFACES)
            print(f"  {feature:<34}" + "".join(f"{cell:<18}" for cell in cells))
    for label, value in single.items():
        print(f"{label}: {value}")


if __name__ == "__main__":
    main()
