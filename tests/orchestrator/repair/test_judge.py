"""Marks and the second scorer, with the real checker."""

import asyncio

import pytest

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ANSWER_PASS
from neuse.v1.media_pb2 import Clip, Mark
from neuse.v1.orchestrator_pb2 import Translation, Work
from neuse_checker import calls
from neuse_orchestrator.repair.judge import Judge
from tests.checker.score_tracks import drawn, parse


class DrawnPorts:
    """Scorers that answer from drawn tracks."""

    def __init__(self, first, second):
        self.first, self.second, self.asked_again = first, second, []

    async def score(self, request):
        if request.second_opinion:
            self.asked_again.append(list(request.propositions))
            return drawn(4, **{text: self.second[text] for text in request.propositions})
        scores = drawn(**self.first)
        scores.has_second_opinion = bool(self.second)
        return scores

    async def verify(self, request):
        return calls.verify(request).verdict

    async def rate_edits(self, request):
        return calls.rate_edits(request)


def check(formula, tracks, marks=(), second=None, digest="own"):
    work, parsed, ports = Work(), parse(formula), DrawnPorts(tracks, second)
    work.video.digest = "own"
    for text, holds, start, end in marks:
        work.check.marks.append(Mark(proposition=text, holds=holds, start_seconds=start, end_seconds=end))

    async def run():
        judge = Judge(work, ports, Translation(spec=parsed.spec, propositions=parsed.propositions))
        clips = [Clip(digest=digest, end_seconds=(await judge.score(digest)).duration_seconds)]
        verdict = (await judge.draft(clips)).verdict
        [rating] = await judge.rate([clips])
        assert rating.probability == verdict.probability
        assert (judge.answer(rating.probability) == ANSWER_PASS) == verdict.satisfied
        return verdict

    verdict = asyncio.run(run())
    return "pass" if verdict.satisfied else "unsure" if verdict.unsure else "fail", ports.asked_again


@pytest.mark.parametrize(
    ("tracks", "marks", "answer"),
    [
        ({"a": "####....", "b": "....55.."}, [], "unsure"),
        ({"a": "####....", "b": "....55.."}, [("b", True, 2, None)], "pass"),
        ({"a": "####....", "b": "....55.."}, [(" B.", False, 0, None)], "fail"),
        ({"a": "####....", "b": "........"}, [("b", True, 3.1, 3.1)], "pass"),
        ({"a": "####....", "b": "........"}, [("b", True, 4, 9)], "pass"),
        ({"a": "####....", "b": "........"}, [("b", True, 2, 3), ("b", False, 0, None)], "fail"),
        ({"a": "########", "b": "########"}, [("a", True, 0, 2), ("b", True, 2, None)], "pass"),
        ({"a": "########", "b": "########"}, [("b", True, 0, 2), ("a", True, 2, None)], "fail"),
        ({"a": "....####", "b": "####...."}, [("a", True, 0, 1), ("b", True, 3, None)], "pass"),
        ({"a": "55555555", "b": "55555555"}, [("a", True, 0, None), ("b", True, 0, None)], "fail"),
    ],
)
def test_marks_decide_presence_and_order(tracks, marks, answer):
    assert check("a THEN b", tracks, marks)[0] == answer


def test_marks_are_about_the_users_own_video():
    assert check("EVENTUALLY a", {"a": "...."}, [("a", True, 0, None)], digest="bought")[0] == "fail"


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        (("c", True, 0, 1), 'the statements are "a", "b"'),
        (("a", True, 2, 1), "not after its end"),
        (("a", True, float("nan"), None), "start at 0 or later"),
        (("a", True, 7, None), "the video ends at 2 s"),
    ],
)
def test_a_mark_that_cannot_apply_is_refused(mark, message):
    with pytest.raises(BadInput, match=message):
        check("a THEN b", {"a": "##..", "b": "..##"}, [mark])


@pytest.mark.parametrize(
    ("first", "second", "marks", "expected"),
    [
        ("..55", "....####", [], ("pass", [["b"]])),
        ("..55", "........", [], ("fail", [["b"]])),
        ("..55", "....5555", [], ("unsure", [["b"]])),
        ("..55", "....##..", [("b", False, 1, 1.5)], ("fail", [["b"]])),
        ("..##", "........", [], ("pass", [])),
        ("....", "########", [], ("fail", [])),
    ],
)
def test_the_second_scorer_is_asked_once_and_only_about_doubts(first, second, marks, expected):
    assert check("EVENTUALLY a AND EVENTUALLY b", {"a": "##..", "b": first}, marks, {"b": second}) == expected
