import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse_scorer.backends.vlm.wording import question
from neuse_scorer.claims import claims, confidence
from neuse_scorer.motion import window_offsets


@pytest.mark.parametrize(
    ("proposition", "expected"),
    [
        ("a fox is visible and there is no owl", ["a fox is visible", "NOT an owl is visible"]),
        ("The lamp is lit, but the kettle isn't boiling.", ["The lamp is lit", "NOT the kettle is boiling"]),
        ("no fox is in the garden", ["NOT a fox is in the garden"]),
        ("no foxes are visible", ["NOT foxes are visible"]),
        ("there are no clouds in the sky", ["NOT there are clouds in the sky"]),
        ("there is no sign of the fox", ["NOT a fox is visible"]),
        ("nobody is swimming", ["NOT a person is swimming"]),
        ("the fox is gone", ["NOT the fox is visible"]),
        ("the ice is no longer solid", ["NOT the ice is solid"]),
    ],
)
def test_clauses_are_asked_apart_and_in_positive_words(proposition, expected):
    assert ["NOT " * claim.denied + claim.statement for claim in claims(proposition)] == expected


@pytest.mark.parametrize(
    "proposition",
    [
        "a fox and an owl are playing",
        "a fox is between a tree and a wall",
        "a man who is not smiling is running",
        "a fox is near an owl that is not moving",
        "the fox is not running but sitting",
        "the fox is not asleep or the owl is awake",
        "a no parking sign is visible",
        "Is there no fox?",
        "no",
    ],
)
def test_doubtful_wording_is_left_whole(proposition):
    assert claims(proposition) == [(proposition, False)]


def test_a_proposition_is_as_sure_as_its_weakest_claim():
    parts = claims("a fox is visible and there is no owl")
    assert confidence(parts, {"a fox is visible": 0.9, "an owl is visible": 0.75}) == 0.25


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("A fox is visible.", "Is there a fox in the image?"),
        ("leaves are falling", "Are there leaves falling?"),
        ("the gate is open", "Is the gate open?"),
        ("there is a fox", "Is there a fox in the image?"),
        ("a red fox", "Is there a red fox in the image?"),
        ("a glass of water", "Is there a glass of water in the image?"),
        ("a woman riding horses", "Is there a woman riding horses in the image?"),
        ("a young woman rides a horse", "Is there a young woman riding a horse?"),
        ("a fox runs", "Is there a fox running?"),
        ("the owl catches a mouse", "Is the owl catching a mouse?"),
        ("an owl flies away", "Is there an owl flying away?"),
        ("Has the ice melted?", "Has the ice melted?"),
    ],
)
def test_a_statement_becomes_a_direct_question(statement, expected):
    assert question(statement) == expected


WORDS = ["a", "the", "no", "not", "is", "are", "and", "there", "fox", "runs", ",", ".", "?", "\\1", "{}", "\n", "猫"]


@given(st.lists(st.sampled_from(WORDS), min_size=1).map(" ".join).filter(str.strip))
def test_any_text_gives_questions_that_keep_its_nouns(text):
    questions = [question(claim.statement) for claim in claims(text)]
    assert all(each.endswith("?") for each in questions)
    assert "".join(questions).count("fox") == text.count("fox")


def test_only_motion_is_judged_over_a_window():
    assert window_offsets("a fox is moving away", 3) == (-0.5, 0, 0.5)
    assert window_offsets("a fox is moving away", 1) == window_offsets("the gate is open", 3) == (0,)
