import math
from random import Random

import pytest

from neuse.errors import BadInput
from neuse.v1.media_pb2 import Scores, Track
from neuse_checker.model.confidences import without_glitches
from neuse_checker.model.scores import read_scores
from tests.checker.brute_force import median_filtered, random_formula, random_scores, text
from tests.checker.score_tracks import drawn, verify

RATES = [2, 4, 5, 8, 10, 24]


def sampled(rate, start, end, length=4, inside="#", outside="."):
    return drawn(rate, a="".join(inside if start <= k / rate < end else outside for k in range(length * rate)))


@pytest.mark.parametrize(
    ("formula", "tracks", "satisfied"),
    [
        ("a", {"a": "##...."}, True),
        ("a", {"a": "..####"}, False),
        ("a THEN b THEN c", {"a": "#.....", "b": "..#...", "c": "....#."}, True),
        ("a THEN b THEN c", {"a": "#.....", "b": "....#.", "c": "..#..."}, False),
        ("(a THEN b) THEN c", {"a": "#.....", "b": "....#.", "c": "..#..."}, False),
        ("a THEN b", {"a": "######", "b": "######"}, False),
        ("a THEN b", {"a": "######", "b": "...###"}, True),
        ("a THEN b", {"a": "######", "b": ".#####"}, True),
        ("a THEN b", {"a": "####..", "b": "..####"}, True),
        ("a THEN b", {"a": "###...", "b": "######"}, True),
        ("a THEN b", {"a": "..##..", "b": "##..##"}, True),
        ("a THEN b", {"a": "..####", "b": "####.."}, False),
        ("a THEN b", {"a": ".##...", "b": "######"}, False),
        ("a THEN b", {"a": "..##..", "b": "..##.."}, False),
        ("a THEN b", {"a": "999777", "b": "777999"}, True),
        ("a THEN b", {"a": "777999", "b": "999777"}, False),
        ("a THEN a", {"a": "######"}, False),
        ("a THEN a", {"a": "##..##"}, True),
        ("a THEN b THEN a THEN b", {"a": "##..##", "b": "..####"}, False),
        ("NOT a THEN a THEN NOT a", {"a": "337733"}, True),
        ("NOT (a THEN b)", {"a": "######", "b": "######"}, True),
        ("EVENTUALLY a THEN EVENTUALLY b", {"a": "######", "b": "######"}, False),
        ("ALWAYS[0s,1s] a THEN b", {"a": "######", "b": "######"}, False),
        ("(a AND NOT b) THEN b", {"a": "######", "b": "######"}, False),
        ("NOT a THEN a", {"a": "######"}, False),
        ("NOT a THEN a", {"a": "###..."}, False),
        ("NOT a THEN a", {"a": "...###"}, True),
        ("EVENTUALLY a THEN b", {"a": "....#.", "b": ".#...."}, False),
        ("(a UNTIL b) THEN c", {"a": "####..", "b": "....##", "c": ".#...."}, False),
        ("(a UNTIL b) THEN c", {"a": "##....", "b": "..##..", "c": ".....#"}, True),
        ("c THEN (a UNTIL b)", {"a": "......", "b": "....##", "c": "#....."}, False),
        ("c UNTIL (a THEN b)", {"a": "...#..", "b": ".....#", "c": "#....."}, False),
        ("c UNTIL (a THEN b)", {"a": "...#..", "b": ".....#", "c": "###..."}, True),
        ("EVENTUALLY[0s,2s] (a THEN b)", {"a": "#.....", "b": ".....#"}, False),
        ("EVENTUALLY[0s,2s] (a THEN b)", {"a": "#.....", "b": "...#.."}, True),
        ("a THEN ALWAYS[end-1s,end] b", {"a": "#.....", "b": ".....#"}, False),
        ("a THEN ALWAYS[end-1s,end] b", {"a": "#.....", "b": "....##"}, True),
        ("ALWAYS[0s,1s] a THEN b", {"a": "......", "b": "....##"}, False),
        ("ALWAYS[0s,1s] a THEN b", {"a": "##....", "b": "#....."}, False),
        ("ALWAYS[0s,1s] a THEN b", {"a": "##....", "b": "..#..."}, True),
        ("a THEN ALWAYS b", {"a": "#.....", "b": "..##.."}, False),
        ("a UNTIL b", {"a": "##....", "b": "...###"}, True),
        ("a UNTIL b", {"a": "##....", "b": "....##"}, False),
        ("a UNTIL b", {"a": "#.##..", "b": "....##"}, False),
        ("a UNTIL b", {"a": "......", "b": ".#####"}, False),
        ("NOT a UNTIL b", {"a": "..####", "b": "...###"}, False),
        ("a AND NEXT b", {"a": "###...", "b": "...###"}, True),
        ("NEXT a", {"a": "######"}, True),
        ("ALWAYS[0%,50%] NOT a AND ALWAYS[50%,end] a", {"a": "...###"}, True),
        ("EVENTUALLY[end-1s,end] a", {"a": "####.."}, False),
        ("EVENTUALLY[0s,1s] a", {"a": "..####"}, False),
        ("EVENTUALLY[1s,1s] a AND ALWAYS[end,end] NOT a", {"a": "..#..."}, True),
        ("ALWAYS[5s,6s] a", {"a": "######"}, False),
        ("ALWAYS[5s,6s] NOT a", {"a": "######"}, True),
        ("ALWAYS[2s,60s] a", {"a": "....##"}, True),
    ],
)
def test_meaning(formula, tracks, satisfied):
    for repeats in (1, 3, 12):
        scores = drawn(2 * repeats, **{name: "".join(m * repeats for m in marks) for name, marks in tracks.items()})
        assert verify(formula, scores).satisfied == satisfied


@pytest.mark.parametrize("seed", range(60))
def test_sampling_more_often_changes_nothing(seed):
    rng = Random(seed)
    formula, scores = text(random_formula(rng, 3)), random_scores(rng, 10, (0.1, 0.2, 0.5, 0.5, 1))
    ends = [*scores.times[1:], scores.duration_seconds]
    finer = Scores(
        times=[
            start + (end - start) * part
            for start, end in zip(scores.times, ends, strict=True)
            for part in (0, 0.3, 0.5)
        ],
        duration_seconds=scores.duration_seconds,
        tracks=[
            Track(proposition="unused", confidences=[math.nan]),
            *(
                Track(proposition=t.proposition, confidences=[c for c in t.confidences for _ in range(3)])
                for t in scores.tracks[::-1]
            ),
        ],
    )
    assert verify(formula, finer).probability == verify(formula, scores).probability


@pytest.mark.parametrize("seed", range(40))
def test_slowing_the_clip_changes_nothing(seed):
    rng = Random(seed)
    formula = text(random_formula(rng, 3)).replace("[1s,2.3s]", "[10%,30%]").replace("end-1s", "90%")
    scores = random_scores(rng, 8, (20, 30))  # no stretch is short enough to be a glitch, a gap or a margin
    slower = Scores(
        times=[3 * t for t in scores.times], duration_seconds=3 * scores.duration_seconds, tracks=scores.tracks
    )
    assert verify(formula, slower).probability == verify(formula, scores).probability


@pytest.mark.parametrize("rate", RATES[1:])
def test_a_glitch_does_not_count(rate):
    for start in (0, 0.01, 0.13, 0.2, 0.25, 1.5, 1.57, 3.5, 3.62, 3.74, 3.81):
        assert not verify("EVENTUALLY a", sampled(rate, start, start + 0.19)).satisfied
        assert verify("a AND ALWAYS a", sampled(rate, start, start + 0.19, inside=".", outside="#")).satisfied


@pytest.mark.parametrize("rate", RATES)
def test_half_a_second_counts(rate):
    for start in (0, 0.01, 0.13, 0.25, 1.5, 1.57, 3.3, 3.5):
        assert verify("EVENTUALLY a", sampled(rate, start, start + 0.5)).satisfied
        assert not verify("ALWAYS a", sampled(rate, start, start + 0.5, inside=".", outside="#")).satisfied


@pytest.mark.parametrize("seed", range(40))
def test_the_glitch_filter_is_a_median(seed):
    rng = Random(seed)
    scores = random_scores(rng, rng.randint(1, 30), (0.02, 0.04, 0.1, 0.2, 0.3, 0.5))
    filtered = without_glitches(read_scores(scores, "abc")).confidences[:, 0]
    assert filtered.tolist() == [median_filtered(scores, track) for track in range(3)]


@pytest.mark.parametrize(("marks", "satisfied"), [("#", True), ("###", True), ("...", False)])
def test_a_video_shorter_than_the_tolerance(marks, satisfied):
    for formula in ("EVENTUALLY a", "ALWAYS a", "EVENTUALLY[end-1s,end] a", "a UNTIL a"):
        assert verify(formula, drawn(24, a=marks), "storm").satisfied == satisfied


@pytest.mark.parametrize(("begins", "satisfied"), [(4.04, True), (4.0, True), (3.86, True), (3.75, False)])
def test_what_only_grazes_a_window_is_not_in_it(begins, satisfied):
    scores = Scores(times=[0, begins], duration_seconds=5.04, tracks=[Track(proposition="a", confidences=[0, 1])])
    assert verify("ALWAYS[0s,end-1s] NOT a AND EVENTUALLY[end-1s,end] a", scores).satisfied == satisfied
    assert verify("EVENTUALLY[0s,end-1s] a", scores).satisfied != satisfied


def test_eventually_is_the_peak_and_always_the_floor():
    rng = Random(0)
    for _ in range(50):
        values = [rng.random() for _ in range(3)]
        scores = Scores(times=[0, 1, 2], duration_seconds=3, tracks=[Track(proposition="a", confidences=values)])
        assert verify("EVENTUALLY a", scores).probability == pytest.approx(max(values), abs=0.0005)
        assert verify("ALWAYS a", scores).probability == pytest.approx(min(values), abs=0.0005)


@pytest.mark.parametrize("count", [2, 3, 8, 32])
@pytest.mark.parametrize(("seen", "unseen"), [("9", "1"), ("7", "3")])
def test_a_right_story_is_as_sure_as_its_weakest_step_however_long(count, seen, unseen):
    tracks = {f"p{step}": unseen * step + seen + unseen * (count - 1 - step) for step in range(count)}
    verdict = verify(" THEN ".join(f'"{name}"' for name in tracks), drawn(**tracks), "storm")
    assert verdict.satisfied and verdict.probability == int(seen) / 10
    assert [step.at_seconds for step in verdict.steps] == [step / 2 for step in range(count)]


@pytest.mark.parametrize(
    ("mark", "options", "satisfied", "unsure"),
    [
        ("5", {}, False, True),
        ("4", {}, False, True),
        ("6", {}, True, False),
        ("5", {"threshold": 0.5}, True, False),
        ("7", {}, True, False),
        ("3", {}, False, False),
        ("7", {"threshold": 0.75}, False, True),
        ("#", {"threshold": 0.9}, True, False),
        ("0", {"threshold": 0}, True, False),
    ],
)
def test_threshold(mark, options, satisfied, unsure):
    verdict = verify("EVENTUALLY a", drawn(a=mark), **options)
    assert (verdict.satisfied, verdict.unsure, verdict.HasField("cut_seconds")) == (satisfied, unsure, not satisfied)


@pytest.mark.parametrize(
    ("times", "length", "confidences", "message"),
    [
        ([], 1, [], "no samples"),
        ([1, 2], 3, [0, 0], "start at 0"),
        ([0, 2, 1], 3, [0, 0, 0], "1 follows 2"),
        ([0, math.nan], 3, [0, 0], "must rise"),
        ([0, 1], 1, [0, 0], "after its last sample"),
        ([0, 1], math.inf, [0, 0], "the limit"),
        ([0, 1], 2, [0], "1 confidences for 2 times"),
        ([0, 1], 2, [0, math.nan], '"a" has nan at 1 s'),
        ([0, 1], 2, [1.5, 0], '"a" has 1.5 at 0 s'),
        (range(10_001), 10_001, [0] * 10_001, "limit is 10,000"),
        ([k / 1000 for k in range(500)], 1, [0] * 500, "300 samples in one second"),
    ],
)
def test_bad_scores(times, length, confidences, message):
    scores = Scores(times=times, duration_seconds=length, tracks=[Track(proposition="a", confidences=confidences)])
    with pytest.raises(BadInput, match=message):
        verify("a", scores)


def test_bad_requests():
    with pytest.raises(BadInput, match='no track for "b"'):
        verify("a THEN b", drawn(a="#"))
    with pytest.raises(BadInput, match="threshold"):
        verify("a", drawn(a="#"), threshold=math.nan)
    with pytest.raises(BadInput, match="no checker engine called 'slow'"):
        verify("a", drawn(a="#"), "slow")


@pytest.mark.parametrize(("spec", "later"), [('"a" THEN "b"', "111111"), ('"a" THEN NOT "b"', "999999")])
def test_the_summary_names_the_frame_that_decided_an_earlier_step(spec, later):
    verdict = verify(spec, drawn(a="777877", b=later))
    assert verdict.steps[0].at_seconds == 1.5 and "(seen at 1.5 s)" in verdict.summary
