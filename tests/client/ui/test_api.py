import hashlib
import json

import pytest

from neuse_client.ui.api import replies, requests
from neuse_client.ui.api.slow_calls import JSON_LINES
from tests.client.ui.conftest import MAX_UPLOAD_BYTES
from tests.support.plugins.painting import paint
from tests.support.presenting import then

RED_THEN_BLUE = then("red", "blue")


def upload(http, colours, seconds=2):
    return ok(http.post("/v1/videos", params={"name": f"{colours}.mp4"}, content=paint(colours, seconds, (64, 36))))


def ok(response, described=None):
    """Return a reply's JSON, which must be as the OpenAPI description says."""
    assert response.status_code == 200, response.text
    if described:
        described.model_validate(response.json(), strict=True)
    return response.json()


def test_a_check_gives_what_the_library_gives_and_can_report_progress(http, client):
    body = {"video": upload(http, "blue red"), "spec": RED_THEN_BLUE, "check": {"no_cache": True}}
    expected = client.check(paint("blue red", 2, (64, 36)), spec=RED_THEN_BLUE).to_json()
    assert ok(http.post("/v1/check", json=body), replies.Check) == expected

    *updates, last = map(json.loads, http.post("/v1/check", json=body, headers={"Accept": JSON_LINES}).iter_lines())
    assert last == {"result": expected}
    assert updates
    assert all(update["progress"]["stage"] for update in updates)

    broken = http.post("/v1/check", json=body | {"spec": "THEN"}, headers={"Accept": JSON_LINES})
    assert list(broken.json()) == ["error"]


def test_takes_are_ranked_best_first(http):
    videos = [upload(http, colours) for colours in ("green", "red blue", "red")]
    takes = ok(http.post("/v1/rank", json={"videos": videos, "spec": RED_THEN_BLUE}), replies.Ranking)["takes"]
    assert [take["satisfied"] for take in takes] == [True, False, False]
    assert (takes[0]["digest"], takes[0]["file"]) == (videos[1]["digest"], "red blue.mp4")


def test_a_plan_buys_nothing_and_a_job_is_bought_once_within_its_cap(http):
    body = {"video": upload(http, "red")["digest"], "spec": RED_THEN_BLUE, "repair": {"generator": "instant"}}
    jobs = len(ok(http.get("/v1/jobs"), replies.Jobs)["jobs"])
    price = ok(http.post("/v1/plan", json=body), replies.Plan)["price"]
    body["repair"]["budget_dollars"] = price["dollars"]
    first, second = (ok(http.post("/v1/jobs", json=body | {"request_id": "once"}), replies.Job) for _ in "12")
    assert first["job"] == second["job"]
    assert len(ok(http.get("/v1/jobs"), replies.Jobs)["jobs"]) == jobs + 1

    path = f"/v1/jobs/{first['job']}"
    job = ok(http.get(path, params={"wait": True}), replies.Job)
    assert (job["state"], job["satisfied"], job["spent"]) == ("done", True, price)
    video = http.get(f"{path}/video")
    assert (hashlib.sha256(video.content).hexdigest(), video.headers["Content-Type"]) == (job["video"], "video/mp4")
    assert "Repaired" in http.get(f"{path}/report").text
    assert b"ftyp" in http.get(f"{path}/comparison").content[:12]
    assert b"ftyp" in http.get(f"{path}/footage/{job['rounds'][0]['footage']}").content[:12]


def test_a_job_is_cancelled_and_resumed(http):
    body = {"spec": then("green"), "repair": {"generator": "instant", "model": "slow", "budget_dollars": 1}}
    path = f"/v1/jobs/{ok(http.post('/v1/jobs', json=body))['job']}"
    assert http.get(f"{path}/video").status_code == 404
    ok(http.post(f"{path}/cancel"))
    assert ok(http.get(path, params={"wait": True}))["state"] == "cancelled"
    assert ok(http.post(f"{path}/resume"))["state"] in ("queued", "running")
    ok(http.post(f"{path}/cancel"))


def test_generators_are_described(http):
    assert "instant" in ok(http.get("/v1/generators"), replies.Generators)["generators"]
    assert "slow" in ok(http.get("/v1/generators/instant"), replies.Generator)["models"]


@pytest.mark.parametrize(
    ("path", "change", "status", "words"),
    [
        ("/v1/jobs", {"repair": {"generator": "instant", "budget": 1}}, 400, "repair.budget"),
        ("/v1/jobs", {"repair": {"generator": "instant", "budget_dollars": float("nan")}}, 400, "budget_dollars"),
        ("/v1/plan", {"repair": {"generator": "instant", "seed": 2**70}}, 400, "seed"),
        ("/v1/plan", {"repair": {"generator": "veo"}}, 403, "veo"),
        ("/v1/check", {"video": "/etc/passwd"}, 400, "video.digest"),
        ("/v1/check", {"video": "0" * 64}, 404, ""),
        ("/v1/check", {"prompt": "\ud800"}, 400, ""),
        ("/v1/check", {"prompt": "x" * 5_000_000}, 413, "limit"),
    ],
)
def test_a_bad_request_gets_one_sentence(http, path, change, status, words):
    body = json.dumps({"video": upload(http, "red"), "spec": RED_THEN_BLUE} | change)
    response = http.post(path, content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert words in response.json()["error"]


def test_uploads_are_refused_by_name_and_past_the_limit_and_leave_nothing(http, tmp_path):
    assert "notes.txt" in http.post("/v1/videos?name=notes.txt", content=b"hello").json()["error"]
    assert "not in a form" in http.post("/v1/videos", files={"file": b"hello"}).json()["error"]
    assert http.post("/v1/images", content=bytes(MAX_UPLOAD_BYTES)).status_code == 200
    for content in (bytes(MAX_UPLOAD_BYTES + 1), iter([bytes(MAX_UPLOAD_BYTES), b"and more, of no stated length"])):
        response = http.post("/v1/videos", content=content)
        assert (response.status_code, list(response.json())) == (413, ["error"])
    assert not list((tmp_path / "ui").iterdir())


def test_every_route_needs_the_token_and_this_origin(site, http):
    described = ok(http.get("/openapi.json"))
    assert described["components"]["securitySchemes"]["HTTPBearer"]["scheme"] == "bearer"
    calls = [(method, path) for path, methods in described["paths"].items() for method in methods]
    assert ("post", "/v1/jobs") in calls
    refusals = [
        ({"Authorization": ""}, 401),
        ({"Authorization": f"Bearer {site.token[:-1]}"}, 401),
        ({"Origin": f"http://127.0.0.1:{site.port + 1}"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": f"other.invalid:{site.port}"}, 403),
    ]
    for method, path in [*calls, ("get", "/page/shots"), ("get", "/openapi.json")]:
        for headers, status in refusals:
            assert http.request(method, path, headers=headers).status_code == status

    page = http.get("/", headers={"Authorization": ""})
    assert page.status_code == 200
    assert site.token not in page.text
    assert "set-cookie" not in page.headers


def test_the_api_offers_every_option_of_the_contract():
    from neuse.v1 import orchestrator_pb2

    for name in ("Goal", "CheckOptions", "RepairOptions"):
        assert set(getattr(requests, name).model_fields) == set(
            getattr(orchestrator_pb2, name).DESCRIPTOR.fields_by_name
        )


@pytest.mark.parametrize(
    ("colours", "spec", "step", "met", "answers"),
    [
        ("red", RED_THEN_BLUE, 1, True, "pass pass"),
        ("red blue", RED_THEN_BLUE, 1, False, "pass fail"),
        ("green blue", RED_THEN_BLUE, 0, True, "pass pass"),
        ("red", f"{then('red')} THEN NOT {then('red')}", 1, True, "pass pass"),
        ("red green", f"{then('red')} THEN NOT {then('red')}", 1, False, "pass fail"),
        ("red green", f"ALWAYS {then('red')}", 0, True, "pass"),
        ("red", f"ALWAYS {then('red')}", 0, False, "fail"),
        ("red", then("red", "green", "blue"), 1, True, "pass pass fail"),
    ],
)
def test_an_answer_settles_its_own_step_and_no_other(http, colours, spec, step, met, answers):
    body = {"video": upload(http, colours, 4), "spec": spec}
    answer = {"step": step, "met": met, "at_seconds": 2 if step else 0.5}
    marks = ok(http.post("/v1/answer", json=body | answer), replies.Answer)["marks"]
    steps = ok(http.post("/v1/check", json=body | {"check": {"marks": marks}}))["steps"]
    assert [each["answer"] for each in steps] == answers.split()
    assert {mark["proposition"] for mark in marks} == {steps[step]["demands"][0]["proposition"]}


def test_a_paid_job_without_a_cap_is_refused(http, monkeypatch):
    monkeypatch.delenv("NEUSE_BUDGET")
    refusal = http.post("/v1/jobs", json={"spec": RED_THEN_BLUE, "repair": {"generator": "instant"}})
    assert (refusal.status_code, refusal.json()["reason"]) == (409, "NEEDS_BUDGET")


def test_a_hand_off_names_the_frame_at_the_cut(http):
    body = {"video": upload(http, "red green"), "spec": RED_THEN_BLUE, "cut_seconds": 0.5}
    handoff = ok(http.post("/v1/handoff", json=body), replies.Handoff)
    assert (handoff["cut_seconds"], "blue" in handoff["prompt"]) == (0.5, True)
    assert http.get(f"/v1/files/{handoff['frame']}").content.startswith(b"\x89PNG")
