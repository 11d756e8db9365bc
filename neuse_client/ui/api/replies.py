"""The API's replies, for the OpenAPI description. They hold what commands print with `--json`, and may grow."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict

from neuse_client.ui.api.requests import Mark


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class Error(Reply):
    error: str
    """One sentence for a person."""
    reason: str = ""
    """For a program, where the status is too coarse: NEEDS_BUDGET, for example."""


class Image(Reply):
    digest: str
    """The SHA-256 of the file, by which other requests name it."""
    name: str


class Video(Image):
    duration: float
    width: int
    height: int
    fps: float
    has_audio: bool


class Cost(Reply):
    dollars: float
    seconds: float
    """Of generated video."""


class Reading(Reply):
    spec: str
    events: list[str]
    propositions: list[str]
    ignored: list[str]
    """Parts of the prompt that are not checked."""
    warnings: list[str]
    doubtful: bool
    """A main event may be lost. Nothing is bought until the request is `confirmed` or gives `events`."""


class Step(Reply):
    description: str
    answer: Literal["pass", "fail", "unsure"]
    confidence: float
    at: float
    """The time of the frame that decided it, in seconds."""


class Problem(Reply):
    kind: str
    proposition: str
    start: float
    end: float
    description: str


class Verdict(Reply):
    satisfied: bool
    unsure: bool
    """neuse cannot tell. The video is then not satisfied."""
    summary: str
    steps: list[Step] = []


class Check(Reading, Verdict):
    probability: float
    problems: list[Problem]
    cut_seconds: float | None
    """A repair can keep the video up to here."""
    duration: float
    times: list[float]
    scores: dict[str, list[float]]
    """For each proposition, its confidence at each of the times."""
    estimated: dict[str, list[bool]] | None = None
    """For the propositions that have any: the times whose confidence is inferred from the frames around them."""


class Answer(Reply):
    marks: list[Mark]
    """The request's marks, and after them those that say what the user answered."""


class RankedTake(Verdict):
    digest: str
    file: str
    probability: float | None
    error: str | None


class Ranking(Reading):
    satisfied: bool
    takes: list[RankedTake]
    """Best first."""


class Generation(Reply):
    problem: str
    prompt: str
    cut_seconds: float
    resume_seconds: float | None
    seconds: float
    price: Cost


class Plan(Reading):
    plan: Generation | None
    """The first generation, if one would follow."""
    stop_reason: str
    """Or why none would."""
    parts: list[Generation]
    """For a story of several clips, all of them."""
    price: Cost | None
    """Of one try: the first generation, or all the parts."""
    most: Cost | None
    """The most that a job for this request can spend."""
    needs_budget: bool


class Handoff(Reply):
    prompt: str
    seconds: float
    """The length to ask for."""
    cut_seconds: float
    frame: str | None
    """The digest of the PNG to start on. Null if the video has to be made again from the start."""
    last_frame: str | None
    """Likewise to end on, if the video's ending can stay."""


class Round(Generation):
    footage: str | None
    """The digest of what was generated, whether it was kept or not."""
    billed: Cost
    failure: str | None
    kept: bool


class Progress(Reply):
    stage: str
    done: float
    total: float
    """Zero if it is not known."""


class Job(Reading, Verdict):
    job: str
    state: Literal["queued", "running", "done", "failed", "cancelled", "paused"]
    prompt: str
    created: str
    progress: Progress
    video: str | None
    """The digest of the best video, once the job has ended."""
    flaws: list[str]
    """What a viewer would notice at a join."""
    budget: dict[Literal["budget_dollars", "budget_seconds"], float]
    spent: Cost
    rounds: list[Round]
    stop_reason: str
    error: str | None


class Jobs(Reply):
    jobs: list[Job]


class Generators(Reply):
    generators: list[str]


class Generator(Reply):
    model: str
    models: list[str]
    paid: bool
    text_to_video: bool
    image_to_video: bool
