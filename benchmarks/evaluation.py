"""Suites and reports: `python -m benchmarks.evaluation [--json] [--rows N] [--only check|generate|report]`.

One server hosts all services, with the instant scorer and generator of the tests. The checker (STORM), the editor,
the store and the durable jobs are the real ones. Each suite is timed as a whole `neuse eval` command, with its page.

check     Rows with a video each. No two videos are alike, so nothing comes from a cache.
generate  Rows with a prompt each, so each is a durable job. One in ten needs a repair, which is a second job.
report    `--report` for a job that joins two takes into 10 s of 720p, from footage with fine detail in motion.

`cpu_seconds` adds the server's and the command's, and says more than `seconds` on a busy machine.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
import psutil

from neuse_client import Client, RepairOptions
from neuse_client.exports import Exports
from tests.support.cluster import MAY_SPEND
from tests.support.hosting import REPOSITORY, run_neuse, served
from tests.support.plugins.painting import paint

SPEC = '"the picture is red" THEN "the picture is blue"'
ENVIRONMENT = {
    "NEUSE_SCORER": "colours",
    "NEUSE_GENERATORS": "takes,instant",
    "PYTHONPATH": str(REPOSITORY / "tests" / "support" / "plugins"),
}


def timed(server: psutil.Process, work: Callable[[], object]) -> dict:
    def cpu() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(server.cpu_times()[:2]) + time.process_time() + children.ru_utime + children.ru_stime

    cpu_before, start = cpu(), time.perf_counter()
    work()
    return {"seconds": round(time.perf_counter() - start, 2), "cpu_seconds": round(cpu() - cpu_before, 2)}


def evaluate(folder: Path, address: str, name: str, rows: list[dict], *options: str) -> None:
    suite = folder / f"{name}.jsonl"
    suite.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    done = run_neuse("eval", suite, "-o", folder / name, "--server", address, "--json", *options, timeout=3600)
    summary = json.loads(done.stdout)
    assert (summary.get("count"), summary.get("failed")) == (len(rows), 0), summary


def row(number: int, prompt: str) -> dict:
    return {"prompt": prompt, "spec": SPEC, "theme": f"theme {number % 4}", "complexity": number % 3}


def check(folder: Path, address: str, server: psutil.Process, count: int) -> dict:
    videos = [paint(colours, 2, (64, 36)) for colours in ("red blue", "red")]
    rows = [row(number, f"shot {number}") | {"video": f"{number}.mp4"} for number in range(count)]
    for number in range(count):  # players skip a `free` box, but it changes the digest
        (folder / f"{number}.mp4").write_bytes(videos[number % 2] + b"\0\0\0\x0cfree" + number.to_bytes(4))
    return {"rows": count} | timed(server, lambda: evaluate(folder, address, "check", rows))


def generate(folder: Path, address: str, server: psutil.Process, count: int) -> dict:
    rows = [row(number, f"shot {number}: red{' blue' if number % 10 else ''}") for number in range(count)]
    options = "-g", "instant", "--seconds", "2"
    return {"rows": count} | timed(server, lambda: evaluate(folder, address, "generate", rows, *options))


def film(path: Path, colour: tuple[int, int, int]) -> Path:
    texture = np.random.default_rng(0).integers(0, 70, (90, 220, 1), np.uint8).repeat(8, 0).repeat(8, 1)
    scene = texture + np.array(colour, np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=24, width=1280, height=720, options={"preset": "veryfast"})
        for index in range(240):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene[:, 2 * index : 2 * index + 1280].copy())))
        container.mux(stream.encode())
    return path


def report(folder: Path, address: str, server: psutil.Process, count: int) -> dict:
    red, blue = film(folder / "red.mp4", (180, 10, 10)), film(folder / "blue.mp4", (10, 10, 180))
    repair, page = (
        RepairOptions(takes=[blue], cut_seconds=5, max_length_seconds=10, allow_cuts=True),
        folder / "report.html",
    )
    with Client(address) as client:
        result = client.fix(red, spec=SPEC, repair=repair, output=folder / "fixed.mp4")
        assert result.satisfied
        figures = timed(server, lambda: Exports(report=page).write(client, result))
    return figures | {"video_seconds": result.outcome.video.info.duration_seconds, "mb": page.stat().st_size / 1e6}


def main() -> None:
    parts = {"check": check, "generate": generate, "report": report}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()

    os.environ.update(MAY_SPEND)
    with tempfile.TemporaryDirectory() as folder, served(Path(folder, "home"), env=ENVIRONMENT) as process:
        figures = {
            name: part(Path(folder), process.address, psutil.Process(process.pid), arguments.rows)
            for name, part in parts.items()
            if arguments.only in (None, name)
        }
    print(json.dumps(figures, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()
