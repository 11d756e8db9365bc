from pathlib import Path

import av
import opentimelineio as otio
import pytest

from neuse.errors import BadInput, NotConfigured
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import JOB_STATE_DONE, Job
from neuse_client import RepairOptions, exports
from neuse_client.exports import Exports
from neuse_client.results import JobResult
from tests.support.presenting import painted, then


def spliced(client, tmp_path, names, crossfade_seconds=0):
    """A job that keeps 0 to 1.5 s of a 2 s video, then 1 to 3 s of a 4 s take."""
    first = client.media.upload(painted(tmp_path / "a.mp4", "red"))
    second = client.media.upload(painted(tmp_path / "b.mp4", "blue", 4))
    job = Job(id="abc", state=JOB_STATE_DONE)
    job.work.video.digest, job.work.video.name = first, names[0]
    job.work.repair.takes.add(digest=second, name=names[1])
    job.work.repair.crossfade_seconds = crossfade_seconds
    job.outcome.before.clips.add(digest=first, end_seconds=2)
    job.outcome.after.clips.extend(
        [Clip(digest=first, end_seconds=1.5), Clip(digest=second, start_seconds=1, end_seconds=3)]
    )
    return JobResult(job)


def read_back(client, result, path):
    Exports(otio=path).write(client, result)
    return otio.adapters.read_from_file(str(path))


def sources(timeline):
    return [Path(clip.media_reference.target_url) for clip in timeline.find_clips()]


def span(time_range):
    return time_range.start_time.to_seconds(), time_range.end_time_exclusive().to_seconds()


def test_the_edit_has_the_cut_and_whole_sources(client, tmp_path):
    timeline = read_back(client, spliced(client, tmp_path, ["shot 1.mp4", "日本.MP4"]), tmp_path / "my edit.otio")

    assert [span(clip.source_range) for clip in timeline.find_clips()] == [(0, 1.5), (1, 3)]
    assert [span(clip.available_range()) for clip in timeline.find_clips()] == [(0, 2), (0, 4)]
    assert timeline.duration().to_seconds() == 3.5
    assert sources(timeline) == [tmp_path / "my edit_media" / name for name in ("shot_1.mp4", "日本.MP4")]
    assert [path.read_bytes() for path in sources(timeline)] == [(tmp_path / f"{n}.mp4").read_bytes() for n in "ab"]


def test_each_problem_and_each_join_that_shows_has_a_marker(client, tmp_path):
    result = spliced(client, tmp_path, ["a.mp4", "b.mp4"])
    outcome = result.job.outcome
    outcome.before.verdict.problems.add(proposition="dog", start_seconds=1.75, end_seconds=2, description="No dog.")
    for verdict in (outcome.before.verdict, outcome.after.verdict):
        verdict.problems.add(proposition="cat", start_seconds=0.5, end_seconds=1, description="No cat.")
    outcome.video.seams.add(at_seconds=1.5, flaw="a visible jump at 1.5 s")
    markers = read_back(client, result, tmp_path / "edit.otio").tracks.markers
    assert [(marker.name, span(marker.marked_range), marker.color) for marker in markers] == [
        ("No cat.", (0.5, 1), "RED"),
        ("Repaired: No dog.", (1.5, 1.625), "GREEN"),
        ("A visible jump at 1.5 s", (1.5, 1.625), "YELLOW"),
    ]


def test_an_export_that_cannot_be_written_says_so(tmp_path):
    [omission] = Exports(otio=tmp_path / "edit.otio").omissions(JobResult(Job()))
    assert omission.endswith("edit.otio was not written. There is no video.")
    with pytest.raises(BadInput, match=r"\.mp4"):
        Exports(compare=tmp_path / "both.gif").check_available()


def test_sources_never_replace_other_files_or_leave_their_folder(client, tmp_path):
    folder = tmp_path / "edit_media"
    folder.mkdir()
    (folder / "shot.mp4").write_text("mine")
    result = spliced(client, tmp_path, ["shot.mp4", "../../shot"])

    for _ in range(2):  # a second export reuses the files of the first
        assert sources(read_back(client, result, tmp_path / "edit.otio")) == [
            folder / "shot_2.mp4",
            folder / "shot_3.mp4",
        ]
    assert (folder / "shot.mp4").read_text() == "mine"
    assert len([*folder.iterdir()]) == 3


def test_a_crossfade_becomes_a_dissolve_within_the_sources(client, tmp_path):
    timeline = read_back(client, spliced(client, tmp_path, ["a.mp4", "b.mp4"], 1.5), tmp_path / "edit.otio")
    dissolve = timeline.tracks[0][1]
    assert (dissolve.in_offset.to_seconds(), dissolve.out_offset.to_seconds()) == (0.75, 0.5)
    assert timeline.duration().to_seconds() == 3.5


def test_a_real_job_exports_its_generated_footage_and_a_comparison(client, tmp_path):
    repair = RepairOptions(generator="instant", cut_seconds=2, segment_seconds=2)
    video = painted(tmp_path / "shot.mp4", "red")
    result = client.fix(video, spec=then("red", "blue"), repair=repair, output=tmp_path / "out.mp4")
    timeline = read_back(client, result, tmp_path / "edit.otio")
    assert [path.name for path in sources(timeline)] == ["shot.mp4", "generation_1.mp4"]

    Exports(compare=tmp_path / "both.mp4").write(client, result)
    with av.open(tmp_path / "both.mp4") as container:
        last = [*container.decode(video=0)][-1].to_ndarray(format="rgb24")
    height, width, _ = last.shape
    left, right = last[:, width // 4].astype(int), last[:, 3 * width // 4].astype(int)
    assert (left[:, 0] - left[:, 2] > 100).sum() > height / 4  # before stays red
    assert (right[:, 2] - right[:, 0] > 100).sum() > height / 4  # after ends blue


def test_a_missing_extra_is_named_before_any_work(monkeypatch):
    monkeypatch.setattr(exports, "find_spec", lambda name: None)
    Exports(report=Path("r.html")).check_available()
    with pytest.raises(NotConfigured, match=r"pip install .*\[otio\]"):
        Exports(otio=Path("t.otio")).check_available()
