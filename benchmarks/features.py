"""What `benchmarks.interfaces` times: one run of each feature through each interface."""

from __future__ import annotations

import itertools
import json
import subprocess
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import httpx
import numpy as np

from neuse.v1 import checker_pb2, editor_pb2, media_pb2, orchestrator_pb2, scorer_pb2
from neuse.v1.checker_pb2_grpc import CheckerServiceStub
from neuse.v1.editor_pb2_grpc import EditorServiceStub
from neuse.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from neuse.v1.scorer_pb2_grpc import ScorerServiceStub
from neuse_client import CheckOptions, Client, RepairOptions
from neuse_client.exports import Exports
from neuse_client.handoff import Handoff
from neuse_client.results import scores_json
from neuse_common import video
from tests.support.cluster import SERVICES
from tests.support.hosting import NEUSE

PROPOSITIONS = ["the picture is red", "the picture is blue"]
SPEC = " THEN ".join(f'"{text}"' for text in PROPOSITIONS)
RED, BLUE = (200, 40, 40), (40, 40, 200)
INTERFACES = ("command", "python", "grpc", "http")
FRESH = CheckOptions(no_cache=True)
EVENTS = ("A man opens the door", "A dog jumps onto a sofa")
Run = Callable[[], object]
Feature = tuple[str, dict[str, Run]]


def film(path: Path, seconds: int, colours: list[tuple[int, int, int]], seed: int = 0) -> Path:
    texture = np.random.default_rng(seed).integers(0, 50, (45, 80, 1), np.uint8).repeat(8, 0).repeat(8, 1)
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


@contextmanager
def http_api(server: str | None) -> Iterator[httpx.Client]:
    words = [*NEUSE, *(["--server", server] if server else []), "ui", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            site = json.loads(process.stdout.readline())
            headers = {"Authorization": f"Bearer {site['token']}"}
            with httpx.Client(base_url=f"{site['api']}/v1", headers=headers, timeout=600, trust_env=False) as client:
                yield client
        finally:
            process.terminate()


class Features:
    """Each of `reading`, `checking`, `repairing` and `presenting` yields features, with a run for each interface."""

    def __init__(self, folder: Path, scale: int, servers: dict[str, str | None], http: httpx.Client) -> None:
        self.folder, self.scale, self.servers, self.http = folder, scale, servers, http
        self.flawed, self.take = folder / f"flawed{scale}.mp4", folder / f"take{scale}.mp4"
        self.takes = [folder / f"other{number}.mp4" for number in range(10 * scale)]
        self.half = 2.5 * scale  # seconds
        self.clients = {name: Client(servers[name]) for name in SERVICES}
        self.main = self.clients["orchestrator"]
        self.orchestrator = OrchestratorServiceStub(self.main.connection.channel)

    def __iter__(self) -> Iterator[Feature]:
        yield from itertools.chain(self.reading(), self.checking(), self.repairing(), self.presenting())
        for client in self.clients.values():
            client.close()

    def reading(self) -> Iterator[Feature]:
        prompt = "\n".join(f"Shot {n + 1}: {EVENTS[n % 2]}." for n in range(2 * self.scale))
        translate = orchestrator_pb2.TranslateRequest(goal=orchestrator_pb2.Goal(prompt=prompt))
        yield (
            "spec",
            {
                "command": self._command("spec", prompt),
                "python": lambda: self.main.spec(prompt),
                "grpc": lambda: self.orchestrator.Translate(translate, metadata=self._token),
                "http": lambda: self._post("spec", prompt=prompt),
            },
        )

        scorer = self.clients["scorer"]
        score = scorer_pb2.ScoreRequest(
            digest=scorer.media.upload(self.flawed), propositions=PROPOSITIONS, no_cache=True
        )
        yield (
            "score",
            {
                "command": self._command(
                    "score", self.flawed, "--no-cache", *(f"-p{text}" for text in PROPOSITIONS), on="scorer"
                ),
                "python": lambda: scorer.scorer.score(self.flawed, PROPOSITIONS, no_cache=True),
                "grpc": lambda: list(ScorerServiceStub(scorer.connection.channel).Score(score, metadata=self._token)),
            },
        )
        yield "verify", self._verify(scorer.scorer.score(self.flawed, PROPOSITIONS), SPEC)

        count, random = 1000 * self.scale, np.random.default_rng(0)
        tracks = [media_pb2.Track(proposition=f"p{n}", confidences=random.random(count).tolist()) for n in range(32)]
        noisy = media_pb2.Scores(times=(np.arange(count) / 4).tolist(), duration_seconds=count / 4, tracks=tracks)
        names = [f'"{track.proposition}"' for track in tracks]
        yield "verify, noisy", self._verify(noisy, " THEN ".join(names))
        pairs = zip(names[::2], names[1::2], strict=True)
        yield "verify, noisy UNTIL", self._verify(noisy, " AND ".join(f"({a} UNTIL {b})" for a, b in pairs))

    def checking(self) -> Iterator[Feature]:
        yield "check", self._check(no_cache=True)
        yield "check, cached", self._check(no_cache=False)
        frames = [frame.rgb(640, 360) for frame in video.frames(self.flawed)]
        yield "check, frames", {"python": lambda: self.main.check(frames, spec=SPEC, fps=24, options=FRESH)}

        digests = [self.main.media.upload(take) for take in self.takes]
        yield (
            "rank",
            {
                "command": self._command("rank", *self.takes, "--spec", SPEC, "--no-cache"),
                "python": lambda: self.main.rank(self.takes, spec=SPEC, options=FRESH),
                "http": lambda: self._post("rank", videos=digests, spec=SPEC, check={"no_cache": True}),
            },
        )

        work = self.main.work(self.flawed, spec=SPEC)
        yield (
            "hand-off",
            {
                "command": self._command("check", self.flawed, "--spec", SPEC, "--handoff", self.folder / "next"),
                "python": lambda: Handoff.of(self.main, self.main.preview(work, plan_by_hand=True)),
                "http": lambda: self._post("handoff", video=work.video.digest, spec=SPEC),
            },
        )

    def repairing(self) -> Iterator[Feature]:
        editor, out = self.clients["generator"], self.folder / "out.mp4"
        clips = [
            media_pb2.Clip(digest=editor.media.upload(self.flawed), end_seconds=self.half),
            media_pb2.Clip(digest=editor.media.upload(self.take), start_seconds=self.half, end_seconds=2 * self.half),
        ]
        parts = ["--clip", self.flawed, 0, self.half, "--clip", self.take, self.half, "end"]
        render = editor_pb2.RenderRequest(clips=clips)
        yield (
            "splice",
            {
                "command": self._command("splice", *parts, "-o", out, on="generator"),
                "python": lambda: editor.editor.splice(
                    [(self.flawed, 0, self.half), (self.take, self.half, None)], out
                ),
                "grpc": lambda: list(EditorServiceStub(editor.connection.channel).Render(render, metadata=self._token)),
            },
        )
        yield "fix, a splice", self._job(self.flawed, SPEC, takes=[self.take], cut_seconds=self.half)
        yield "fix, many takes", self._job(self.folder / "flawed1.mp4", SPEC, takes=self.takes)
        yield "fix, a generator", self._job(self.flawed, SPEC, generator="instant")
        yield "generate", self._job(None, " THEN ".join([SPEC] * self.scale), generator="instant")

    def presenting(self) -> Iterator[Feature]:
        repair = RepairOptions(takes=[self.take], cut_seconds=self.half)
        fixed = self.main.fix(self.flawed, spec=SPEC, repair=repair, output=self._output(".mp4"))
        yield (
            "report",
            {
                "command": lambda: self._command("jobs", "watch", fixed.job.id, "--report", self._output(".html"))(),
                "python": lambda: Exports(report=self._output(".html")).write(self.main, fixed),
                "http": lambda: self.http.get(f"jobs/{fixed.job.id}/report").raise_for_status(),
            },
        )
        yield (
            "jobs list",
            {"command": self._command("jobs", "list"), "http": lambda: self.http.get("jobs").raise_for_status()},
        )

        suite = self.folder / "suite.jsonl"
        rows = ({"prompt": f"row {number}", "spec": SPEC, "video": "flawed1.mp4"} for number in range(20 * self.scale))
        suite.write_text("\n".join(map(json.dumps, rows)))
        yield "eval", {"command": lambda: self._command("eval", suite, "-o", self._output(""))()}

    def _verify(self, scores: media_pb2.Scores, spec: str) -> dict[str, Run]:
        checker, file = self.clients["checker"], self._output(".json")
        file.write_text(json.dumps(scores_json(scores)))
        request = checker_pb2.VerifyRequest(spec=spec, scores=scores)
        return {
            "command": self._command("verify", file, "--spec", spec, on="checker"),
            "python": lambda: checker.checker.verify(scores, spec),
            "grpc": lambda: CheckerServiceStub(checker.connection.channel).Verify(request, metadata=self._token),
        }

    def _check(self, no_cache: bool) -> dict[str, Run]:
        options = CheckOptions(no_cache=no_cache)
        request = orchestrator_pb2.CheckRequest(work=self.main.work(self.flawed, spec=SPEC, check=options))
        return {
            "command": self._command("check", self.flawed, "--spec", SPEC, *["--no-cache"] * no_cache),
            "python": lambda: self.main.check(self.flawed, spec=SPEC, options=options),
            "grpc": lambda: list(self.orchestrator.Check(request, metadata=self._token)),
            "http": lambda: self._post(
                "check", video=request.work.video.digest, spec=SPEC, check={"no_cache": no_cache}
            ),
        }

    def _job(self, given: Path | None, spec: str, **choices: Any) -> dict[str, Run]:
        repair = RepairOptions(**choices, budget_dollars=100)
        work = self.main.work(given, spec=spec, check=FRESH, repair=repair)
        words = [*(["fix", given] if given else ["generate"]), "--spec", spec, "--no-cache", "--budget", 100]
        words += [f"--take={take}" for take in repair.takes]
        words += [f"-g{repair.generator}"] if repair.generator else []
        words += [f"--cut={repair.cut_seconds}"] if repair.cut_seconds else []
        body = choices | {"takes": [take.digest for take in work.repair.takes], "budget_dollars": 100}

        def over_grpc() -> None:
            job = self.orchestrator.SubmitJob(orchestrator_pb2.SubmitJobRequest(work=work), metadata=self._token).job
            list(self.orchestrator.WatchJob(orchestrator_pb2.WatchJobRequest(id=job.id), metadata=self._token))

        def over_http() -> None:
            request = {"spec": spec, "check": {"no_cache": True}, "repair": body, "request_id": uuid.uuid4().hex}
            job = self._post("jobs", video=work.video.digest or None, **request)
            self.http.get(f"jobs/{job['job']}", params={"wait": True}).raise_for_status()

        return {
            "command": lambda: self._command(*words, "-o", self._output(".mp4"))(),
            "python": lambda: self.main.fix(
                given, spec=spec, repair=repair, options=FRESH, output=self._output(".mp4")
            ),
            "grpc": over_grpc,
            "http": over_http,
        }

    @property
    def _token(self) -> Any:
        return self.main.connection.endpoint.metadata

    def _command(self, *arguments: object, on: str = "orchestrator") -> Run:
        return command(self.servers[on], *arguments)

    def _post(self, route: str, **body: object) -> Any:
        return self.http.post(route, json=body).raise_for_status().json()

    def _output(self, suffix: str) -> Path:
        """A new name each time, since a job treats an existing file differently."""
        return self.folder / f"{uuid.uuid4().hex}{suffix}"
