import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neuse.errors import BadInput, Unavailable
from neuse.v1.generator_pb2 import TaskFailure
from neuse_orchestrator.repair import loop
from neuse_orchestrator.repair.policies import POLICIES
from tests.orchestrator.repair.scripted_ports import ScriptedPorts, edit, story

ABC = '"a" THEN "b" THEN "c"'


async def test_a_satisfied_video_is_left_whole_and_nothing_is_bought():
    ports = ScriptedPorts()
    outcome = await ports.fix("aabbc", ABC)
    assert edit(outcome.after) == [("aabbc", 0, 5)]
    assert not ports.orders


async def test_asks_for_all_that_remains_from_the_last_kept_frame():
    ports = ScriptedPorts("bbccc")
    outcome = await ports.fix("aaaaa", ABC)
    assert [(order.prompt, order.first_frame) for order in ports.orders] == [("b c", "aaaaa@5")]
    assert outcome.after.verdict.satisfied
    assert edit(outcome.after) == [("aaaaa", 0, 5), ("bbccc#0", 0, 5)]
    assert ports.scored == ["aaaaa", "bbccc#0"]


async def test_restarts_with_the_users_prompt_when_nothing_is_worth_keeping():
    ports = ScriptedPorts("abbcc")
    outcome = await ports.fix(".....", ABC)
    assert [(order.prompt, order.first_frame) for order in ports.orders] == [("the whole prompt", "")]
    assert edit(outcome.after) == [("abbcc#0", 0, 5)]


async def test_keeps_progress_and_drops_footage_that_brought_none():
    ports = ScriptedPorts("bb...", ".....", "ccccc")
    outcome = await ports.fix("aaaaa", ABC)
    assert [order.prompt for order in ports.orders] == ["b c", "c", "c"]
    assert story(outcome.after) == "abc"
    assert [done.kept for done in outcome.rounds] == [True, False, True]


async def test_keeps_a_good_ending_where_the_generator_can_end_on_a_frame():
    ports = ScriptedPorts("bbbbb", last_frame=True)
    outcome = await ports.fix("aa..cc", ABC)
    assert ports.orders[0].prompt == "b"
    assert ports.orders[0].last_frame.startswith("aa..cc@")
    assert [clip.digest for clip in outcome.after.clips] == ["aa..cc", "bbbbb#0", "aa..cc"]
    assert story(outcome.after) == "abc"


async def test_cuts_before_a_violation():
    outcome = await ScriptedPorts("bbbbb").fix("aaxaa", '("a" THEN "b") AND ALWAYS NOT "x"')
    assert edit(outcome.after) == [("aaxaa", 0, 2), ("bbbbb#0", 0, 5)]


async def test_trims_a_violation_off_the_new_footage():
    outcome = await ScriptedPorts("bbbxx").fix("aaaaa", '("a" THEN "b") AND ALWAYS NOT "x"')
    assert edit(outcome.after) == [("aaaaa", 0, 5), ("bbbxx#0", 0, 2.75)]
    assert outcome.after.clips[1].continues_previous  # or its colours would not be corrected


async def test_a_window_is_met_at_the_repaired_length():
    spec = 'ALWAYS[0%,40%] NOT "b" AND EVENTUALLY[50%,100%] "b" AND EVENTUALLY "a"'
    outcome = await ScriptedPorts("..bbb").fix("aaaaa", spec)
    assert outcome.after.verdict.satisfied


async def test_a_window_past_the_first_clip_is_reached_by_a_second():
    outcome = await ScriptedPorts("aaaaa", "bbbbb").fix(None, 'EVENTUALLY "a" AND EVENTUALLY[7s,end] "b"')
    assert outcome.after.verdict.satisfied
    assert story(outcome.after) == "ab"


async def test_buys_the_shortest_length_that_has_room_for_the_events():
    ports = ScriptedPorts("ccc", lengths=range(2, 11))
    await ports.fix("aabbb", ABC)
    assert ports.orders[0].seconds == 3


async def test_respects_the_longest_length():
    outcome = await ScriptedPorts("bbccc").fix("aaaaa", ABC, max_length_seconds=7)
    assert outcome.after.verdict.satisfied
    assert outcome.after.scores.duration_seconds <= 7


async def test_the_users_cut_holds_in_every_round():
    ports = ScriptedPorts(".....", "bbccc")
    outcome = await ports.fix("aaaaa", ABC, cut_seconds=2.25)
    assert [order.first_frame for order in ports.orders] == ["aaaaa@2.25"] * 2
    assert edit(outcome.after)[0] == ("aaaaa", 0, 2.25)


async def test_stops_after_three_repairs_with_the_original_if_none_helped():
    outcome = await ScriptedPorts(*["....."] * 9).fix("aaaaa", ABC)
    assert len(outcome.rounds) == 3
    assert edit(outcome.after) == [("aaaaa", 0, 5)]
    assert outcome.spent.seconds == 15


@pytest.mark.parametrize("budget", [{"budget_dollars": 0.2}, {"budget_dollars": 0.29}, {"budget_seconds": 14}])
async def test_the_budget_is_a_hard_cap(budget):
    outcome = await ScriptedPorts(*["....."] * 9).fix("aaaaa", ABC, **budget)
    assert len(outcome.rounds) == 2
    assert "budget" in outcome.stop_reason


async def test_a_generator_without_keyframes_only_restarts():
    ports = ScriptedPorts("abbcc", image_to_video=False)
    await ports.fix("aabbb", ABC)
    assert ports.orders[0].first_frame == ""


async def test_a_generator_without_text_to_video_restarts_from_the_first_frame():
    ports = ScriptedPorts("abbcc", text_to_video=False)
    outcome = await ports.fix(".....", ABC)
    assert ports.orders[0].first_frame == ".....@0"
    assert not outcome.after.clips[0].continues_previous


async def test_a_passing_failure_is_tried_again_and_a_refusal_is_not():
    outcome = await ScriptedPorts(TaskFailure(message="Busy.", worth_retrying=True), "ccccc").fix("aabbb", ABC)
    assert outcome.after.verdict.satisfied
    ports = ScriptedPorts("bb...", TaskFailure(message="Refused."), "ccccc")
    with pytest.raises(Unavailable, match="Refused"):
        await ports.fix("aaaaa", ABC)
    assert story(ports.recorded.after) == "ab"
    assert len(ports.orders) == 2


async def test_a_preview_plans_and_prices_but_buys_nothing():
    ports = ScriptedPorts()
    result = await loop.preview(ports.work("aabbb", ABC, "", keyframe_editor="any"), ports)
    assert (result.plan.prompt, result.plan.keyframe_instruction) == ("c", "add c")
    assert result.plan.price.dollars == pytest.approx(0.1)
    assert not ports.orders


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "lucky"}, "no policy"),
        ({"cut_seconds": 9}, "past the video's end"),
        ({"segment_seconds": 7}, "clips of 5 s"),
        ({"budget_dollars": float("nan")}, "finite"),
        ({"cut_seconds": 3, "max_length_seconds": 3}, "no room"),
    ],
)
async def test_bad_options_are_refused_before_anything_is_scored(options, message):
    ports = ScriptedPorts()
    with pytest.raises(BadInput, match=message):
        await ports.fix("aaaaa", ABC, **options)
    assert not ports.scored


async def test_an_impossible_formula_is_refused_before_any_generation():
    ports = ScriptedPorts("aaaaa")
    with pytest.raises(BadInput):
        await ports.fix(None, 'ALWAYS "a" AND EVENTUALLY NOT "a"')
    assert not ports.orders


videos = st.text("abc.", min_size=5, max_size=5)


@settings(max_examples=40)
@given(videos, st.lists(videos, min_size=3, max_size=3), st.sampled_from(list(POLICIES)), st.sampled_from([0, 8]))
async def test_no_policy_returns_a_worse_or_wrongly_satisfied_video(video, script, policy, longest):
    outcome = await ScriptedPorts(*script).fix(video, ABC, policy=policy, max_length_seconds=longest)
    assert outcome.after.verdict.probability >= outcome.before.verdict.probability
    shown = iter(story(outcome.after))
    assert outcome.after.verdict.satisfied == all(event in shown for event in "abc")
    assert outcome.spent.seconds == 5 * len(outcome.rounds) <= 15
    assert outcome.after.scores.duration_seconds <= (longest or 20)
