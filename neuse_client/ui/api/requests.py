"""The bodies of the API's requests. A field that is not known is refused: a mistyped budget must not be ignored."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from google.protobuf.json_format import ParseDict, ParseError
from pydantic import BaseModel, ConfigDict, Field, model_validator

from neuse.errors import BadInput
from neuse.v1.orchestrator_pb2 import Work

DIGEST = r"^[0-9a-f]{64}$"
MAX_TAKES = 100

Amount = Annotated[float, Field(ge=0)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class File(Body):
    """An uploaded file. The reply to its upload will do as it is, and so will its digest as a string."""

    model_config = ConfigDict(extra="ignore")

    digest: str = Field(pattern=DIGEST)
    name: str = ""
    """A label for people."""

    @model_validator(mode="before")
    @classmethod
    def _from_digest(cls, value: Any) -> Any:
        return {"digest": value} if isinstance(value, str) else value


class Mark(Body):
    """The user's own word on a proposition, which replaces the scorer's."""

    proposition: str
    holds: bool
    start_seconds: Amount = 0
    end_seconds: Amount | None = None
    """Left out, the video's end."""


class Goal(Body):
    prompt: str = ""
    events: list[str] = []
    """The events in plain words and in order, in place of those read from the prompt."""
    spec: str = ""
    """A formula, in place of a reading of the prompt."""
    translator: str = ""
    confirmed: bool = False
    """Allows buying on a reading that is `doubtful`."""


class CheckOptions(Body):
    marks: list[Mark] = []
    """A later mark overrides an earlier one."""
    threshold: float | None = Field(default=None, gt=0, le=1)
    samples_per_second: Amount = 0
    engine: str = ""
    paper: bool = False
    no_cache: bool = False


class RepairOptions(Body):
    """The options of `neuse fix`."""

    takes: list[File] = []
    """Other takes to repair from, in place of a generator."""
    generator: str = ""
    model: str = ""
    budget_dollars: Amount | None = None
    """A hard cap on the whole job. A paid generator needs this or `budget_seconds`."""
    budget_seconds: Amount | None = None
    """A hard cap on the seconds of video that are bought."""
    max_repairs: int | None = Field(default=None, ge=0)
    policy: str = ""
    cut_seconds: Amount | None = None
    """Keep the video up to here, and none of it after."""
    segment_seconds: Amount = 0
    """The length of footage to buy."""
    max_length_seconds: Amount = 0
    crossfade_seconds: Amount = 0
    allow_cuts: bool = False
    """Accept joins that show as cuts."""
    repair_unsure: bool = False
    """Buy repairs also for a video of which neuse cannot tell."""
    image: File | None = None
    """The frame that a video made from nothing starts on."""
    last_image: File | None = None
    references: list[File] = []
    negative_prompt: str = ""
    continuation_prompt: str = ""
    """Replaces the prompt of the first continuation."""
    sound: bool | None = None
    seed: int | None = Field(default=None, ge=0)
    keyframe_editor: str = ""
    width: int = Field(default=0, ge=0)
    height: int = Field(default=0, ge=0)
    format: Literal["mp4", "mov", "webm"] = "mp4"


class CheckRequest(Goal):
    video: File
    check: CheckOptions = CheckOptions()

    def work(self) -> Work:
        return work_of(self, self.video, self.check)


class AnswerRequest(CheckRequest):
    step: int = Field(ge=0)
    """The step's place in the check's `steps`, from 0."""
    met: bool
    """Whether the video does what the step demands."""
    at_seconds: Amount | None = None
    """When it does. Left out, the step's own `at`."""


class HandoffRequest(CheckRequest):
    cut_seconds: Amount | None = None
    """Left out, neuse chooses the cut."""


class Take(File):
    marks: list[Mark] = []


class RankRequest(Goal):
    videos: list[Take] = Field(min_length=1, max_length=MAX_TAKES)
    check: CheckOptions = CheckOptions()


class PlanRequest(Goal):
    video: File | None = None
    """Left out, the first video is generated."""
    check: CheckOptions = CheckOptions()
    repair: RepairOptions

    def work(self) -> Work:
        return work_of(self, self.video, self.check, self.repair)


class JobRequest(PlanRequest):
    request_id: str = ""
    """Repeating an id returns its job and buys nothing. Give one if you may send the request again."""


class ResumeRequest(Body):
    budget_dollars: Amount | None = None
    """If either cap is given, the two replace the job's. What it has spent still counts."""
    budget_seconds: Amount | None = None
    confirmed: bool = False
    buy_again: bool = False
    """Repeat an order whose outcome is unknown, at the risk of paying twice."""


def work_of(goal: Goal, video: File | None, check: CheckOptions, repair: RepairOptions | None = None) -> Work:
    fields = {"goal": goal.model_dump(include=set(Goal.model_fields)), "check": check.model_dump()}
    if video:
        fields["video"] = video.model_dump(include=set(File.model_fields))
    if repair:
        fields["repair"] = repair.model_dump() | {"format": f"VIDEO_FORMAT_{repair.format.upper()}"}
    try:
        return ParseDict(fields, Work())
    except ParseError as error:
        raise BadInput(f"{str(error).rstrip('.')}.") from None
