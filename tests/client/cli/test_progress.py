from neuse.v1.media_pb2 import Progress
from neuse_client.cli.progress import ProgressLines


def test_redirected_progress_names_the_file_and_the_time_left(capsys):
    show = ProgressLines("a\x1b[2J.mp4: ", clock=iter([0, 100, 102, 106, 107, 112]).__next__)
    show(Progress(stage="Loading"))
    for done in (0, 1, 3, 4, 10):
        show(Progress(stage="Scoring frames", done=done, total=10))
    assert capsys.readouterr().err.splitlines() == [
        "a [2J.mp4: Loading",
        "a [2J.mp4: Scoring frames",
        "a [2J.mp4: Scoring frames, 30%, about 14 s left",
    ]
