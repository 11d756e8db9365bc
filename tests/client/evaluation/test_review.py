import http.client
import re
import shutil
import threading
from contextlib import contextmanager

import pytest

from neuse.errors import BadInput
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.review_server import ReviewServer
from neuse_client.evaluation.study import Study, tallies
from tests.client.evaluation.helpers import run_eval, write_suite
from tests.support.presenting import painted, then

DURATIONS = "[...document.querySelectorAll('video')].map((video) => video.duration)"


@pytest.fixture(scope="module")
def evaluated(server, tmp_path_factory):
    """Three rows whose repair is longer than the original, and one that needs none."""
    folder = tmp_path_factory.mktemp("evaluated")
    painted(folder / "a.mp4", "red", 1)
    rows = [{"prompt": f"<i>{number}</i> red, blue", "spec": then("red", "blue"), "video": "a.mp4"} for number in "123"]
    suite = write_suite(folder / "suite.jsonl", *rows, {"spec": then("red"), "video": "a.mp4"})
    assert run_eval(server, suite, "-o", folder / "out", "-g", "instant", "--seconds", "3")["status"] == 0
    return folder / "out"


@pytest.fixture
def folder(evaluated, tmp_path):
    return shutil.copytree(evaluated, tmp_path / "out")


@contextmanager
def serving(client, folder, reviewer=""):
    with ReviewServer(client, Evaluation(folder), reviewer) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        try:
            yield site
        finally:
            site.shutdown()


def ask(site, path, body=None, **headers):
    connection = http.client.HTTPConnection(*site.server_address)
    connection.request("POST" if body else "GET", path.replace("SECRET", site.secret), body, headers)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    return response, content


@pytest.mark.servers
def test_a_study_is_answered_by_keyboard_across_a_restart(server, client, page, folder):
    def prefer_the_longer(number, keys):
        page.get_by_text(f"Pair {number} of 3").wait_for()
        page.locator(".transport").wait_for()
        assert page.locator("h1").inner_text().startswith("<i>")
        left, right = page.evaluate(DURATIONS)
        with page.expect_navigation():
            page.keyboard.press(keys[right > left])

    with serving(client, folder) as site:
        page.goto(site.url)
        prefer_the_longer(1, "51")  # a slip
        page.wait_for_load_state()
        page.keyboard.press("Backspace")
        prefer_the_longer(1, "15")
        page.goto("about:blank")
    with serving(client, folder) as site:
        page.goto(site.url)
        prefer_the_longer(2, "24")
        prefer_the_longer(3, "33")
        assert "preferred in 67% of 3 answers" in page.locator("main").inner_text()

    (tally,) = tallies(Evaluation(folder))
    assert (tally.counts, tally.unchanged) == ([0, 0, 1, 1, 1], 1)
    run_eval(server, "-o", folder)
    assert "preferred in 67% of 3 answers" in (folder / "report.html").read_text()


def test_sides_and_order_are_shuffled_for_each_reviewer(folder):
    studies = [Study(Evaluation(folder), f"reviewer {number}") for number in range(200)]
    assert len({tuple(pair.row for pair in study.pairs) for study in studies}) == 6
    assert 50 < sum(study.pairs[0].repair_is_right for study in studies) < 150

    studies[0].answer(studies[0].pairs[0], 2)
    assert [Study(Evaluation(folder), f"reviewer {number}").first_open() for number in (0, 1)] == [1, 0]


def test_nothing_that_is_sent_names_a_side(client, folder):
    with serving(client, folder) as site:
        page = ask(site, "/SECRET/pair/1")[1].decode()
        left, right = (ask(site, f"/SECRET/pair/1/{side}")[0].headers for side in (1, 2))
    assert not re.search(r"original|repair|planned|\.mp4", page, re.IGNORECASE)
    assert {name for name in left if left[name] != right[name]} <= {"Content-Length", "Date"}


def test_videos_are_served_in_ranges(client, folder):
    with serving(client, folder) as site:
        video = ask(site, "/SECRET/pair/1/1")[1]
        for asked, part in {"4-7": video[4:8], "100-": video[100:], "-5": video[-5:], "0-99999999": video}.items():
            response, content = ask(site, "/SECRET/pair/1/1", Range=f"bytes={asked}")
            assert (response.status, content) == (206, part)
        assert response.headers["Content-Range"] == f"bytes 0-{len(video) - 1}/{len(video)}"
        assert ask(site, "/SECRET/pair/1/1", Range=f"bytes={len(video)}-")[0].status == 416


def test_only_its_own_page_is_answered(client, folder):
    with serving(client, folder) as site:
        assert site.server_address[0] == "127.0.0.1"
        for path in ("/", "/guess/pair/1", "/SECRET/../manifest.json", "/SECRET/pair/4", "/SECRET/pair/1/3"):
            assert ask(site, path)[0].status == 404
        assert ask(site, "/SECRET/pair/1", Host=f"other.invalid:{site.server_port}")[0].status == 403
        for origin in ("http://other.invalid", "null"):
            assert ask(site, "/SECRET/pair/1", "choice=2", Origin=origin)[0].status == 403
        assert ask(site, "/SECRET/pair/1", "choice=7")[0].status == 400
    assert tallies(Evaluation(folder)) == []


def test_an_evaluation_without_repairs_has_nothing_to_review(server, client, tmp_path):
    painted(tmp_path / "a.mp4", "red")
    run_eval(server, write_suite(tmp_path / "s.jsonl", {"spec": then("red"), "video": "a.mp4"}), "-o", tmp_path / "out")
    with pytest.raises(BadInput, match="nothing to compare"):
        ReviewServer(client, Evaluation(tmp_path / "out"), "")
