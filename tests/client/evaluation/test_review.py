import io
import re
import shutil
from contextlib import contextmanager

import av
import numpy as np
import pytest

from neuse.errors import BadInput
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.records import Journal
from neuse_client.evaluation.study import Study, tallies
from neuse_client.ui.server import WebServer
from neuse_client.ui.study import StudyRoutes
from tests.client.evaluation.helpers import run_eval, write_suite
from tests.support.presenting import encoded, painted, running, then

DURATIONS = "[...document.querySelectorAll('video')].map((video) => video.duration)"


@pytest.fixture(scope="module")
def evaluated(server, tmp_path_factory):
    """Three rows whose repair is longer than the original, and one that needs none."""
    folder = tmp_path_factory.mktemp("evaluated")
    painted(folder / "a.mp4", "red", 1)
    rows = [{"prompt": f"<i>{number}</i> red, blue", "spec": then("red", "blue"), "video": "a.mp4"} for number in "123"]
    suite = write_suite(folder / "suite.jsonl", *rows, {"spec": then("red"), "video": "a.mp4"})
    assert (
        run_eval(server, suite, "-o", folder / "out", "-g", "instant", "--seconds", "3", "--budget", "9usd")["status"]
        == 0
    )
    return folder / "out"


@pytest.fixture
def folder(evaluated, tmp_path):
    return shutil.copytree(evaluated, tmp_path / "out")


@contextmanager
def serving(client, folder):
    site = WebServer("study_page.html")
    with StudyRoutes(client, Evaluation(folder), "") as routes:
        site.app.include_router(routes.router)
        with running(site) as http:
            yield site, http


@pytest.mark.servers
def test_a_study_is_answered_by_keyboard_across_a_restart(client, page, folder):
    def prefer_the_longer(number, keys):
        page.get_by_text(f"Pair {number} of 3").wait_for()
        page.locator(".choices button:enabled").first.wait_for()
        assert page.locator("h1").inner_text().startswith("<i>")
        left, right = page.evaluate(DURATIONS)
        page.keyboard.press(keys[right > left])

    with serving(client, folder) as (site, _):
        page.goto(site.url)
        prefer_the_longer(1, "51")  # a slip
        page.get_by_text("Pair 2 of 3").wait_for()
        page.keyboard.press("Backspace")
        prefer_the_longer(1, "15")
        page.get_by_text("Pair 2 of 3").wait_for()
        page.goto("about:blank")
    with serving(client, folder) as (site, _):
        page.goto(site.url)
        prefer_the_longer(2, "24")
        prefer_the_longer(3, "15")  # another
        page.get_by_text("All done").wait_for()
        page.keyboard.press("Backspace")
        prefer_the_longer(3, "33")
        page.get_by_text("preferred in 67% of 3 answers from 1 reviewer").wait_for()
        assert "preferred in 67% of 3 answers" in (folder / "report.html").read_text()

    (tally,) = tallies(Evaluation(folder))
    assert (tally.counts, tally.unchanged) == ([0, 0, 1, 1, 1], 1)


@pytest.mark.servers
def test_a_key_cannot_answer_for_a_pair_that_has_not_played(client, page, folder):
    page.add_init_script("HTMLMediaElement.prototype.play = async () => {}")
    with serving(client, folder) as (site, _):
        page.goto(site.url)
        page.locator(".transport").wait_for()
        page.keyboard.press("1")
        page.keyboard.press("Shift+ArrowRight")
        page.keyboard.press("3")
        page.get_by_text("Pair 2 of 3").wait_for()
    assert tallies(Evaluation(folder))[0].counts == [0, 0, 1, 0, 0]


def test_sides_and_order_are_shuffled_for_each_reviewer(folder):
    studies = [Study(Evaluation(folder), f"reviewer {number}") for number in range(200)]
    assert len({tuple(pair.row for pair in study.pairs) for study in studies}) == 6
    assert 50 < sum(study.pairs[0].repair_is_right for study in studies) < 150

    studies[0].answer(studies[0].pairs[0], 2)
    assert [Study(Evaluation(folder), f"reviewer {number}").first_open() for number in (0, 1)] == [1, 0]


def test_one_name_is_one_reviewer_however_it_is_spelt(folder):
    journal = Journal(folder / "review.jsonl")
    for name in ("one", "One", "Two"):  # as 0.1.0 stored them
        answer = {"reviewer": name, "row": 1, "arm": "planned", "preference": 2, "repair_is_right": True}
        journal.put("answers", f"1/planned/{name}", answer)
    study = Study(Evaluation(folder), " ONE ")
    pair = next(pair for pair in study.pairs if pair.row == 1)
    assert study.choice(pair) == (2 if pair.repair_is_right else -2)

    study.answer(pair, 0)
    (tally,) = tallies(Evaluation(folder))
    assert (tally.counts, tally.reviewers) == ([0, 0, 1, 0, 1], 2)


def test_nothing_that_is_sent_gives_a_side_away(client, folder):
    original = folder / Evaluation(folder).result(1, "original").file
    encoded(original, ["red"] * 24, 24, (96, 160), sound=True)  # the repair is 64x36, at 8 a second and silent
    number = 1 + [pair.row for pair in Study(Evaluation(folder), "").pairs].index(1)
    with serving(client, folder) as (_, http):
        text = http.get(f"/study/pairs/{number}").text
        left, right = (http.get(f"/study/pairs/{number}/{side}") for side in (1, 2))

    assert not re.search(r"original|repair|planned|\.mp4", text, re.IGNORECASE)
    assert {name for name in left.headers if left.headers[name] != right.headers[name]} <= {"content-length", "date"}
    formats = []
    for reply in (left, right):
        with av.open(io.BytesIO(reply.content)) as container:
            (stream,) = container.streams
            formats.append((stream.width, stream.height, stream.average_rate, container.metadata))
            assert np.min(next(container.decode(stream)).to_ndarray(format="rgb24")[..., 0]) > 150  # no bars
    assert formats[0] == formats[1]


def test_a_reviewer_can_only_review(client, folder):
    with serving(client, folder) as (_, http):
        assert http.get("/study/next", headers={"Authorization": ""}).status_code == 401
        assert [http.get(path).status_code for path in ("/v1/jobs", "/study/pairs/4", "/study/pairs/0")] == [404] * 3
        assert http.put("/study/pairs/1", json={"choice": 7}).status_code == 400
    assert tallies(Evaluation(folder)) == []


def test_an_evaluation_without_repairs_has_nothing_to_review(server, client, tmp_path):
    painted(tmp_path / "a.mp4", "red")
    run_eval(server, write_suite(tmp_path / "s.jsonl", {"spec": then("red"), "video": "a.mp4"}), "-o", tmp_path / "out")
    with pytest.raises(BadInput, match="nothing to compare"):
        StudyRoutes(client, Evaluation(tmp_path / "out"), "")
