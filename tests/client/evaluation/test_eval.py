import csv
import json
import re
import shutil
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Usage
from neuse_client.client import Client
from neuse_client.evaluation.analysis import Analysis
from neuse_client.evaluation.folder import Evaluation, locked
from tests.client.evaluation.helpers import results, run_eval, write_suite
from tests.support.hosting import run_neuse
from tests.support.presenting import painted, then

FORMULA_CELL = '=HYPERLINK("x") <script>alert(1)</script>'
COMPARING = ["-g", "instant", "--policy", "planned", "--policy", "best-of-n", "--seed", "5"]
COMPARING += ["--edit-keyframes", "tint", "--compare-keyframes"]


@pytest.fixture
def suite(tmp_path):
    painted(tmp_path / "good.mp4", "red blue")
    painted(tmp_path / "bad.mp4", "red")
    return write_suite(
        tmp_path / "suite.jsonl",
        {"prompt": FORMULA_CELL, "spec": then("red", "blue"), "video": "good.mp4", "theme": "Nature"},
        {"prompt": "red, blue", "spec": then("red", "blue"), "video": "bad.mp4", "theme": "nature. "},
    )


@pytest.fixture(scope="module")
def compared(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    painted(folder / "bad.mp4", "red")
    suite = write_suite(
        folder / "suite.jsonl",
        {"prompt": "red", "spec": then("red", "blue"), "theme": "action binding", "complexity": "advanced"},
        {"prompt": "green, blue", "spec": then("green", "blue"), "theme": "numeracy", "complexity": "basic"},
        {"prompt": FORMULA_CELL, "spec": then("red", "green"), "video": "bad.mp4", "theme": "action binding"},
    )
    return run_eval(server, suite, "-o", folder / "out", *COMPARING), folder / "out"


@pytest.fixture
def copied(compared, tmp_path):
    return shutil.copytree(compared[1], tmp_path / "out")


def test_given_videos_are_only_checked_and_a_failed_row_is_counted(server, client, suite, tmp_path):
    with suite.open("a") as file:
        file.write(json.dumps({"prompt": "4k, cinematic", "video": "bad.mp4"}))
    jobs = len([*client.jobs.list()])
    summary = run_eval(server, suite, "-o", tmp_path / "out")

    good, bad, unseen = results(tmp_path / "out")
    assert (summary["count"], summary["failed"]) == (3, 1)
    assert summary["mean_probability"] == pytest.approx((good["probability"] + bad["probability"]) / 2)
    assert summary["sets"]["original"]["passed"]["mean"] == pytest.approx(1 / 3)
    assert (good["satisfied"], bad["satisfied"], bad["weakest"]) == (True, False, "the picture is blue")
    assert (unseen["failed"], unseen["probability"]) == (True, None)
    assert summary["failures"] == [{"row": 3, "set": "original", "error": unseen["error"]}]
    assert len([*client.jobs.list()]) == jobs
    themes = Analysis(Evaluation(tmp_path / "out")).by("theme")
    assert [(theme.label, theme.count) for theme in themes] == [("Nature", 2), ("Not given", 1)]

    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [*csv.DictReader(file)]
    assert [row["prompt"] for row in cells] == [f"'{FORMULA_CELL}", "red, blue", "4k, cinematic"]
    assert good["prompt"] == FORMULA_CELL
    assert summary["answers"] == {"pass": 1, "fail": 1, "unsure": 0, "not_judged": 1}
    assert (tmp_path / "out" / "videos/original/0002.mp4").read_bytes() == (tmp_path / "bad.mp4").read_bytes()


def test_every_wrong_row_is_named_before_anything_is_bought(server, client, tmp_path):
    (tmp_path / "text.mp4").write_text("no video")
    suite = write_suite(
        tmp_path / "suite.jsonl",
        {"prompt": "red", "spec": then("red")},
        {"prompt": "a", "video": "missing.mp4"},
        {"prompt": "a", "video": "text.mp4"},
        {"prompt": "a", "spec": '"a" THEN'},
    )
    jobs = len([*client.jobs.list()])
    with pytest.raises(BadInput, match=r"(?s)line 2: .*missing\.mp4.*line 3: .*text\.mp4.*line 4: "):
        run_eval(server, suite, "-o", tmp_path / "out", "-g", "instant")
    assert len([*client.jobs.list()]) == jobs
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "line 1: It has no `video`"),
        (["--policy", "paper"], "add -g NAME"),
        (["-g", "nope"], "no generator called 'nope'"),
        (["-g", "takes"], "line 1: It has no `video`"),
        (["-g", "instant", "--policy", "planned", "--policy", "nope"], "no policy called 'nope'"),
        (["-g", "instant", "--edit-keyframes", "nope"], "no keyframe editor called 'nope'"),
        (["-g", "instant", "--compare-keyframes"], "--edit-keyframes"),
        (["-g", "instant", "--paper", "--model", "text-only"], "cannot continue"),
        (["-g", "instant", "--seconds", "7"], "not 7 s"),
        (["-g", "instant", "--model", "text-only", "--policy", "step-by-step"], "cannot continue"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(server, tmp_path, options, message):
    suite = write_suite(tmp_path / "suite.jsonl", {"prompt": "red", "spec": then("red")})
    with pytest.raises(BadInput, match=message):
        run_eval(server, suite, "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_a_mistyped_option_is_one_message_and_leaves_no_folder(server, suite, tmp_path):
    with pytest.raises(BadInput, match="strom"):
        run_eval(server, suite, "-o", tmp_path / "out", "--engine", "strom")
    assert not (tmp_path / "out").exists()


def test_the_terminal_says_what_passed_and_names_what_did_not(server, suite, tmp_path):
    lines = run_neuse("eval", suite, "-o", tmp_path / "out", "--server", server).stdout.splitlines()
    assert lines[0].startswith("Fails    Row 2, bad.mp4: ")
    assert lines[1].startswith("Videos   1 pass, 1 fail; mean match ")
    assert lines[2] == "Result   1 of 2 rows passed."


def test_hosted_usage_is_added_up_over_rows_and_runs(server, suite, tmp_path, monkeypatch):
    preview = Client.preview

    def hosted(client, work):
        result = preview(client, work)
        result.draft.scores.usage.append(Usage(purpose="scoring", model="m", requests=2, input_tokens=10))
        return result

    monkeypatch.setattr(Client, "preview", hosted)
    for _ in range(2):
        (used,) = run_eval(server, suite, "-o", tmp_path / "out")["usage"]
        assert used == {"purpose": "scoring", "model": "m", "requests": 4, "input_tokens": 20, "output_tokens": 0}


def test_a_row_starts_on_its_image(server, client, tmp_path):
    Image.new("RGB", (64, 36), (30, 200, 30)).save(tmp_path / "green.png")
    rows = {"prompt": "it stays", "spec": then("green"), "image": "green.png"}, {"prompt": "red", "spec": then("red")}
    command = [write_suite(tmp_path / "s.jsonl", *rows), "-o", tmp_path / "out", "-g", "instant", "--max-repairs", "0"]
    assert run_eval(server, *command)["status"] == 0
    jobs = [client.jobs.get(line["original_job"]) for line in results(tmp_path / "out")]
    assert [job.work.repair.image.name for job in jobs] == ["green.png", ""]

    Image.new("RGB", (64, 36)).save(tmp_path / "green.png")
    with pytest.raises(BadInput, match=r"row 1 of the suite.* has changed"):
        run_eval(server, *command)


def test_a_shot_list_is_generated_as_a_story(server, tmp_path):
    suite = write_suite(tmp_path / "s.jsonl", {"prompt": "[0-6s] A red fox sits. [6-12s] Cut to a blue bird flying."})
    command = [suite, "-o", tmp_path / "out", "-g", "instant", "--translator", "rules", "--max-repairs", "0"]
    most = run_eval(server, *command, "--dry-run")["most"]
    assert run_eval(server, *command)["spent"] == pytest.approx(most)
    assert results(tmp_path / "out")[0]["original_length"] == pytest.approx(12, abs=0.3)


def test_a_folder_never_mixes_evaluations_but_may_gain_rows(server, suite, tmp_path):
    out = tmp_path / "out"
    assert run_eval(server, suite, "-o", out)["status"] == 1
    with pytest.raises(BadInput, match=r"its threshold was not set, and is now 0\.9"):
        run_eval(server, suite, "-o", out, "--threshold", "0.9")
    with locked(out), pytest.raises(BadInput, match="Another neuse command"):
        run_eval(server, suite, "-o", out)

    with (out / "journal.jsonl").open("a") as journal:
        journal.write('{"table": "sho')  # as a crash leaves it
    suite.write_text(suite.read_text() * 2)
    assert run_eval(server, suite, "-o", out)["count"] == run_eval(server, "-o", out)["count"] == 4

    painted(tmp_path / "bad.mp4", "green")
    with pytest.raises(BadInput, match="row 2 of the suite, or its video, has changed"):
        run_eval(server, suite, "-o", out)


@pytest.mark.parametrize("name", ["results.csv", "manifest.json"])
def test_a_users_files_are_not_overwritten(server, suite, tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(BadInput, match="choose another folder"):
        run_eval(server, suite, "-o", tmp_path)
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_takes_repair_for_nothing(server, tmp_path):
    painted(tmp_path / "a.mp4", "red")
    painted(tmp_path / "b.mp4", "blue")
    suite = write_suite(tmp_path / "s.jsonl", {"spec": then("red", "blue"), "video": "a.mp4", "takes": ["b.mp4"]})
    summary = run_eval(server, suite, "-o", tmp_path / "out", "-g", "takes", "--budget", "0usd", "--allow-cuts")
    assert (summary["status"], summary["spent"]["dollars"]) == (0, 0)
    assert results(tmp_path / "out")[0]["seam_colour"] > 1


def test_all_arms_start_from_one_first_video(client, compared):
    summary, out = compared
    lines = results(out)
    assert [*summary["sets"]] == ["original", "planned", "planned+keyframes", "best-of-n", "best-of-n+keyframes"]
    assert (summary["count"], summary["failed"], len(lines)) == (3, 0, 12)

    first = [line for line in lines if line["row"] == 1]
    assert len({client.jobs.get(line["job"]).work.video.digest for line in first}) == 1
    assert [line["satisfied"] for line in first] == [True, True, False, False]  # re-rolling "red" never shows blue
    assert {(line["original_seed"], line["seed"]) for line in first} == {(5, 6)}
    assert (out / first[0]["file"]).read_bytes() != (out / first[0]["original_file"]).read_bytes()
    assert first[0]["flicker"] > first[0]["original_flicker"]

    needs_none = [line for line in lines if line["row"] == 2]
    assert {(line["job"], line["generations"], line["original_seed"]) for line in needs_none} == {("", 0, 1005)}

    jobs = {line[name] for line in lines for name in ("job", "original_job")} - {""}
    assert summary["spent"]["dollars"] == pytest.approx(sum(client.jobs.get(job).outcome.spent.dollars for job in jobs))
    manifest = json.loads((out / "manifest.json").read_text())
    assert (manifest["settings"]["seed"], manifest["models"]["generator_model"]) == (5, "instant")
    assert manifest["models"]["scorer_model"] == client.info().scorer_model


@pytest.mark.servers
def test_the_page_has_the_papers_analyses(page, compared):
    summary, out = compared
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto((out / "report.html").as_uri())
    headings = page.locator("h2").all_inner_texts()
    assert {"Before and after", "Policies", "Change in each round", "Keyframe editing"} <= {*headings}
    table = page.get_by_role("region", name="Match by theme and complexity")
    labels = table.locator("th[scope=row]").all_inner_texts()
    assert labels == ["Overall", "action binding", "numeracy", "basic", "advanced", "Not given"]
    assert f"{summary['sets']['planned']['change']['mean']:+.3f}" in table.locator(".overall").inner_text()
    assert FORMULA_CELL in page.locator("body").inner_text()
    assert page.locator(".violins circle").count() == sum(len(line["rounds"]) for line in results(out))
    assert page.evaluate("document.documentElement.scrollWidth") == 340


@pytest.mark.servers
def test_the_header_shows_the_best_policy_and_every_mean_lies_in_its_interval(server, page, copied):
    manifest = json.loads((copied / "manifest.json").read_text())
    (copied / "manifest.json").write_text(json.dumps(manifest | {"arms": manifest["arms"][::-1]}))
    summary = run_eval(server, "-o", copied)
    page.goto((copied / "report.html").as_uri())
    assert summary["best"].startswith("planned")
    assert f"for {summary['best']}, the policy that did best" in page.locator("header").inner_text()
    assert page.locator(".pill").all_inner_texts() == ["3 of 3 rows passed"]

    number = r"([-+]?[\d.]+)%?"
    figures = re.findall(rf"{number}\s+{number} to {number}", page.locator("main").inner_text())
    assert figures
    assert all(float(low) <= float(mean) <= float(high) for mean, low, high in figures)
    themes = Analysis(Evaluation(copied)).by("theme")
    assert sum(theme.dollars for theme in themes) == pytest.approx(summary["spent"]["dollars"])


@pytest.mark.servers
def test_rows_can_be_filtered_sorted_and_watched(server, page, copied):
    evaluation = Evaluation(copied)
    evaluation.save(3, "original", replace(evaluation.result(3, "original"), unsure=True))
    run_eval(server, "-o", copied)
    page.goto((copied / "report.html").as_uri())

    def shown():
        return page.locator("#rows tbody:visible td[data-label=Row]").all_inner_texts()

    page.select_option("[name=set]", label="original")
    for answer, rows in [("Fail", ["1"]), ("Pass", ["2"]), ("Cannot tell", ["3"]), ("All rows", ["1", "2", "3"])]:
        page.select_option("[name=answer]", label=answer)
        assert shown() == rows
    page.select_option("[name=theme]", label="action binding")
    page.fill("[name=text]", "BAD.mp4")
    assert shown() == ["3"]
    page.locator(".pill").click()
    page.get_by_role("button", name="Cost").dblclick()
    assert shown() == ["1", "3", "2"]

    page.get_by_role("button", name="Watch").first.click()
    assert page.locator("#rows figcaption").all_inner_texts()[1].startswith("planned: ✓ Pass")
    for video in page.locator("#rows video").all():
        expect(video).to_have_js_property("readyState", 4)


def test_vbench_gets_its_layout_and_its_scores_come_back(server, copied):
    run_eval(server, "-o", copied, "--export", "vbench")
    prompts = json.loads((copied / "vbench" / "planned.json").read_text())
    assert prompts == {"0001.mp4": "red", "0002.mp4": "green, blue", "0003.mp4": FORMULA_CELL}
    assert sorted(path.name for path in (copied / "vbench" / "planned").iterdir()) == [*prompts]

    def scored(name, value):
        videos = [{"video_path": f"./vbench/{name}/{file}", "video_results": value} for file in prompts]
        path = copied / f"{name}_eval_results.json"
        moving = [video | {"video_results": True} for video in videos]
        path.write_text(json.dumps({"imaging_quality": [value / 100, videos], "dynamic_degree": [1.0, moving]}))
        return path

    run_eval(server, "-o", copied, "--import", scored("original", 70), "--import", scored("planned", 60))
    line = results(copied)[0]
    assert (line["original_vbench_imaging_quality"], line["vbench_imaging_quality"]) == (0.7, 0.6)
    assert line["vbench_dynamic_degree"] == 1
    assert "-0.050" in (copied / "report.html").read_text()  # the mean of both dimensions
    with pytest.raises(BadInput, match="not from this evaluation"):
        run_eval(server, "-o", copied, "--import", scored("elsewhere", 1))


def test_compbench_numbers_each_category_and_its_scores_come_back(server, copied):
    run_eval(server, "-o", copied, "--export", "t2v-compbench")
    folder = copied / "t2v-compbench" / "original"
    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.mp4"))
    assert files == ["action_binding/0001.mp4", "action_binding/0002.mp4", "generative_numeracy/0001.mp4"]
    assert (folder / files[1]).read_bytes() == (copied / "videos" / "original" / "0003.mp4").read_bytes()

    action, numeracy = copied / "planned_action_binding_score.csv", copied / "planned_numeracy_video.csv"
    action.write_text("name,prompt,Score\n0001.png,red,bad reply\n0002.png,x,10\nscore: ,1.0\n")
    numeracy.write_text('id,Score_frame_1,Score_1\r\r\n0001,"[0.5, 0]",0.25\r\r\nscore: ,0.25\r\n')
    run_eval(server, "-o", copied, "--import", action, "--import", numeracy)
    planned = [line for line in results(copied) if (line["policy"], line["keyframe_editor"]) == ("planned", "")]
    assert [line["t2v_compbench_action_binding"] for line in planned] == [None, None, 1]
    assert [line["t2v_compbench_generative_numeracy"] for line in planned] == [None, 0.25, None]

    action.write_text("name,prompt,Score\n0001.png,red,5\nscore: ,1.0\n")  # the first version scored out of 5
    with pytest.raises(BadInput, match="not on the V2 scale"):
        run_eval(server, "-o", copied, "--import", action)
