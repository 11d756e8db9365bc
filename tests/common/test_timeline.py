from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse.v1.media_pb2 import Clip, Mark, Scores, Track
from neuse_common.timeline import excerpt, join_scores, length, with_marks

TIMES = [0, 0.5, 0.75, 1, 2, 3.5]
SOURCES = {
    name: Scores(times=TIMES, duration_seconds=4, tracks=[Track(proposition="p", confidences=values)])
    for name, values in {"x": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], "y": [0.9, 0.8, 0.7, 0.65, 0.55, 0.45]}.items()
}
spans = st.lists(st.integers(0, 40), min_size=2, max_size=2, unique=True).map(sorted)
clips = st.builds(
    lambda digest, span: Clip(
        digest=digest, start_seconds=span[0] / 10, end_seconds=span[1] / 10, continues_previous=True
    ),
    st.sampled_from("xy"),
    spans,
)
edits = st.lists(clips, min_size=1, max_size=4)


def held(scores, seconds):
    return scores.tracks[0].confidences[bisect_right(scores.times, seconds) - 1]


@given(edits, st.integers(0, 99))
def test_joined_scores_are_those_of_the_footage_on_screen(edit, percent):
    seconds = length(edit) * (percent + 0.4321) / 100
    showing = excerpt(edit, seconds)[0]
    assert held(join_scores(edit, SOURCES), seconds) == held(SOURCES[showing.digest], showing.start_seconds)


@given(edits, st.floats(0, 1))
def test_a_cut_loses_no_footage_and_a_first_clip_continues_nothing(edit, share):
    head, tail = excerpt(edit, 0, share * length(edit)), excerpt(edit, share * length(edit))
    assert length(head) + length(tail) == pytest.approx(length(edit), abs=1e-5)
    assert not any(part[0].continues_previous for part in (head, tail) if part)


def test_what_was_estimated_stays_known_through_joins_and_marks():
    guessed = Track(proposition="p", confidences=[0.1, 0.2], estimated=[False, True])
    sources = SOURCES | {"z": Scores(times=[0, 1], duration_seconds=2, tracks=[guessed])}
    joined = join_scores(
        [Clip(digest=digest, end_seconds=end) for digest, end in (("x", 0.7), ("z", 2), ("y", 0.4))], sources
    )
    assert joined.tracks[0].estimated == [False, False, False, True, False]
    marked = with_marks(sources["z"], [Mark(proposition="p", holds=True, start_seconds=1.5)])
    assert marked.tracks[0].estimated == [False, True, False]
