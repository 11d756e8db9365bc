"""Routes that look and plan. None of them buys anything."""

from __future__ import annotations

from fastapi import APIRouter, Request, Response
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Progress
from neuse_client.batch import CheckedVideo, Ranking, check_all
from neuse_client.client import Client
from neuse_client.connection import OnProgress
from neuse_client.handoff import Handoff
from neuse_client.results import Json, cost_json, translation_json
from neuse_client.ui.api import replies, requests
from neuse_client.ui.api.answers import marks_for
from neuse_client.ui.api.slow_calls import reply_to


def router(client: Client) -> APIRouter:
    routes = APIRouter(tags=["checks"])

    @routes.post("/spec", response_model=replies.Reading)
    def read_prompt(body: requests.Goal) -> Json:
        """Say which events neuse reads in a prompt, and give their formula."""
        return translation_json(
            client.spec(body.prompt, spec=body.spec, events=body.events, translator=body.translator)
        )

    @routes.post("/check", response_model=replies.Check)
    async def check(request: Request, body: requests.CheckRequest) -> Response:
        """Say whether a video shows its prompt, and what is wrong when."""
        return await reply_to(request, lambda report: client.preview(body.work(), report).to_json())

    @routes.post("/answer", response_model=replies.Answer, response_model_exclude_none=True)
    def answer(body: requests.AnswerRequest) -> Json:
        """Turn a yes or a no about one step of a check into marks, to send with later requests."""
        work = body.work()
        marks = [*work.check.marks, *marks_for(client, work, body.step, body.met, body.at_seconds)]
        return {"marks": [_message_json(mark) for mark in marks]}

    @routes.post("/rank", response_model=replies.Ranking)
    async def rank(request: Request, body: requests.RankRequest) -> Response:
        """Check takes of one prompt, and list them best first."""
        return await reply_to(request, lambda report: _rank(client, body, report))

    @routes.post("/plan", response_model=replies.Plan)
    async def plan(request: Request, body: requests.PlanRequest) -> Response:
        """Plan and price what a job for the same body would do."""
        return await reply_to(request, lambda report: _plan(client, body, report))

    @routes.post("/handoff", response_model=replies.Handoff)
    async def handoff(request: Request, body: requests.HandoffRequest) -> Response:
        """Say what to ask of any generator. To join its clip, start a job with that clip as a take."""
        return await reply_to(request, lambda report: _handoff(client, body, report))

    @routes.get("/generators", response_model=replies.Generators)
    def list_generators() -> Json:
        """List the generators that the server allows. Some may still lack their key."""
        return {"generators": list(client.generator.info().generators)}

    @routes.get("/generators/{name}", response_model=replies.Generator)
    def describe_generator(name: str, model: str = "") -> Json:
        """Say what a generator can do and what it charges, or what it lacks."""
        return _message_json(client.generator.describe(name, model))

    return routes


def _message_json(message: Message) -> Json:
    return MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)


def _rank(client: Client, body: requests.RankRequest, report: OnProgress) -> Json:
    translation = client.spec(body.prompt, spec=body.spec, events=body.events, translator=body.translator)
    goal, works = requests.Goal(prompt=body.prompt, spec=translation.spec), []
    for take in body.videos:
        check = body.check.model_copy(update={"marks": body.check.marks + take.marks})
        works.append((take.name, requests.work_of(goal, take, check)))
    checked: list[CheckedVideo] = []

    def report_takes(_: object = None) -> None:
        report(Progress(stage="Checking takes", done=len(checked), total=len(works)))

    for done in check_all(works, client.preview, report_takes):
        checked.append(done)
        report_takes()
    ranking = Ranking.of(translation, checked)
    takes = [take.to_json() | {"digest": body.videos[take.index].digest} for take in ranking.takes]
    return ranking.to_json() | {"takes": takes}


def _plan(client: Client, body: requests.PlanRequest, report: OnProgress) -> Json:
    result = client.preview(body.work(), report)
    return result.to_json() | {"price": cost_json(result.price) if result.plan else None}


def _handoff(client: Client, body: requests.HandoffRequest, report: OnProgress) -> Json:
    work = body.work()
    if body.cut_seconds is not None:
        work.repair.cut_seconds = body.cut_seconds
    result = client.preview(work, report, plan_by_hand=True)
    if not (handoff := Handoff.of(client, result)):
        raise BadInput(result.stop_reason)
    frames = {"frame": handoff.frame or None, "last_frame": handoff.last_frame or None}
    return {"prompt": handoff.prompt, "seconds": handoff.seconds, "cut_seconds": handoff.cut_seconds, **frames}
