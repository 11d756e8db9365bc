"""Times every feature through each interface: `python -m benchmarks.interfaces [--json] [--model]`.

Each feature runs through the command, the Python client and raw gRPC, against the local daemon and against four
separate services, on a small input and on one ten times larger: 5 s and 50 s of 640x360 video, 2 and 20 events, 20
and 200 suite rows. The figure is the median of three runs after one that warms up. The scorer and the generator are
instant doubles and the score cache is off, so this is neuse's own time: decoding, checking, planning, jobs, encoding.
Raw gRPC sends requests that were built beforehand and downloads nothing.

With --model it also times the default model on the demo's footage: from a cold start to the first scored frame, a
whole check, a repeated one, a new proposition, and the daemon's peak memory.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np

from examples.demo_footage import PROMPT, write_takes
from neuse.v1 import checker_pb2, editor_pb2, media_pb2, orchestrator_pb2, scorer_pb2
from neuse.v1.checker_pb2_grpc import CheckerServiceStub
from neuse.v1.editor_pb2_grpc import EditorServiceStub
from neuse.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from neuse.v1.scorer_pb2_grpc import ScorerServiceStub
from neuse_client import CheckOptions, Client, RepairOptions
from neuse_client.exports import Exports
from neuse_client.local_daemon import LocalDaemon
from neuse_client.results import scores_json
from tests.support.cluster import SERVICES, Cluster, doubles_env
from tests.support.hosting import NEUSE

PROPOSITIONS = ["the picture is red", "the picture is blue"]
SPEC = " THEN ".join(f'"{text}"' for text in PROPOSITIONS)
RED, BLUE = (200, 40, 40), (40, 40, 200)
RUNS = 3
Run = Callable[[], object]


def film(path: Path, seconds: int, colours: list[tuple[int, int, int]]) -> Path:
    texture = np.random.default_rng(0).integers(0, 50, (45, 80, 1), np.uint8).repeat(8, 0).repeat(8, 1)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=24, width=640, height=360, options={"preset": "veryfast"})
        for index in range(seconds * 24):
            colour = np.array(colours[index * len(colours) // (seconds * 24)], np.uint8)
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.roll(texture, index, 1) + colour, format="rgb24"))
            )
        container.mux(stream.encode(None))
    return path


def command(server: str | None, *arguments: object) -> Run:
    def run() -> None:
        words = [*NEUSE, *(["--server", server] if server else []), *map(str, arguments)]
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode > 1:
            raise RuntimeError(done.stderr)

    return run


def features(
    folder: Path, scale: int, servers: dict[str, str | None]
) -> Iterator[tuple[str, Run, Run | None, Run | None]]:
    """Yield each feature's name, and a run of it through the command, the client and raw gRPC."""
    flawed, take, out = folder / f"flawed{scale}.mp4", folder / f"take{scale}.mp4", folder / "out.mp4"
    main, scorer, checker, editor = (Client(servers[name]) for name in SERVICES)
    orchestrator = OrchestratorServiceStub(main.connection.channel)
    fresh = CheckOptions(no_cache=True)

    prompt = ", and then ".join(["a man opens the door", "a dog appears"] * scale)
    translate = orchestrator_pb2.TranslateRequest(goal=orchestrator_pb2.Goal(prompt=prompt))
    yield (
        "spec",
        command(servers["orchestrator"], "spec", prompt),
        lambda: main.spec(prompt),
        lambda: orchestrator.Translate(translate),
    )

    score = scorer_pb2.ScoreRequest(digest=scorer.media.upload(flawed), propositions=PROPOSITIONS, no_cache=True)
    yield (
        "score",
        command(servers["scorer"], "score", flawed, "--no-cache", *(f"-p{text}" for text in PROPOSITIONS)),
        lambda: scorer.scorer.score(flawed, PROPOSITIONS, no_cache=True),
        lambda: list(ScorerServiceStub(scorer.connection.channel).Score(score)),
    )

    scores = scorer.scorer.score(flawed, PROPOSITIONS)
    (folder / "scores.json").write_text(json.dumps(scores_json(scores)))
    yield (
        "verify",
        command(servers["checker"], "verify", folder / "scores.json", "--spec", SPEC),
        lambda: checker.checker.verify(scores, SPEC),
        lambda: CheckerServiceStub(checker.connection.channel).Verify(
            checker_pb2.VerifyRequest(spec=SPEC, scores=scores)
        ),
    )

    for name, options in (("check", fresh), ("check, cached", None)):
        check = orchestrator_pb2.CheckRequest(work=main.work(flawed, spec=SPEC, check=options))
        yield (
            name,
            command(servers["orchestrator"], "check", flawed, "--spec", SPEC, *(["--no-cache"] if options else [])),
            lambda options=options: main.check(flawed, spec=SPEC, options=options),
            lambda check=check: list(orchestrator.Check(check)),
        )

    half = 2.5 * scale
    first, second = editor.media.upload(flawed), editor.media.upload(take)
    clips = [
        media_pb2.Clip(digest=first, end_seconds=half),
        media_pb2.Clip(digest=second, start_seconds=half, end_seconds=2 * half),
    ]
    yield (
        "splice",
        command(servers["generator"], "splice", "--clip", flawed, 0, half, "--clip", take, half, "end", "-o", out),
        lambda: editor.editor.splice([(flawed, 0, half), (take, half, None)], out),
        lambda: list(EditorServiceStub(editor.connection.channel).Render(editor_pb2.RenderRequest(clips=clips))),
    )

    def job(work: orchestrator_pb2.Work) -> Run:
        def run() -> None:
            submitted = orchestrator.SubmitJob(orchestrator_pb2.SubmitJobRequest(work=work)).job
            list(orchestrator.WatchJob(orchestrator_pb2.WatchJobRequest(id=submitted.id)))

        return run

    by_take, by_generator = RepairOptions(takes=[take]), RepairOptions(generator="instant")
    for name, repair, flags in (
        ("fix, takes", by_take, ("--take", take)),
        ("fix, generator", by_generator, ("-g", "instant")),
    ):
        yield (
            name,
            command(servers["orchestrator"], "fix", flawed, "--spec", SPEC, *flags, "--no-cache", "-o", out),
            lambda repair=repair: main.fix(flawed, spec=SPEC, repair=repair, options=fresh, output=out),
            job(main.work(flawed, spec=SPEC, check=fresh, repair=repair)),
        )

    chain = " THEN ".join([SPEC] * scale)
    yield (
        "generate",
        command(servers["orchestrator"], "generate", "--spec", chain, "-g", "instant", "-o", out),
        lambda: main.generate("", spec=chain, repair=by_generator, output=out),
        job(main.work(None, spec=chain, repair=by_generator)),
    )

    fixed, report = main.fix(flawed, spec=SPEC, repair=by_take, output=out), folder / "report.html"
    yield (
        "report",
        command(servers["orchestrator"], "jobs", "watch", fixed.job.id, "--report", report),
        lambda: Exports(report=report).write(main, fixed),
        None,
    )
    yield "jobs list", command(servers["orchestrator"], "jobs", "list"), None, None

    suite, runs = folder / "suite.jsonl", itertools.count()
    rows = ({"prompt": f"row {number}", "spec": SPEC, "video": "flawed1.mp4"} for number in range(20 * scale))
    suite.write_text("\n".join(map(json.dumps, rows)))
    results = Path(tempfile.mkdtemp(dir=folder))
    yield "eval", lambda: command(servers["orchestrator"], "eval", suite, "-o", results / str(next(runs)))(), None, None
    for client in (main, scorer, checker, editor):
        client.close()


def seconds(run: Run) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def median_seconds(run: Run) -> float:
    run()
    return round(statistics.median(seconds(run) for _ in range(RUNS)), 3)


def time_features(folder: Path, servers: dict[str, str | None]) -> dict:
    table: dict = {}
    for size, scale in (("small", 1), ("large", 10)):
        for name, *runs in features(folder, scale, servers):
            for interface, run in zip(("command", "python", "grpc"), runs, strict=True):
                if run:
                    table.setdefault(name, {}).setdefault(interface, {})[size] = median_seconds(run)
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
        print(f"{place + ', seconds (small / large)':<36}{'command':<18}{'python':<18}grpc")
        for feature, row in table.items():
            print(
                f"  {feature:<34}" + "".join(f"{cell['small']:.3f} / {cell['large']:<10.3f}" for cell in row.values())
            )
    for label, value in single.items():
        print(f"{label}: {value}")


if __name__ == "__main__":
    main()
