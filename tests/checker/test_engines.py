"""The contract that every engine plugin passes."""

import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
import stormpy

from neuse import plugins
from neuse.v1.checker_pb2 import VerifyRequest
from neuse.v1.media_pb2 import Scores, Track
from neuse_checker import calls
from tests.checker import brute_force
from tests.checker.brute_force import random_formula, random_scores, text
from tests.checker.score_tracks import drawn, quote, verify

ENGINES = list(plugins.installed("engines"))
LONG_ENOUGH = (0.6, 0.7, 1.1)  # two such samples reach into every window


@pytest.mark.parametrize("seed", range(120))
def test_engines_agree_with_brute_force(seed):
    rng = Random(seed)
    formula, scores = random_formula(rng, 3), random_scores(rng, rng.randint(4, 7))
    expected = brute_force.probability(formula, scores)
    for engine in ENGINES:
        assert verify(text(formula), scores, engine).probability == pytest.approx(expected, abs=1e-9), text(formula)


@pytest.mark.parametrize("seed", range(60))
def test_engines_agree_with_brute_force_on_the_papers_model(seed):
    rng = Random(seed)
    formula, scores = random_formula(rng, 2, "ab"), random_scores(rng, rng.randint(2, 4), LONG_ENOUGH, "ab")
    expected = brute_force.paper_probability(formula, scores)
    verdicts = [verify(text(formula), scores, engine, paper=True) for engine in ENGINES]
    for verdict in verdicts:
        assert verdict.probability == pytest.approx(expected, abs=1e-9), text(formula)
        assert (verdict.weakest, verdict.cut_seconds) == (verdicts[0].weakest, verdicts[0].cut_seconds)


@pytest.mark.parametrize("seed", range(30))
def test_engines_agree_on_nested_chains_and_dense_samples(seed):
    rng = Random(seed)
    formula = " THEN ".join(text(random_formula(rng, 2)) for _ in range(3))
    scores = random_scores(rng, 40, (0.04, 0.1, 0.5))
    verdicts = [verify(formula, scores, engine) for engine in ENGINES]
    assert all(verdict == verdicts[0] for verdict in verdicts), formula


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("paper", [False, True])
def test_a_proposition_is_never_syntax(engine, paper, capfd):
    scores = drawn(a="##..", b="..##")
    scores.tracks[0].proposition, scores.tracks[1].proposition = 'init"] | true; P=? [F "x\\', "init"
    request = VerifyRequest(
        spec=r'"init\"] | true; P=? [F \"x\\" THEN "init"', scores=scores, engine=engine, paper=paper
    )
    expected = verify("a THEN b", drawn(a="##..", b="..##"), paper=paper).probability
    assert calls.verify(request).verdict.probability == pytest.approx(expected, abs=1e-9)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("engine", ENGINES)
def test_calls_from_many_threads(engine):
    rng = Random(0)
    cases = [(text(random_formula(rng, 2)), random_scores(rng, 5), number % 2 == 0) for number in range(32)]

    def check(case):
        return verify(case[0], case[1], engine, paper=case[2])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(check, cases)) == list(map(check, cases))


def test_formulas_at_the_limits():
    names = [f"p{number}" for number in range(32)]
    scores = drawn(**{name: "." * number + "#" + "." * (31 - number) for number, name in enumerate(names)})
    quoted = [f'"{name}"' for name in names]
    for formula in (
        " THEN ".join(quoted),
        " THEN ".join(name for name in quoted for _ in range(2)),
        " UNTIL ".join([*quoted, *quoted[-1:] * 33]),
        " AND ".join(f"EVENTUALLY {name}" for name in quoted),
        "NEXT " * 64 + quoted[0],
        "ALWAYS[0s,end] EVENTUALLY[0s,end] " * 32 + quoted[-1],
    ):
        assert len({verify(formula, scores, engine).probability for engine in ENGINES}) == 1


@pytest.mark.parametrize("seed", range(40))
def test_engines_agree_on_a_long_video(seed):
    rng = Random(seed)
    formula = f"(a UNTIL b) {rng.choice(['AND', 'OR NOT'])} ({text(random_formula(rng, 2))})"
    scores = random_scores(rng, 600)
    assert len({verify(formula, scores, engine).probability for engine in ENGINES}) == 1, formula


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("formula", ["(a UNTIL b) THEN EVENTUALLY[50%,end] NOT a", "NEXT a OR ALWAYS c"])
def test_storm_loads_the_exported_automaton(tmp_path, formula, paper):
    scores = drawn(a="#73.2", b="..68.", c="00000")
    response = calls.verify(VerifyRequest(spec=quote(formula), scores=scores, paper=paper, export_automaton=True))
    (tmp_path / "video.drn").write_text(response.automaton)
    model = stormpy.build_model_from_drn(str(tmp_path / "video.drn"))
    result = stormpy.model_checking(model, stormpy.parse_property(response.property))
    assert 0 < response.verdict.probability < 1
    assert result.get_value(model.initial_states[0]) == pytest.approx(response.verdict.probability, abs=1e-9)


def test_without_storm_the_other_engine_checks_and_says_so(monkeypatch):
    scores = Scores(times=[0, 1], duration_seconds=2, tracks=[Track(proposition="a", confidences=[0.1, 0.9])])
    request = VerifyRequest(spec='EVENTUALLY "a"', scores=scores)
    monkeypatch.setitem(sys.modules, "stormpy", None)
    verdict = calls.verify(request).verdict
    assert verdict.probability == pytest.approx(0.9) and "STORM is not installed" in verdict.warnings[0]
    request.engine = "fast"
    assert not calls.verify(request).verdict.warnings
