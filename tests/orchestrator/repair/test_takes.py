import pytest

from neuse.errors import BadInput
from neuse_orchestrator.repair import loop
from tests.orchestrator.repair.scripted_ports import ScriptedPorts, edit, story

LEAVES = '"a" THEN NOT "a"'
ABC = '"a" THEN "b" THEN "c"'


async def test_the_event_is_seen_to_happen_and_the_length_stays():
    outcome = await ScriptedPorts().fix("aabbbbbb", ABC, takes=["bbbbbbcc"])
    (own, _, cut), (take, start, end) = edit(outcome.after)
    assert (own, take, end) == ("aabbbbbb", "bbbbbbcc", 8)
    assert 3 <= cut == start <= 5
    assert outcome.spent.seconds == 0
    assert outcome.rounds[0].plan.repair.cut_seconds == cut


async def test_finds_the_event_deep_in_a_long_take():
    take = "." * 41 + "bbb" + "." * 16
    outcome = await ScriptedPorts().fix("aaaaa", '"a" THEN "b"', takes=[take], allow_cuts=True)
    assert story(outcome.after) == "ab"
    assert outcome.after.scores.duration_seconds <= 7


async def test_rating_in_batches_as_long_videos_need_changes_nothing(monkeypatch):
    at_once = await ScriptedPorts().fix("aa..cc", ABC, takes=["..bb.."])
    monkeypatch.setattr("neuse_orchestrator.repair.judge.MAX_SAMPLES_RATED", 500)
    assert await ScriptedPorts().fix("aa..cc", ABC, takes=["..bb.."]) == at_once


@pytest.mark.parametrize(
    ("spec", "video", "take", "earliest"),
    [
        ('ALWAYS[0%,30%] NOT "b" AND EVENTUALLY[50%,end] "b"', ".bbb..", "...bbb", 0.4),
        ('ALWAYS[0s,end-2s] NOT "b" AND EVENTUALLY[end-1s,end] "b"', "..bbbb", ".....b", 0.65),
    ],
)
async def test_the_slack_in_a_time_window_is_not_used_up(spec, video, take, earliest):
    after = (await ScriptedPorts().fix(video, spec, takes=[take])).after
    appears = next(
        time for time, seen in zip(after.scores.times, after.scores.tracks[0].confidences, strict=True) if seen > 0.5
    )
    assert after.verdict.satisfied
    assert appears / after.scores.duration_seconds >= earliest


async def test_no_cut_leaves_a_sliver_for_the_checker_to_take_for_a_glitch():
    class EarlyDog(ScriptedPorts):
        async def score(self, request):
            scores = await super().score(request)
            if request.digest == "..bbb":
                scores.times[4] = 1.875  # the grid's cut at 2 s would keep an eighth of a second of it
            return scores

    spec = 'ALWAYS[0s,end-2s] NOT "b" AND EVENTUALLY[end-1s,end] "b"'
    after = (await EarlyDog().fix("..bbb", spec, takes=["....b"])).after
    assert after.verdict.satisfied
    assert all(end < 1.875 for digest, _, end in edit(after) if digest == "..bbb")


async def test_a_small_gain_is_not_worth_a_jump_cut():
    long_story = " THEN ".join(f'"{event}"' for event in "abcdefg")
    outcome = await ScriptedPorts().fix("aaaaa", long_story, takes=["bbbbb"])
    assert edit(outcome.after) == [("aaaaa", 0, 5)]


async def test_fills_a_missing_middle():
    outcome = await ScriptedPorts().fix("aa..cc", ABC, takes=["..bb.."], allow_cuts=True)
    assert story(outcome.after) == "abc"
    assert outcome.after.clips[-1].digest == "aa..cc"


async def test_takes_may_come_in_any_order():
    outcome = await ScriptedPorts().fix("aaaaa", ABC, takes=["ccccc", "bbbbb"], allow_cuts=True)
    assert story(outcome.after) == "abc"
    assert all(done.kept for done in outcome.rounds)


async def test_every_take_is_tried_even_past_three():
    outcome = await ScriptedPorts().fix("aaaa", LEAVES, takes=["aaaaa", "aaaaaa", "aaa", "aa", "aa.."])
    assert outcome.after.verdict.satisfied
    assert [done.kept for done in outcome.rounds] == [False] * 4 + [True]


async def test_a_useless_take_changes_nothing():
    outcome = await ScriptedPorts().fix("aaaaa", LEAVES, takes=["aaaa"])
    assert edit(outcome.after) == [("aaaaa", 0, 5)]
    assert "No take" in outcome.stop_reason


async def test_the_users_cut_and_longest_length_hold():
    outcome = await ScriptedPorts().fix("aaaaaaaa", LEAVES, takes=["aaaaaa.."], cut_seconds=1.5, max_length_seconds=5)
    assert outcome.after.verdict.satisfied
    assert edit(outcome.after)[0] == ("aaaaaaaa", 0, 1.5)
    assert outcome.after.scores.duration_seconds <= 5


@pytest.mark.parametrize("policy", ["paper", "best-of-n"])
async def test_other_policies_can_use_takes(policy):
    outcome = await ScriptedPorts().fix("aaaaa", '"a" THEN "b"', takes=["aabbb"], policy=policy)
    assert story(outcome.after) == "ab"


async def test_no_takes_and_no_generator_is_refused():
    ports = ScriptedPorts()
    work = ports.work("aaaaa", LEAVES)
    work.repair.generator = ""
    with pytest.raises(BadInput, match="--take"):
        await loop.repair(work, ports)
    assert not ports.recorded.after.clips


async def test_many_takes_are_each_scored_once_and_few_are_searched():
    ports, searched = ScriptedPorts(), set()
    matching = ports.find_matching_frames
    ports.find_matching_frames = lambda request: searched.add(request.take) or matching(request)
    takes = [f"aaaa#{number}" for number in range(99)]
    outcome = await ports.fix("aaaaa", '"a" THEN "b"', takes=[*takes[:70], "..bb", *takes[70:]], allow_cuts=True)
    assert story(outcome.after) == "ab"
    assert len(ports.scored) == 101 and len(searched) == 1
