import pytest

from benchmarks.policies import run_job
from benchmarks.simulated_scorer import FITTED, MEASURED_RATES, story_rates
from benchmarks.simulation import Conditions
from tests.orchestrator.repair.scripted_ports import ScriptedPorts, edit, story

ABC = '"a" THEN "b" THEN "c"'


async def test_best_of_n_rolls_the_whole_prompt_again():
    ports = ScriptedPorts("aabbb", "aaaaa", "abbcc")
    outcome = await ports.fix(None, ABC, policy="best-of-n")
    assert {(order.prompt, order.first_frame) for order in ports.orders} == {("the whole prompt", "")}
    assert edit(outcome.before) == [("aabbb#0", 0, 5)]
    assert edit(outcome.after) == [("abbcc#2", 0, 5)]


async def test_step_by_step_chains_one_clip_for_each_event():
    ports = ScriptedPorts("aaaaa", "bbbbb", "ccccc")
    outcome = await ports.fix(None, ABC, policy="step-by-step")
    orders = [(order.prompt, order.first_frame) for order in ports.orders]
    assert orders == [("a", ""), ("b", "aaaaa#0@5"), ("c", "bbbbb#1@5")]
    assert story(outcome.after) == "abc"


async def test_the_paper_asks_for_the_weakest_proposition_alone():
    ports = ScriptedPorts("ccccc")
    outcome = await ports.fix("aabb.", ABC, check={"paper": True, "engine": "storm"})
    assert [order.prompt for order in ports.orders] == ["c"]
    assert outcome.after.verdict.threshold == 0.7
    assert story(outcome.after) == "abc"


async def test_the_paper_gets_one_round_for_each_proposition():
    outcome = await ScriptedPorts(*["....."] * 5).fix("aa", '"a" THEN "b"', check={"paper": True})
    assert len(outcome.rounds) == 2


def test_with_a_perfect_scorer_the_verdict_is_the_simulations_truth():
    jobs = [run_job("planned", Conditions(perfect_scorer=True), 0, trial) for trial in range(12)]
    assert all(success == satisfied for success, _, satisfied, _ in jobs)
    assert any(success for success, *_ in jobs)


def test_the_simulated_scorer_errs_as_often_as_the_real_one_was_measured_to():
    for kind, rates in story_rates(FITTED, stories=1500, seed=2).items():
        assert rates == pytest.approx(MEASURED_RATES[kind], abs=0.08), kind
