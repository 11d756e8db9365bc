import math
from random import Random

import pytest

from neuse.defaults import DEFAULT_THRESHOLD
from neuse.errors import BadInput
from neuse.v1.checker_pb2 import Edit, RateEditsRequest
from neuse.v1.media_pb2 import Clip, Scores, Track
from neuse_checker import calls
from neuse_checker.language.formula import mentions
from neuse_checker.planning.spec import read_spec
from neuse_common.timeline import join_scores
from tests.checker.brute_force import random_formula, random_scores, text
from tests.checker.score_tracks import drawn, quote, repairs, steps, verify, written

APPEARS_LATE = "ALWAYS[0%,40%] NOT a AND EVENTUALLY[50%,end] a"


def at_cut(found, cut, resume=None):
    chosen = (
        r
        for r in found
        if r.cut_seconds == cut and (r.resume_seconds if r.HasField("resume_seconds") else None) == resume
    )
    return {steps(repair): round(repair.probability, 2) for repair in chosen}


def test_each_plausible_number_of_steps_done():
    found = repairs("a THEN b THEN c", drawn(a="###.......", b="...66.....", c=".........."))
    assert at_cut(found, 0) == {"a b c": 1}
    assert at_cut(found, 1.5) == {"b c": 0.95, "a b c": 1}
    assert at_cut(found, 2.5) == at_cut(found, 5) == {"c": 0.6, "b c": 0.95, "a b c": 1}


def test_unordered_events_are_asked_for_only_if_missing():
    found = repairs("EVENTUALLY a AND EVENTUALLY b AND EVENTUALLY c", drawn(a="0000", b="0##0", c="0000"))
    assert at_cut(found, 2) == {"a c": 0.95, "a b c": 1}


def test_either_side_of_an_or_may_be_finished():
    found = repairs("(a THEN b) OR (c THEN d)", drawn(a="0000", b="0000", c="##00", d="0000"))
    assert at_cut(found, 2)["d"] == 0.95


def test_cuts_after_a_violation_are_dropped():
    found = repairs("ALWAYS NOT a", drawn(a="....##...."))
    assert [(r.cut_seconds, steps(r), written(r.throughout)) for r in found] == [(0, "", "!a"), (2, "", "!a")]
    assert not repairs("ALWAYS NOT a", drawn(a="....##...."), cut_seconds=4)


def test_until_cannot_resume_after_its_left_side_has_stopped():
    assert max(r.cut_seconds for r in repairs("a UNTIL b", drawn(a="###.", b="...."))) == 1.5


def test_a_good_ending_is_kept():
    scores = drawn(a="###0000000", b="0000000000", c="000000####")
    assert not any(repair.HasField("resume_seconds") for repair in repairs("a THEN b THEN c", scores))
    found = repairs("a THEN b THEN c", scores, keep_ending=True)
    assert at_cut(found, 1.5, resume=3)["b"] == 0.95
    mended = repairs("ALWAYS NOT a", drawn(a="....##...."), keep_ending=True)
    assert {r.resume_seconds for r in mended if r.HasField("resume_seconds")} == {3}


def test_from_nothing():
    found = repairs(APPEARS_LATE, None, segments=(8, 4, 10), max_length_seconds=9)
    assert [(r.cut_seconds, r.segment_seconds, r.used_seconds, steps(r), r.probability) for r in found] == [
        (0, 4, 4, "!a a", 1),
        (0, 8, 8, "!a a", 1),
        (0, 10, 9, "!a a", 1),
    ]
    assert [(step.start_seconds, step.end_seconds) for step in found[1].steps] == [(0, 3.2), (4, 8)]
    assert [(steps(r), r.probability) for r in repairs("EVENTUALLY[8s,10s] a", None)] == [("a", 0)]


def test_a_step_in_a_narrow_window_is_given_more_than_its_margin():
    [repair] = repairs("a THEN b THEN EVENTUALLY[end-1s,end] c THEN a THEN b", None)
    assert (steps(repair), repair.probability) == ("a b c a b", 1)


def test_a_share_moves_with_the_length():
    """Five more seconds would leave `a` in the first half, so fewer are used."""
    found = repairs("EVENTUALLY[50%,end] a AND EVENTUALLY b", drawn(a="000000##00", b="0000000000"), cut_seconds=5)
    assert {(steps(r), r.used_seconds) for r in found if r.probability > 0.9} == {("a b", 5), ("b", 2)}


def test_the_length_bound():
    scores = drawn(a="#" * 16)
    found = repairs("a THEN NOT a", scores, max_length_seconds=8)
    assert all(repair.cut_seconds + repair.used_seconds <= 8 for repair in found)
    assert {(3, 5), (7, 1)} <= {(repair.cut_seconds, repair.used_seconds) for repair in found}
    assert not repairs("a THEN NOT a", scores, max_length_seconds=8, cut_seconds=8)


def test_a_long_video_has_few_cuts_and_keeps_the_one_that_matters():
    rng = Random(0)
    noise = "".join(rng.choice("19") for _ in range(4000))
    found = repairs("(a THEN b) AND ALWAYS NOT c", drawn(a=noise, b="0" * 4000, c="0" * 3001 + "6" * 999))
    cuts = {repair.cut_seconds for repair in found}
    assert len(cuts) < 30 and max(cuts) == 1500.5


@pytest.mark.parametrize(
    "options",
    [{"segments": ()}, {"segments": (0,)}, {"segments": (math.nan,)}, {"max_length_seconds": -1}, {"cut_seconds": 9}],
)
def test_bad_requests(options):
    with pytest.raises(BadInput):
        repairs("EVENTUALLY a", drawn(a="...."), **options)


def film(repair, formula, rng):
    """Footage that shows a repair's steps one after the other. What a step does not ask for is not as wanted."""
    shots = [[*step.demands, *repair.throughout] for step in repair.steps] or [repair.throughout]
    unwanted = {mention.text: float(mention.absent) for mention in mentions(read_spec(quote(formula)).formula)}
    wishes = [unwanted | {demand.proposition: float(not demand.absent) for demand in shot} for shot in shots]
    return Scores(
        times=[repair.used_seconds * number / len(shots) for number in range(len(shots))],
        duration_seconds=repair.used_seconds,
        tracks=[Track(proposition=n, confidences=[wish.get(n, rng.choice([0, 1])) for wish in wishes]) for n in "abc"],
    )


@pytest.mark.parametrize(
    "formula",
    [
        "a THEN NOT b THEN c",
        "(a UNTIL b) AND EVENTUALLY c",
        "(c AND NOT a) THEN (a UNTIL b)",
        "a THEN ALWAYS b",
        "ALWAYS (a IMPLIES EVENTUALLY b) AND EVENTUALLY c",
        "(a THEN b) OR ALWAYS c",
        "NOT (a THEN b) AND EVENTUALLY c",
        "(NOT a UNTIL b) AND EVENTUALLY a AND ALWAYS (c OR b)",
    ],
)
def test_footage_that_does_as_asked_reaches_the_promised_probability(formula):
    rng = Random(0)
    for _ in range(6):
        old = random_scores(rng, 5, (0.8, 1))
        found = repairs(formula, old, keep_ending=True)
        assert any(repair.cut_seconds == 0 and repair.probability == 1 for repair in found)
        passing = [repair for repair in found if repair.probability >= DEFAULT_THRESHOLD]
        for repair in rng.sample(passing, min(len(passing), 8)):
            clips = [Clip(digest="old", end_seconds=repair.cut_seconds)] if repair.cut_seconds else []
            clips.append(Clip(digest="new", end_seconds=repair.used_seconds))
            if repair.HasField("resume_seconds"):
                clips.append(Clip(digest="old", start_seconds=repair.resume_seconds, end_seconds=old.duration_seconds))
            joined = join_scores(clips, {"old": old, "new": film(repair, formula, rng)})
            assert verify(formula, joined).probability >= repair.probability - 0.01, repair


def rate(formula, sources, edits):
    request = RateEditsRequest(spec=quote(formula), sources=sources, edits=[Edit(clips=clips) for clips in edits])
    return calls.rate_edits(request).ratings


@pytest.mark.parametrize("seed", range(25))
def test_a_rating_is_what_verify_says_of_the_joined_scores(seed):
    rng = Random(seed)
    formula = text(random_formula(rng, 3))
    sources = {name: random_scores(rng, 12, (0.1, 0.25, 0.5, 1)) for name in "xy"}

    def clip():
        name = rng.choice("xy")
        start, end = sorted(rng.sample([*sources[name].times, rng.uniform(0, 1), sources[name].duration_seconds], 2))
        return Clip(digest=name, start_seconds=start, end_seconds=end)

    edits = [[clip() for _ in range(rng.randint(1, 3))] for _ in range(20)]
    for clips, rating in zip(edits, rate(formula, sources, edits), strict=True):
        assert rating.probability == verify(formula, join_scores(clips, sources), threshold=0).probability
        assert rating.probability <= rating.completion <= 1 + 1e-9


@pytest.mark.parametrize(
    ("formula", "completions"),
    [
        ("a THEN b THEN c", [1 / 3, 2 / 3, 2 / 3, 1]),
        ("b THEN a THEN c", [0, 1 / 3, 1 / 3, 1 / 3]),
        ("(a THEN c) AND ALWAYS NOT b", [1 / 2] * 4),
        ("ALWAYS NOT b", [1, 1 / 2, 1 / 3, 1 / 4]),
    ],
)
def test_completion_counts_steps_in_order_before_a_violation(formula, completions):
    rows = {"a": [1, 0, 0, 0], "b": [0, 1, 0, 0], "c": [0, 0, 0, 1]}
    source = Scores(
        times=range(4), duration_seconds=4, tracks=[Track(proposition=n, confidences=c) for n, c in rows.items()]
    )
    ratings = rate(formula, {"x": source}, [[Clip(digest="x", end_seconds=end)] for end in (1, 2, 3, 4)] * 400)
    assert [rating.completion for rating in ratings] == pytest.approx(completions * 400)


def test_bad_edits():
    sources = {"x": drawn(a="##")}
    assert not rate("a", sources, [])
    for clips in ([], [Clip(digest="y", end_seconds=1)], [Clip(digest="x", start_seconds=1, end_seconds=1)]):
        with pytest.raises(BadInput):
            rate("a", sources, [clips])
