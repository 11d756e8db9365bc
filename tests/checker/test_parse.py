from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse.errors import BadInput
from neuse.v1.checker_pb2 import ParseRequest
from neuse_checker import calls
from neuse_checker.language.parser import read_formula
from tests.checker.brute_force import random_formula, random_scores, text
from tests.checker.score_tracks import parse, quote, steps, verify, written


@pytest.mark.parametrize(
    ("typed", "standard"),
    [
        ("a then not b", "a THEN NOT b"),
        ("a and b Then c", "(a AND b) THEN c"),
        ("a OR b AND c UNTIL d THEN e IMPLIES f", "(((a OR (b AND c)) UNTIL d) THEN e) IMPLIES f"),
        ("a UNTIL b UNTIL c", "a UNTIL (b UNTIL c)"),
        ("NOT a UNTIL ALWAYS b", "NOT a UNTIL ALWAYS b"),
        ("always [ 0 , 40 % ]\n((a))", "ALWAYS[0s,40%] a"),
        ("EVENTUALLY[END - 1.50S,100%] a", "EVENTUALLY[end-1.5s,end] a"),
        ("EVENTUALLY[.5s,end\N{EN DASH}25%] a", "EVENTUALLY[0.5s,75%] a"),
        ("\ufeffa\N{NO-BREAK SPACE}THEN b\r\n", "a THEN b"),
    ],
)
def test_standard_spelling(typed, standard):
    assert parse(typed).spec == quote(standard)


def test_quotes_and_escapes():
    response = calls.parse(ParseRequest(spec=r'“a dog” THEN "it says \"hi\" \\ “there”" THEN „ein Hund“ AND “a dog"'))
    assert response.propositions == ["a dog", 'it says "hi" \\ “there”', "ein Hund"]
    assert calls.parse(ParseRequest(spec=response.spec)) == response


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (" ", "is empty"),
        ('"a" AND THEN "b"', 'character 9, `"a" AND >>>THEN "b"`: expected a proposition in double quotes'),
        ('"a" THEN', 'character 9, `"a" THEN >>>`'),
        ('"a" "b"', "character 5.*expected AND, OR"),
        ('("a" THEN "b"', r"character 14.*expected '\)'"),
        ('"a" THEN "b', "character 10.*never closed"),
        ("dog THEN cat", "character 1.*double quotes"),
        ('" "', "proposition is empty"),
        ('ALWAYS[1,2] "a"', "character 9.*the unit"),
        ('ALWAYS[3s,2s] "a"', "ends before it starts"),
        ('ALWAYS[end,end-1s] "a"', "ends before it starts"),
        ('ALWAYS[0%,140%] "a"', "cannot pass 100%"),
        ("NOT " * 65 + '"a"', "more than 64 deep"),
        ("(" * 20_000 + '"a"', "more than 64 deep"),
        (" UNTIL ".join(['"a"'] * 3000), "more than 64 deep"),
        (" THEN ".join(['"a"'] * 3000), "too many steps in a row"),
        (" THEN ".join(['(EVENTUALLY "a" AND EVENTUALLY "b")'] * 40), "2,000 operators"),
        (" OR ".join(f'"p{number}"' for number in range(33)), "33 propositions, and the limit is 32"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(formula, message):
    with pytest.raises(BadInput, match=message):
        calls.parse(ParseRequest(spec=formula))


@given(st.lists(st.sampled_from([*'()[],"“”\\%s-.0 7é', '"a"', "NOT", "THEN", "UNTIL", "ALWAYS", "end"])).map("".join))
def test_any_text_is_read_or_refused(typed):
    try:
        standard = calls.parse(ParseRequest(spec=typed)).spec
    except BadInput as error:
        assert str(error).endswith(".")
    else:
        assert read_formula(standard) == read_formula(typed)


@pytest.mark.parametrize(
    "formula",
    [
        "a AND NOT a",
        "ALWAYS a AND EVENTUALLY NOT a",
        "(a THEN b) AND ALWAYS NOT b",
        "(a UNTIL b) AND ALWAYS NOT b",
        "ALWAYS a THEN NOT a",
        "NEXT a AND NEXT NOT a",
        "ALWAYS[0%,60%] a AND ALWAYS[50%,end] NOT a",
        "ALWAYS[0s,4s] NOT a AND EVENTUALLY[1s,2s] a",
        "EVENTUALLY[50%,end] a THEN EVENTUALLY[0%,40%] b",
        "ALWAYS EVENTUALLY a AND ALWAYS EVENTUALLY NOT a",
        "ALWAYS NOT a AND EVENTUALLY a AND " + " AND ".join(f'EVENTUALLY "p{number}"' for number in range(31)),
    ],
    ids=lambda value: value[:60],
)
def test_an_impossible_formula_is_refused(formula):
    with pytest.raises(BadInput, match="No video can satisfy"):
        parse(formula)


@pytest.mark.parametrize(
    ("formula", "expected", "throughout"),
    [
        ("a THEN NOT a THEN a", "a !a a", ""),
        ("(a AND b) THEN c", "ab c", ""),
        ("(a UNTIL b) AND ALWAYS NOT c", "a b", "!c"),
        ("EVENTUALLY a AND (NOT a UNTIL b)", "!a b a", ""),
        ("EVENTUALLY[50%,end] a AND ALWAYS[0%,40%] NOT a", "!a a", ""),
        ("ALWAYS[0s,2s] a AND EVENTUALLY[0%,10%] NOT a", "a !a", ""),  # only a video of over 20 s can
        ("NOT (a THEN b) AND EVENTUALLY a AND EVENTUALLY b", "b!a !ba", ""),
        ("(a THEN b THEN c) AND (NOT c UNTIL b)", "!c a!c b c", ""),
        ("ALWAYS a", "", "a"),
    ],
)
def test_steps_from_nothing(formula, expected, throughout):
    response = parse(formula)
    assert (steps(response), written(response.throughout)) == (expected, throughout)


@pytest.mark.parametrize("seed", range(100))
def test_spelling_reads_back_and_a_refused_formula_is_never_satisfied(seed):
    rng = Random(seed)
    formula = " AND ".join(text(random_formula(rng, 2, "ab")) for _ in range(3))
    try:
        assert read_formula(parse(formula).spec) == read_formula(formula)
    except BadInput:
        for count in range(1, 9):  # samples too long for the tolerances to matter
            assert verify(formula, random_scores(rng, count, (10, 20), "ab")).probability <= 0.5
