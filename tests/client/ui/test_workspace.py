"""The page, used in a browser as a person would."""

import hashlib
import json
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.presenting import painted

pytestmark = [pytest.mark.servers, pytest.mark.usefixtures("http")]

PROMPT = "The picture is red, and then the picture is blue."
DROP = """(files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, type, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name, { type }));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
expect.set_options(timeout=60_000)


def start(page, site, *files, prompt=PROMPT):
    page.goto(site.url)
    page.locator("#inputs:not([inert])").wait_for()
    page.locator("#add-files input").set_input_files(files)
    expect(page.locator("#takes li")).to_have_count(len(files))
    page.get_by_label("Prompt", exact=True).fill(prompt)
    page.keyboard.press("Control+Enter")


def button(page, name):
    return page.get_by_role("button", name=name)


def headline(page):
    return page.locator("#stage:not([inert]) h1")


def test_takes_are_ranked_and_repaired_and_a_reload_loses_nothing(page, site, tmp_path):
    sent = []
    page.on("request", lambda request: sent.append(f"{request.url} {request.headers.get('referer')}"))
    shot = painted(tmp_path / "<img src=x onerror=alert(1)>.mp4", "red")
    start(page, site, shot, painted(tmp_path / "other.mp4", "red blue"))
    expect(headline(page)).to_have_text("Does not show the prompt")
    expect(page.locator(".take")).to_have_text([re.compile("other.mp4#1 · Passes"), re.compile("<img.*#2 · Fails")])
    expect(page.get_by_text("other.mp4 passes as it is.")).to_be_visible()

    button(page, "Repair from takes").press("Enter")
    expect(headline(page)).to_have_text("Repaired")
    page.reload()
    expect(headline(page)).to_have_text("Repaired")
    expect(page.get_by_label("Prompt", exact=True)).to_have_value(PROMPT)
    with page.expect_download() as saved:
        button(page, "Save the video").click()
    assert saved.value.suggested_filename.endswith(".mp4")
    assert b"ftyp" in saved.value.path().read_bytes()[:12]

    page.get_by_role("link", name="New shot").click()
    button(page, "Earlier work").click()
    page.locator("#earlier-shots a").click()
    expect(headline(page)).to_have_text("Does not show the prompt")
    expect(page.locator("#shot-jobs a")).to_contain_text("Passes")

    assert site.token not in page.url
    assert all(line.startswith((site.origin, "blob:", "data:")) and site.token not in line for line in sent)
    assert not page.context.cookies()


def test_an_event_that_was_missed_is_marked_at_the_playhead(page, site, tmp_path):
    start(page, site, painted(tmp_path / "shot.mp4", "red", 4))
    page.locator(".transport").wait_for()
    page.locator("#stage").focus()
    for _ in range(2):
        page.keyboard.press("Shift+ArrowRight")
    button(page, re.compile(r"at the playhead \(2.0")).press("Enter")
    expect(headline(page)).to_have_text("Shows the prompt")
    expect(page.locator("#marks")).to_contain_text(re.compile(r"blue”: yes, from 2.0"))


def test_cannot_tell_buys_nothing_and_is_answered_with_one_click(page, site, tmp_path):
    def with_a_pass_mark_above_the_scorers_best(route):
        body = route.request.post_data_json
        body["check"]["threshold"] = 0.995
        route.continue_(post_data=json.dumps(body))

    page.route(re.compile("/(check|answer|plan)$"), with_a_pass_mark_above_the_scorers_best)
    start(page, site, painted(tmp_path / "shot.mp4", "red"), prompt="The picture is red.")
    expect(headline(page)).to_have_text("Cannot tell")
    page.get_by_label("Generate it here").check()
    page.get_by_role("combobox", name="Generator").select_option("instant")
    expect(page.get_by_text("buys nothing while it cannot tell")).to_be_visible()

    button(page, re.compile("^Yes")).click()
    expect(headline(page)).to_have_text("Shows the prompt")


def test_dropped_files_are_taken_and_a_bad_one_is_named(browser, site, tmp_path):
    Image.new("RGB", (64, 36), "red").save(tmp_path / "still.webp")
    files = [
        ("notes.txt", "text/plain", list(b"hello")),
        ("shot.mp4", "video/mp4", list(painted(tmp_path / "a.mp4", "red").read_bytes())),
        ("shot.mp4", "video/mp4", list(painted(tmp_path / "b.mp4", "blue").read_bytes())),
        ("still.webp", "image/webp", list((tmp_path / "still.webp").read_bytes())),
    ]
    with browser.new_page() as page:  # a refused request is an error on the console, which fails the usual page
        page.goto(site.origin)
        expect(page.get_by_role("alert")).to_contain_text("Open the whole address")
        page.goto(site.url)
        page.locator("#inputs:not([inert])").wait_for()
        page.evaluate(DROP, files)
        expect(page.locator(".take > span")).to_have_text(["shot.mp4", "shot (2).mp4", "still.webp"])
        expect(page.get_by_role("alert")).to_contain_text("notes.txt")
        expect(page.get_by_text("New videos start on this")).to_be_visible()


def test_an_approval_buys_once_and_no_more_than_it_shows(page, site, client, tmp_path):
    start(page, site, painted(tmp_path / "shot.mp4", "red", 2.5))
    page.get_by_label("Generate it here").check()
    page.get_by_role("combobox", name="Generator").select_option("instant")
    page.get_by_role("combobox", name="Model").select_option("stubborn")  # it never helps, so only the cap stops it
    approve = button(page, re.compile(r"Approve \$"))
    expect(approve).to_be_visible()
    shown, before = float(approve.inner_text().split("$")[1]), len(list(client.jobs.list()))
    second_tab = page.context.browser.new_page()
    second_tab.goto(f"{page.url}#token={site.token}")
    expect(button(second_tab, re.compile(r"Approve \$"))).to_be_visible()

    for tab in (page, second_tab):
        tab.get_by_label("What the generator is asked for").fill("In my own words")
    approve.evaluate("(button) => { button.click(); button.click(); }")
    page.wait_for_url(re.compile("job="))
    page.reload()
    expect(headline(page)).to_have_text("Not repaired after 1 attempt")
    button(second_tab, re.compile(r"Approve \$")).click()
    expect(headline(second_tab)).to_have_text("Not repaired after 1 attempt")
    second_tab.close()

    button(page, "Watch and check this clip").click()
    expect(page.locator(".take[aria-pressed=true]")).to_contain_text("generation 1")

    job, *older = client.jobs.list()
    assert (len(older), job.outcome.rounds[0].plan.prompt) == (before, "In my own words")
    assert job.work.repair.budget_dollars == job.outcome.spent.dollars == pytest.approx(shown)


def test_a_clip_that_is_made_by_hand_is_joined(page, site, http, tmp_path):
    start(page, site, painted(tmp_path / "shot.mp4", "red"))
    page.get_by_label("Make the clip yourself").check()
    expect(page.get_by_label("The prompt to give")).to_have_value(re.compile("blue"))
    with page.expect_download() as saved:
        page.get_by_role("link", name="Save the first frame").click()
    frame = saved.value.path()
    assert (saved.value.suggested_filename, Image.open(frame).size) == ("frame.png", (64, 36))
    assert http.get(f"/v1/files/{hashlib.sha256(frame.read_bytes()).hexdigest()}").status_code == 200

    page.locator("#add-clip input").set_input_files(painted(tmp_path / "new.mp4", "red blue blue blue"))
    expect(headline(page)).to_have_text("Repaired")
    button(page, "Work on this result").click()
    expect(headline(page)).to_have_text("Shows the prompt")


def test_a_first_take_is_generated_from_an_image_with_live_progress_and_cancelled(page, site, client, tmp_path):
    Image.new("RGB", (64, 36), "red").save(tmp_path / "start.png")
    start(page, site, tmp_path / "start.png")
    page.get_by_role("combobox", name="Generator").select_option("instant")
    page.get_by_role("combobox", name="Model").select_option("slow")
    button(page, "with retries").click()
    expect(headline(page)).to_have_text("Still running")
    expect(page.get_by_role("status")).to_contain_text("Painting")
    button(page, "Cancel the job").click()
    expect(headline(page)).to_have_text("The job was cancelled")
    expect(button(page, re.compile(r"Resume, up to \$"))).to_be_visible()
    assert next(client.jobs.list()).work.repair.image.name == "start.png"


def test_the_answer_about_an_absence_says_so(page, site, tmp_path):
    start(page, site, painted(tmp_path / "shot.mp4", "red"), prompt="A red ball rolls, then disappears.")
    expect(page.locator(".answers button:visible")).to_have_text(["I cannot see it", re.compile("^It is not there")])
