"""Folders written by neuse 0.1.0 (commit 2e31304), with the instant scorer and generator.

repaired/  suite.jsonl with -g instant --seconds 2 --seed 1 --budget 0.25usd -j 1, which paid for the first two rows.
           It has one answer of a blind study, and one imported VBench score.
checked/   given.jsonl with no generator. It points at its video outside the folder.

Their report.html and results.csv are left out, since every run makes those anew.
"""

import json
import shutil
from pathlib import Path

import pytest

from neuse_client.evaluation.analysis import Analysis
from neuse_client.evaluation.folder import Evaluation
from neuse_client.evaluation.study import tallies
from tests.client.evaluation.helpers import results, run_eval

OPTIONS = ["-g", "instant", "--seconds", "2", "--seed", "1"]


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "released_0_1_0", tmp_path / "old")


@pytest.mark.parametrize("name", ["repaired", "checked"])
def test_a_folder_opens_with_all_that_it_held(server, old, name):
    before = results(old / name)
    run_eval(server, "-o", old / name)
    assert [{key: new[key] for key in line} for line, new in zip(before, results(old / name), strict=True)] == before
    assert 'href="./../' not in (old / name / "report.html").read_text()


def test_answers_of_the_study_and_rows_without_budget_are_understood(old):
    evaluation = Evaluation(old / "repaired")
    assert tallies(evaluation)[0].counts == [0, 0, 0, 0, 1]
    assert Analysis(evaluation).not_run == {"planned": {2}}


def test_a_folder_resumes_and_buys_only_what_is_missing(server, client, old):
    out = old / "repaired"
    finished = results(out)[:2]
    manifest = json.loads((out / "manifest.json").read_text())
    manifest["models"]["translator"] = "an earlier default"
    (out / "manifest.json").write_text(json.dumps(manifest))
    jobs = len([*client.jobs.list()])

    assert run_eval(server, old / "suite.jsonl", "-o", out, *OPTIONS)["failed"] == 2  # its budget still holds
    summary = run_eval(server, old / "suite.jsonl", "-o", out, *OPTIONS, "--budget", "1usd")
    assert (summary["status"], summary["spent"]["dollars"]) == (0, pytest.approx(0.4))
    assert len([*client.jobs.list()]) == jobs + 2
    assert all(line.items() <= new.items() for line, new in zip(finished, results(out), strict=False))
    (note,) = Evaluation(out).manifest.notes
    assert "its translator was an earlier default" in note


def test_resuming_brings_a_given_video_into_the_folder(server, old):
    assert run_eval(server, old / "given.jsonl", "-o", old / "checked")["status"] == 1
    assert (old / "checked" / results(old / "checked")[0]["file"]).read_bytes() == (old / "red.mp4").read_bytes()
    assert results(old / "checked")[0]["file"] == "videos/original/0001.mp4"
