import pytest

from neuse.errors import BadInput
from neuse_checker.diagnosis.paper import paper_program, read_frames
from neuse_checker.model.paper import layered_automaton
from neuse_checker.model.scores import read_scores
from neuse_checker.planning.spec import read_spec
from tests.checker.score_tracks import drawn, parse, verify


def test_the_automaton_is_algorithm_2():
    spec = read_spec('"a" THEN "b"')
    frames = read_frames(spec, read_scores(drawn(a="82", b="50"), spec.propositions))
    automaton = layered_automaton(frames, paper_program(spec))
    assert automaton.states == 1 + 4 + 2 + 1  # no state for a combination that cannot occur
    assert len(automaton.sources) == 4 + 4 * 2 + 2 + 1
    assert automaton.probabilities[:6] == pytest.approx([0.1, 0.4, 0.1, 0.4, 0.8, 0.2])


@pytest.mark.parametrize("count", [5, 10, 20])
def test_the_score_climbs_with_length_and_passes_at_seven_tenths(count):
    verdict = verify("EVENTUALLY a", drawn(a="1" * count), "storm", paper=True)
    assert verdict.probability == pytest.approx(1 - 0.9**count, abs=1e-9)
    assert (verdict.threshold, verdict.satisfied) == (0.7, count == 20)


@pytest.mark.parametrize("engine", ["storm", "fast"])
def test_equations_4_to_6(engine):
    verdict = verify("a UNTIL b", drawn(a="###...", b="......"), engine, paper=True)
    assert (verdict.weakest, verdict.cut_seconds) == ("b", 0)
    verdict = verify("EVENTUALLY (a AND b)", drawn(a="00#000", b="000000"), engine, paper=True)
    assert (verdict.weakest, verdict.cut_seconds) == ("b", 1)
    verdict = verify("a THEN b", drawn(a="0#0000", b="000000"), engine, paper=True)
    assert (verdict.weakest, verdict.cut_seconds) == ("b", 2.5)


def test_limits():
    with pytest.raises(BadInput, match="9 propositions"):
        parse(" OR ".join("abcdefghi"), paper=True)
    with pytest.raises(BadInput, match="11 temporal operators"):
        parse("NEXT " * 11 + "a", paper=True)
    with pytest.raises(BadInput, match="with 8 propositions the paper's model takes"):
        verify(" THEN ".join("abcdefgh"), drawn(**dict.fromkeys("abcdefgh", "5" * 100)), "storm", paper=True)
