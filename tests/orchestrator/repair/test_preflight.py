"""What is checked before a purchase, and the most that a job can spend."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuse.errors import BadInput, NotConfigured, Reason
from neuse.v1.generator_pb2 import Capabilities, Offer
from neuse.v1.media_pb2 import Cost
from neuse.v1.orchestrator_pb2 import RepairOptions
from neuse_orchestrator.repair import budget, loop, preflight
from tests.orchestrator.repair.scripted_ports import ScriptedPorts

ABC = '"a" THEN "b" THEN "c"'
EDIT_DOLLARS = 0.15


class Surcharging(ScriptedPorts):
    """Quotes are dearer than offers: by a factor, as for a larger size, and by the price of a keyframe edit."""

    def __init__(self, *script, factor=1, edit=0, **options):
        super().__init__(*script, paid=True, keyframe_edit_price=Cost(dollars=edit), **options)
        self.factor, self.edit = factor, edit

    async def quote(self, order):
        price = await super().quote(order)
        price.dollars = price.dollars * self.factor + self.edit * order.HasField("keyframe_edit")
        return price

    async def generate(self, number, order, plan):
        result = await super().generate(number, order, plan)
        result.billed.CopyFrom(await self.quote(order))
        return result


@pytest.mark.parametrize(
    ("surcharge", "options"),
    [
        ({"edit": EDIT_DOLLARS}, {"keyframe_editor": "any", "budget_dollars": 0.19}),
        ({"factor": 2}, {"budget_dollars": 0.09}),
    ],
)
async def test_a_shorter_clip_is_bought_if_the_quote_for_the_best_one_passes_the_budget(surcharge, options):
    ports = Surcharging("cc", lengths=range(2, 11), **surcharge)
    outcome = await ports.fix("aabbb", ABC, **options)
    assert ports.orders[0].seconds == 2 and outcome.after.verdict.satisfied and not outcome.stop_cause


async def test_a_stop_for_the_budget_is_typed():
    outcome = await Surcharging(lengths=(2, 3), factor=10).fix("aabbb", ABC, budget_dollars=0.3)
    assert outcome.stop_cause == Reason.OVER_BUDGET and "$0.40" in outcome.stop_reason
    with pytest.raises(BadInput) as raised:
        await Surcharging(factor=10).fix(None, ABC, budget_dollars=0.3)
    assert raised.value.reason == Reason.OVER_BUDGET


@pytest.mark.parametrize(
    ("options", "bought", "cause"),
    [({}, 2, Reason.FUTILE), ({"max_repairs": 8}, 4, Reason.FUTILE), ({"policy": "best-of-n"}, 3, "")],
)
async def test_a_plan_that_never_helps_is_not_bought_to_the_limit(options, bought, cause):
    outcome = await ScriptedPorts(*["....."] * 9, paid=True).fix("aabbb", ABC, **options)
    assert (len(outcome.rounds), outcome.stop_cause) == (bought, cause)


async def test_a_result_past_the_longest_length_is_not_bought(monkeypatch):
    monkeypatch.setattr(preflight, "MAX_SECONDS", 12)
    ports = ScriptedPorts("bbbbb", paid=True)
    with pytest.raises(BadInput, match="the limit is 12"):
        await ports.fix("aaaaaaaaa", ABC, cut_seconds=9)
    assert not ports.orders
    outcome = await ports.fix("aaaaa", ABC)
    assert len(outcome.rounds) == 1 and "the limit is 12" in outcome.stop_reason


async def test_no_first_video_is_bought_for_a_window_that_the_length_cannot_reach():
    ports = ScriptedPorts("aaaaa", paid=True)
    with pytest.raises(BadInput, match="--max-length"):
        await ports.fix(None, 'EVENTUALLY[7s,end] "b"', max_length_seconds=6)
    assert not ports.orders


@settings(max_examples=25)
@given(
    video=st.sampled_from([None, "aa...", "aabbb"]),
    script=st.lists(st.text("abc.", min_size=5, max_size=5), min_size=4, max_size=4),
    policy=st.sampled_from(["planned", "paper", "best-of-n", "step-by-step"]),
    factor=st.sampled_from([1, 2.5]),
    edit=st.sampled_from([0, EDIT_DOLLARS]),
)
async def test_no_job_without_a_budget_would_spend_more_than_its_dry_run_showed(video, script, policy, factor, edit):
    ports = Surcharging(*script, lengths=(2, 5, 8), factor=factor, edit=edit)
    work = ports.work(video, ABC, policy=policy, keyframe_editor="any" if edit else "")
    shown = await loop.preview(work, ports)
    assert shown.needs_budget and shown.plan.price.dollars <= shown.most.dollars and not ports.orders
    spent = (await loop.repair(work, ports)).spent
    assert spent.dollars <= shown.most.dollars + 1e-9 and spent.seconds <= shown.most.seconds


def test_dollars_are_no_cap_where_no_price_is_known():
    unpriced = Capabilities(paid=True, offers=[Offer(seconds=5, price=Cost(seconds=5))])
    with pytest.raises(NotConfigured, match="in seconds"):
        budget.require_cap(RepairOptions(budget_dollars=2), unpriced)
    assert not budget.lacks_cap(RepairOptions(budget_seconds=20), unpriced)
