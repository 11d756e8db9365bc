from random import Random

import pytest

from neuse.v1.checker_pb2 import ANSWER_FAIL, ANSWER_PASS, Answer, ProblemKind
from tests.checker.brute_force import random_formula, random_scores, text
from tests.checker.score_tracks import drawn, verify

APPEARS_LATE = "ALWAYS[0%,40%] NOT a AND EVENTUALLY[50%,end] a"


def brief(problem):
    kind = ProblemKind.Name(problem.kind).removeprefix("PROBLEM_KIND_")
    return f"{kind} {problem.proposition} {problem.start_seconds:g}-{problem.end_seconds:g}"


@pytest.mark.parametrize(
    ("formula", "tracks", "problems", "cut"),
    [
        ("EVENTUALLY a", {"a": "........"}, ["MISSING a 0-4"], 0),
        ("a THEN NOT a", {"a": "########"}, ["SHOULD_BE_ABSENT a 0-4"], 4),
        (
            "a THEN b THEN c",
            {"a": ".##.....", "b": "........", "c": "........"},
            ["MISSING b 0.5-4", "MISSING c 0.5-4"],
            4,
        ),
        ("a THEN b THEN c", {"a": "........", "b": "..##....", "c": "........"}, ["MISSING a 0-4", "MISSING c 1-4"], 0),
        ("a THEN b", {"a": "....##..", "b": "##......"}, ["OUT_OF_ORDER b 0-1"], 4),
        ("EVENTUALLY (a AND b)", {"a": "##......", "b": "........"}, ["MISSING b 0-4"], 0),
        ("EVENTUALLY[50%,end] a", {"a": "##......"}, ["TOO_EARLY a 0-1"], 0),
        ("EVENTUALLY[0s,1s] a", {"a": ".....###"}, ["TOO_LATE a 2.5-4"], 0),
        ("ALWAYS[50%,end] a", {"a": "......##"}, ["TOO_LATE a 2-3"], 2),
        (APPEARS_LATE, {"a": "..########"}, ["TOO_EARLY a 1-2"], 1),
        (APPEARS_LATE, {"a": "##########"}, ["TOO_EARLY a 0-2"], 0),
        ("ALWAYS NOT a", {"a": "....##.."}, ["SHOULD_BE_ABSENT a 2-3"], 2),
        ("ALWAYS[2s,end] NOT a", {"a": "..####.."}, ["SHOULD_BE_ABSENT a 2-3"], 2),
        ("ALWAYS (a AND NOT b)", {"a": "######..", "b": "..#....."}, ["MISSING a 3-4", "SHOULD_BE_ABSENT b 1-1.5"], 1),
        ("a UNTIL b", {"a": "###.....", "b": "........"}, ["MISSING b 0-4"], 1.5),
        ("a UNTIL b", {"a": "###.....", "b": "......##"}, ["MISSING a 1.5-3"], 1.5),
        ("(NOT a UNTIL b) AND EVENTUALLY a", {"a": "..##....", "b": "......##"}, ["OUT_OF_ORDER a 1-2"], 1),
        ("ALWAYS (a IMPLIES EVENTUALLY b)", {"a": "..##....", "b": "........"}, ["MISSING b 1-4"], 4),
        ("NOT (a THEN b)", {"a": "##......", "b": "....##.."}, ["SHOULD_BE_ABSENT b 2-3"], 2),
        ("a THEN b", {"a": "88......", "b": "....55.."}, ["MISSING b 2-3"], 2),
        ("a THEN b", {"a": "55......", "b": "....77.."}, ["MISSING a 0-1"], 0),
        ("a THEN b", {"a": "########", "b": "########"}, ["OUT_OF_ORDER b 0-4"], 4),
        ("a THEN b", {"a": "...#####", "b": "#####..."}, ["OUT_OF_ORDER b 0-2.5"], 4),
    ],
)
def test_problems_and_cut(formula, tracks, problems, cut):
    for repeats in (1, 12):
        scores = drawn(2 * repeats, **{name: "".join(m * repeats for m in marks) for name, marks in tracks.items()})
        verdict = verify(formula, scores)
        assert list(map(brief, verdict.problems)) == problems
        assert (verdict.weakest, verdict.cut_seconds) == (problems[0].split()[1], cut)


@pytest.mark.parametrize(
    ("formula", "tracks", "summary"),
    [
        ("a THEN NOT a", {"a": "####"}, '"a" should stop being true, but it holds until the end (2.0 s).'),
        ("a THEN NOT a", {"a": "##.."}, 'The video shows what was asked: "a" at 0.0 s, then no longer at 1.0 s.'),
        (
            "(a THEN b) AND EVENTUALLY[0s,1s] a AND EVENTUALLY[1s,2s] b",
            {"a": "#...", "b": "...#"},
            'The video shows what was asked: "a" at 0.0 s, then "b" at 1.5 s.',
        ),
        ("NOT a THEN a", {"a": "...."}, '"a" should become true, but it is never seen in the video\'s 2.0 s.'),
        (
            "NOT a THEN a",
            {"a": "####"},
            '"a" should be false at first, but it holds from the start to the end (2.0 s).',
        ),
        (
            "EVENTUALLY a AND ALWAYS NOT b",
            {"a": ".#..", "b": "...."},
            'The video shows what was asked: "a" at 0.5 s, with the absence of "b" for all 2.0 s.',
        ),
        (
            "EVENTUALLY a AND EVENTUALLY b",
            {"a": ".3..", "b": "...."},
            '"a" should be true at some time, but it is never clearly seen (30% confidence at best); '
            "1 more demand is unmet.",
        ),
        (
            "a THEN b",
            {"a": "#...", "b": ".45."},
            'Cannot tell whether the video shows "b" after "a" (50% confidence): look at 1.0 s.',
        ),
        (
            "a THEN b",
            {"a": "####", "b": "####"},
            '"b" should follow "a", but no change from the one to the other is seen.',
        ),
        (
            "a THEN b",
            {"a": ".###", "b": "###."},
            '"b" should follow "a" (seen at 0.5 s), but it comes first, at 0.0 s.',
        ),
        ("a THEN b", {"a": "##..", "b": "####"}, 'The video shows what was asked: "a" at 0.0 s, then "b" at 1.0 s.'),
        (
            "(a AND NOT b) THEN b",
            {"a": "##..", "b": "...."},
            '"b" should follow "a" (seen at 0.0 s), but it is never seen in the video\'s 2.0 s.',
        ),
        (
            "(a AND NOT b) THEN b",
            {"a": "##..", "b": "..##"},
            'The video shows what was asked: "a" at 0.0 s, then "b" at 1.0 s.',
        ),
        ("EVENTUALLY[8s,end] a", {"a": "####"}, '"a" should be true from 8.0 s, but the video ends at 2.0 s.'),
    ],
)
def test_summary(formula, tracks, summary):
    assert verify(formula, drawn(**tracks)).summary == summary


@pytest.mark.parametrize(
    ("formula", "tracks", "expected"),
    [
        (
            "a THEN b THEN c",
            {"a": "##......", "b": "..45....", "c": "......##"},
            ['PASS 0.95 0: "a"', 'UNSURE 0.5 1.5: "b" after "a"', 'PASS 0.95 3: "c" after "b"'],
        ),
        (
            "a THEN b THEN c",
            {"a": "##......", "b": "...2....", "c": "......##"},
            ['PASS 0.95 0: "a"', 'FAIL 0.2 1.5: "b" after "a"', 'PASS 0.95 3: "c" after "b"'],
        ),
        ("EVENTUALLY a", {"a": ".6.8."}, ['PASS 0.8 1.5: "a"']),
        (
            APPEARS_LATE,
            {"a": "..5...####"},
            [
                'UNSURE 0.5 1: the absence of "a" from 0.0 s to 2.0 s',
                'PASS 0.95 3: "a" at some time from 2.5 s to 5.0 s',
            ],
        ),
        ("ALWAYS a", {"a": "##7#"}, ['PASS 0.7 1: "a" throughout']),
    ],
)
def test_each_step_has_an_answer_and_the_time_that_decided_it(formula, tracks, expected):
    assert [
        f"{Answer.Name(step.answer)[7:]} {step.confidence:g} {step.at_seconds:g}: {step.description}"
        for step in verify(formula, drawn(**tracks)).steps
    ] == expected


@pytest.mark.parametrize("seed", range(100))
def test_every_failure_is_explained(seed):
    rng = Random(seed)
    formula = rng.choice([" AND ", " THEN "]).join(text(random_formula(rng, 2)) for _ in range(2))
    scores = random_scores(rng, rng.randint(1, 12), (0.1, 0.5, 1))
    verdict = verify(formula, scores)
    assert verdict.summary.endswith(".")
    assert bool(verdict.problems) == bool(verdict.weakest) == verdict.HasField("cut_seconds") != verdict.satisfied
    answers = {step.answer for step in verdict.steps}
    assert (answers == {ANSWER_PASS}) == verdict.satisfied
    assert (ANSWER_FAIL in answers) == (not verdict.satisfied and not verdict.unsure)
    assert all(step.demands and 0 <= step.at_seconds < scores.duration_seconds for step in verdict.steps)
    assert 0 <= verdict.cut_seconds <= scores.duration_seconds
    for problem in verdict.problems:
        assert problem.kind and f'"{problem.proposition}"' in formula
        assert 0 <= problem.start_seconds <= problem.end_seconds <= scores.duration_seconds
