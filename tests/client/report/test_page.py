import base64
import io
import re

import pytest
from PIL import Image

from neuse.v1.orchestrator_pb2 import JOB_STATE_CANCELLED, JOB_STATE_FAILED, JOB_STATE_RUNNING, Goal, Job, Work
from neuse_client import RepairOptions
from neuse_client.exports import Exports
from neuse_client.report import page as page_module
from neuse_client.report import view
from neuse_client.results import JobResult
from tests.support.presenting import encoded, painted, then

AWKWARD = '<img src=x onerror="alert(1)"> </script>\n{{ 7 * 7 }} & 鳥'
FRAMES = "[...document.querySelectorAll('video')].map((video) => Math.floor(video.currentTime * video.dataset.rate))"
SHOWN_COLOUR = """async () => {
  const video = document.querySelector("video");
  if (video.seeking) await new Promise((resolve) => video.addEventListener("seeked", resolve));
  const context = document.createElement("canvas").getContext("2d");
  context.drawImage(video, 0, 0);
  const [red, , blue] = context.getImageData(9, 9, 1, 1).data;
  return red > blue ? "red" : "blue";
}"""


@pytest.fixture(scope="module")
def repaired(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repaired")
    result = client.fix(
        painted(folder / "<b>shot.mp4", "red"),
        AWKWARD,
        spec=then("red", "blue"),
        repair=RepairOptions(generator="instant", cut_seconds=2, segment_seconds=2, budget_dollars=1),
        output=folder / "out.mp4",
    )
    assert result.satisfied
    Exports(report=folder / "report.html").write(client, result)
    return result, folder / "report.html"


def text_of(client, result, tmp_path):
    Exports(report=tmp_path / "report.html").write(client, result)
    return (tmp_path / "report.html").read_text()


def opened(page, path):
    page.goto(path.as_uri())
    page.get_by_role("button", name="Play").wait_for()
    return page


@pytest.mark.servers
def test_the_page_tells_the_story_offline_and_keeps_users_text_as_text(page, repaired):
    result, path = repaired
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    opened(page, path)

    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [path.as_uri()]
    assert page.locator("h1").inner_text() == AWKWARD
    text = page.locator("body").inner_text()
    plan = result.outcome.rounds[0].plan
    for expected in ("Repaired", "<b>shot.mp4", plan.problem, plan.prompt, "$0.10 for 2.0", "Kept"):
        assert expected in text
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


@pytest.mark.servers
def test_a_click_on_a_curve_seeks_both_videos_and_shows_the_confidence_there(page, repaired):
    opened(page, repaired[1])
    blue = page.locator(".timeline").last.locator(".track").last
    box = blue.locator("svg").bounding_box()
    length = repaired[0].outcome.after.scores.duration_seconds

    blue.locator("svg").click(position={"x": box["width"] * 1.06 / length, "y": 5})
    assert page.evaluate(FRAMES) == [8, 8]
    assert blue.locator("[data-confidences]").inner_text() == "2%"

    blue.locator("svg").click(position={"x": box["width"] * 0.95, "y": 5})
    assert page.evaluate(FRAMES) == [15, int(0.95 * length * 8)]
    assert blue.locator("[data-confidences]").inner_text() == "98%"


@pytest.mark.servers
def test_the_keyboard_steps_and_plays_both_videos_to_their_ends(page, repaired):
    opened(page, repaired[1])
    for _ in range(6):
        page.keyboard.press("ArrowRight")
    assert page.evaluate(FRAMES) == [6, 6]
    page.keyboard.press("Space")
    page.get_by_role("button", name="Pause").wait_for()
    page.get_by_role("button", name="Play").wait_for()
    assert page.evaluate(
        "[...document.querySelectorAll('video')].map((video) => video.duration - video.currentTime < 0.1)"
    ) == [True, True]

    page.get_by_role("button", name="Go to 2.0 seconds").last.press("Enter")
    assert page.evaluate(FRAMES) == [15, 16]
    page.keyboard.press("Space")  # plays on from there, and does not press the button again
    page.wait_for_function("() => document.querySelectorAll('video')[1].currentTime > 2.5")


@pytest.mark.servers
def test_a_time_button_lands_on_its_own_frame_and_the_controls_work(client, page, tmp_path):
    video = encoded(tmp_path / "shot.mp4", ["red"] * 49 + ["blue"] * 23, 24, (64, 36), sound=True)
    result = client.check(video, spec=then("red", "blue", "green"))
    result.draft.verdict.cut_seconds = 49 / 24
    Exports(report=tmp_path / "report.html").write(client, result)
    opened(page, tmp_path / "report.html")

    page.get_by_role("listitem").filter(has_text="keep the video up to here").get_by_role("button").click()
    assert page.evaluate(SHOWN_COLOUR) == "blue"
    page.get_by_role("button", name="Previous frame").click()
    assert page.evaluate(SHOWN_COLOUR) == "red"
    assert page.locator(".clock").inner_text().endswith("48")

    assert not page.evaluate("document.querySelector('video').muted")
    page.get_by_role("button", name="Mute").click()
    assert page.evaluate("document.querySelector('video').muted")
    page.get_by_role("button", name="Full screen").click()
    page.wait_for_function("() => document.fullscreenElement?.querySelector('video')")


@pytest.mark.servers
def test_timelines_share_one_scale(page, repaired):
    before, after = (each.bounding_box()["width"] for each in opened(page, repaired[1]).locator(".timeline").all())
    assert before / after == pytest.approx(2 / repaired[0].outcome.after.scores.duration_seconds, abs=0.01)


@pytest.mark.servers
def test_the_first_screen_says_that_paid_repairs_failed_and_does_not_advise_more_of_them(client, page, tmp_path):
    repair = RepairOptions(generator="instant", model="stubborn", segment_seconds=2, max_repairs=2, budget_dollars=1)
    video = painted(tmp_path / "shot.mp4", "red")
    result = client.fix(video, "Long. " * 400, spec=then("red", "blue"), repair=repair, output=tmp_path / "out.mp4")
    Exports(report=tmp_path / "report.html").write(client, result)
    header = opened(page, tmp_path / "report.html").locator("main > header")

    for words in ("Not repaired after 2 attempts", result.summary, "no better video, for $0.20", "before you buy more"):
        assert words in header.inner_text()
    assert header.bounding_box()["height"] < page.viewport_size["height"]


@pytest.mark.servers
def test_the_page_fits_a_phone_in_light_and_dark(page, repaired):
    page.set_viewport_size({"width": 340, "height": 700})
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        opened(page, repaired[1])
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert all(video.bounding_box()["width"] > 280 for video in page.locator("video").all())
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_a_check_shows_one_video_as_h264_whatever_came_in(client, tmp_path):
    frames = [Image.new("RGB", (64, 36), (200 + shade, 30, 30)) for shade in range(4)]
    frames[0].save(tmp_path / "shot.gif", save_all=True, append_images=frames[1:], duration=250)
    result = client.check(tmp_path / "shot.gif", spec=then("red", "blue"))
    text = text_of(client, result, tmp_path)

    (video,) = re.findall(r'src="data:video/mp4;base64,([^"]+)"', text)
    assert b"avc1" in base64.b64decode(video)
    assert "Does not show the prompt" in text
    assert 'class="wrong"' in text  # the stretch in which blue is missing


def test_a_video_too_large_for_the_page_leaves_the_filmstrip(client, repaired, tmp_path, monkeypatch):
    monkeypatch.setattr(page_module, "MAX_PREVIEW_BYTES", 10)
    text = text_of(client, repaired[0], tmp_path)
    assert "data:video" not in text
    assert "too long to fit" in text
    assert text.count("data:image/jpeg") >= 2 * view.FILMSTRIP_FRAMES + view.ROUND_FRAMES


def test_a_running_job_is_no_failure_and_repeated_footage_is_kept_once(client, repaired, tmp_path):
    job = Job()
    job.CopyFrom(repaired[0].job)
    job.state = JOB_STATE_RUNNING
    job.outcome.rounds.append(job.outcome.rounds[0])
    text = text_of(client, JobResult(job), tmp_path)
    assert "Still running" in text
    assert text.count(">Kept<") == text.count("The same footage as Repair 1") == 1


def test_a_job_with_no_video_has_a_page_and_nothing_else(client, tmp_path):
    job = Job(id="abc", state=JOB_STATE_FAILED, work=Work(goal=Goal(prompt="A bird")))
    job.error.code, job.error.message = 14, "The provider refused the prompt."
    job.outcome.spent.CopyFrom(
        job.outcome.rounds.add(failure="Not safe.", billed={"seconds": 3, "dollars": 0.15}).billed
    )
    job.outcome.translation.spec = then("red")
    exports = Exports(tmp_path / "r.html", tmp_path / "c.mp4", tmp_path / "t.otio")

    assert exports.write(client, JobResult(job)) == [*tmp_path.iterdir()] == [tmp_path / "r.html"]
    text = (tmp_path / "r.html").read_text()
    assert all(words in text for words in ("The job failed", "The provider refused the prompt.", "Not safe."))
    assert "$0.15, for no footage" in text
    assert "3.0\N{NO-BREAK SPACE}s" not in text
    assert "What was checked" not in text
    assert "Match with the prompt" not in text


def test_footage_that_was_never_scored_is_shown_without_a_verdict(client, tmp_path):
    video = client.media.upload_video(painted(tmp_path / "first.mp4", "red"))
    job = Job(id="abc", state=JOB_STATE_CANCELLED, work=Work(goal=Goal(prompt="A bird")))
    job.outcome.video.digest = video.digest
    job.outcome.video.info.CopyFrom(video.info)
    text = text_of(client, JobResult(job), tmp_path)
    assert "data:video/mp4" in text
    assert "The job was cancelled" in text
    assert "Match with the prompt" not in text


def test_a_priced_plan_is_shown(client, tmp_path):
    video = painted(tmp_path / "shot.mp4", "red")
    repair = RepairOptions(generator="instant", segment_seconds=3)
    text = text_of(client, client.preview(client.work(video, spec=then("red", "blue"), repair=repair)), tmp_path)
    assert "The plan" in text
    assert "$0.15 for 3.0" in text


@pytest.mark.servers
def test_samples_that_were_not_measured_are_drawn_and_labelled_apart(page, client, tmp_path):
    result = client.check(painted(tmp_path / "shot.mp4", "red blue"), spec=then("red", "blue"))
    red, blue = result.draft.scores.tracks
    red.estimated[:], blue.estimated[:] = [time < 1 for time in result.draft.scores.times], []
    Exports(report=tmp_path / "report.html").write(client, result)
    opened(page, tmp_path / "report.html")
    boxes = page.locator(".track path").evaluate_all(
        "(paths) => paths.map((path) => [path.classList.value, path.getBBox().x, path.getBBox().width])"
    )
    length = result.draft.scores.duration_seconds
    assert boxes == [["estimated", 0, 1], ["", 1, length - 1], ["", 0, length]]
    assert page.locator("[data-confidences]").all_inner_texts() == ["estimated 98%", "2%"]
    assert "estimated, not measured" in page.locator(".axis").inner_text()


def test_each_event_has_its_answer_time_and_frame(client, tmp_path):
    result = client.check(painted(tmp_path / "shot.mp4", "red blue"), spec=then("red", "blue", "green"))
    steps = re.findall(
        r'data-seek="([\d.]+)" aria-label="Show event.*?base64,([^"]+)".*?class="pill">([^<]+)',
        text_of(client, result, tmp_path),
        re.DOTALL,
    )
    assert [answer for _, _, answer in steps] == ["Pass", "Pass", "Fail"]
    assert [float(at) for at, _, _ in steps] == [step.at_seconds for step in result.draft.verdict.steps]
    pixels = [Image.open(io.BytesIO(base64.b64decode(jpeg))).getpixel((9, 9)) for _, jpeg, _ in steps[:2]]
    assert [pixel.index(max(pixel)) for pixel in pixels] == [0, 2]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["Not repaired after 1 attempt", "was set aside", "--allow-cuts"]),
        ({"allow_cuts": True}, ["Repaired", "shot.mp4 (2)", "It has "]),
    ],
)
def test_a_join_that_shows_is_named_on_the_first_screen(client, tmp_path, options, expected):
    (tmp_path / "other").mkdir()
    repair = RepairOptions(takes=[painted(tmp_path / "other" / "shot.mp4", "blue")], **options)
    shot = painted(tmp_path / "shot.mp4", "red")
    result = client.fix(shot, spec=then("red", "blue"), repair=repair, output=tmp_path / "out.mp4")
    header = text_of(client, result, tmp_path).partition("<header>")[2].partition("</header>")[0]
    assert [words for words in expected if words not in header] == []
