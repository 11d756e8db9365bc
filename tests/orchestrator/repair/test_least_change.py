"""A repair changes as little as it can, and a viewer would believe it."""

import pytest

from neuse.v1.orchestrator_pb2 import PromptPart
from neuse.v1.scorer_pb2 import ScoreRequest
from neuse_orchestrator.repair import loop
from tests.orchestrator.repair.scripted_ports import ScriptedPorts, edit, story

AB, ABC, LEAVES = '"a" THEN "b"', '"a" THEN "b" THEN "c"', '"a" THEN NOT "a"'
NO_X = 'EVENTUALLY "a" AND ALWAYS NOT "x"'


async def test_a_take_that_passes_is_returned_whole_and_named():
    outcome = await ScriptedPorts().fix("aaaaaaaa", LEAVES, takes=["aaaa", "aaaaaa..", "aa.."])
    assert edit(outcome.after) == [("aaaaaa..", 0, 8)]
    assert "aaaaaa.. is satisfied by itself" in outcome.stop_reason
    assert [done.kept for done in outcome.rounds] == [False, True]


@pytest.mark.parametrize(
    ("video", "kept"),
    [
        ("aaaaaaxx", [(0, 5.75)]),
        ("xxaaaaaa", [(2, 8)]),
        ("a" * 60 + "xx" + "a" * 58, [(0, 59.75), (62, 120)]),
    ],
)
async def test_a_trim_that_satisfies_buys_nothing(video, kept):
    ports = ScriptedPorts(joins_show=True)
    outcome = await ports.fix(video, NO_X)
    assert edit(outcome.after) == [(video, *each) for each in kept]
    assert outcome.after.verdict.satisfied and not ports.orders
    assert "Trimming alone" in (await loop.preview(ports.work(video, NO_X), ports)).stop_reason


async def test_a_trim_needs_neither_takes_nor_a_generator():
    ports = ScriptedPorts()
    work = ports.work("aaaaaaxx", NO_X)
    work.repair.generator = ""
    assert (await loop.repair(work, ports)).after.verdict.satisfied


async def test_a_trim_keeps_most_of_the_video():
    ports = ScriptedPorts("aaaaa")
    await ports.fix("aaxxxxxx", NO_X)
    assert len(ports.orders) == 1


async def test_most_of_a_long_video_is_never_dropped_unasked():
    video, spec = "a" * 30 + "xx" + "b" * 88, f'({AB}) AND ALWAYS NOT "x"'
    ports = ScriptedPorts("abbbb", joins_show=True)
    outcome = await ports.fix(video, spec)
    assert edit(outcome.after) == [(video, 0, 120)] and not ports.orders
    assert "most of the video" in outcome.stop_reason
    assert edit((await ScriptedPorts(joins_show=True).fix(video, spec, takes=["aaxb.", "aacbb"])).after)[0][0] == video

    middle = await ScriptedPorts("aabbb", joins_show=True, last_frame=True).fix(video, spec)
    assert middle.after.verdict.satisfied and middle.after.scores.duration_seconds > 110
    asked = await ScriptedPorts("bbbbb", joins_show=True).fix(video, spec, cut_seconds=20)
    assert edit(asked.after) == [(video, 0, 20), ("bbbbb#0", 0, 5)]


async def test_a_join_that_shows_is_not_chosen_unless_cuts_are_allowed():
    outcome = await ScriptedPorts(joins_show=True).fix("aaaaa", AB, takes=["bbbb"])
    assert edit(outcome.after) == [("aaaaa", 0, 5)] and not outcome.after.verdict.satisfied
    assert "a visible jump at" in outcome.stop_reason and "--allow-cuts" in outcome.stop_reason
    assert outcome.rounds[0].draft.flaws and not outcome.rounds[0].draft.verdict.satisfied

    allowed = await ScriptedPorts(joins_show=True).fix("aaaaa", AB, takes=["bbbb"], allow_cuts=True)
    assert allowed.after.verdict.satisfied and not allowed.after.flaws


async def test_a_join_that_does_not_show_is_found_among_many_that_do():
    outcome = await ScriptedPorts(joins_show=True).fix("aabb....", ABC, takes=["bcccccc"])
    assert outcome.after.verdict.satisfied
    assert edit(outcome.after)[1][:2] in (("bcccccc", 0), ("bcccccc", 0.5))


@pytest.mark.parametrize(("at", "satisfied"), [({}, True), ({"start_seconds": 30}, False)])
async def test_a_cut_that_the_prompt_asks_for_is_no_flaw(at, satisfied):
    class ShotList(ScriptedPorts):
        async def translate(self, goal):
            translation = await super().translate(goal)
            translation.parts.extend([PromptPart(), PromptPart(new_shot=True, **at)])
            return translation

    assert (await ShotList(joins_show=True).fix("aaaaa", AB, takes=["bbbb"])).after.verdict.satisfied == satisfied


@pytest.mark.parametrize("allow_cuts", [False, True])
async def test_nobody_leaves_by_a_cut(allow_cuts):
    outcome = await ScriptedPorts().fix("aaaaa", LEAVES, takes=["kkkk"], allow_cuts=allow_cuts)
    assert edit(outcome.after) == [("aaaaa", 0, 5)]
    assert "a cut is not an event" in outcome.stop_reason


async def test_allow_cuts_is_not_advised_where_it_would_not_help():
    outcome = await ScriptedPorts(joins_show=True).fix("aaaaa", LEAVES, takes=["kkkk"])
    assert "a visible jump" in outcome.stop_reason and "--allow-cuts" not in outcome.stop_reason


async def test_an_event_that_happens_in_a_join_is_a_jump_even_if_the_pictures_are_alike():
    outcome = await ScriptedPorts().fix("aaaaa", AB, takes=["bbbb"])
    assert edit(outcome.after) == [("aaaaa", 0, 5)]
    assert 'in which "a" ends. --allow-cuts accepts that.' in outcome.stop_reason

    after = (await ScriptedPorts().fix("aa...", AB, takes=["..bbb"])).after
    assert after.verdict.satisfied and edit(after)[1][1] < 2


async def test_a_continuation_counts_only_up_to_a_cut_inside_it():
    ports = ScriptedPorts("bb|cc", "ccccc")
    outcome = await ports.fix("aaaaa", ABC)
    assert outcome.rounds[0].draft.flaws == ["The edit has a visible jump at 7.0 s."]
    assert edit(outcome.after) == [("aaaaa", 0, 5), ("bb|cc#0", 0, 2), ("ccccc#1", 0, 5)]
    assert edit((await ScriptedPorts("bbb|.").fix("aaaaa", AB)).after)[1] == ("bbb|.#0", 0, 3)


async def test_a_take_that_starts_on_a_frame_is_joined_there_though_it_would_pass_alone():
    outcome = await ScriptedPorts().fix("aaaaaa", AB, takes=["aabb", "abbb^4"])
    assert edit(outcome.after) == [("aaaaaa", 0, 4), ("abbb^4", 0.1, 4)]
    assert outcome.after.clips[1].continues_previous


async def test_a_take_that_also_ends_on_a_frame_keeps_the_ending():
    outcome = await ScriptedPorts().fix("aa..cc", ABC, takes=["abbc^2-4"])
    assert edit(outcome.after) == [("aa..cc", 0, 2), ("abbc^2-4", 0.1, 3.9), ("aa..cc", 4, 6)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cut_seconds": 2}, [("aabbb", 0, 2), ("bbbbb#0", 0, 5)]),
        ({"cut_seconds": 4}, [("aabbb", 0, 4)]),
        ({"cut_seconds": 2, "max_repairs": 0}, [("aabbb", 0, 2)]),
        ({"cut_seconds": 2, "takes": ["aabbb", "...."]}, [("aabbb", 0, 2)]),
        ({"cut_seconds": 0, "takes": ["abb"]}, [("abb", 0, 3)]),
    ],
)
async def test_the_users_cut_rejects_all_after_it_even_in_a_video_that_passes(options, expected):
    outcome = await ScriptedPorts("bbbbb", last_frame=True).fix("aabbb", AB, **options)
    assert outcome.before.verdict.satisfied
    assert edit(outcome.after) == expected


async def test_a_take_that_passes_does_not_replace_footage_that_the_user_fixed():
    outcome = await ScriptedPorts().fix("aaaaa", AB, takes=["aaabb"], cut_seconds=2)
    assert edit(outcome.after)[0] == ("aaaaa", 0, 2) and story(outcome.after) == "ab"


async def test_a_plan_by_hand_needs_no_generator():
    ports = ScriptedPorts()
    work = ports.work("aa..cc", ABC)
    work.ClearField("repair")
    plan = (await loop.preview(work, ports, by_hand=True)).plan
    assert (plan.prompt, len(plan.head), len(plan.tail), plan.repair.segment_seconds) == ("b", 1, 1, 4)


async def test_a_continuation_does_not_replace_most_of_a_long_video_unasked():
    video = "a" * 120
    outcome = await ScriptedPorts(joins_show=True).fix(video, AB, takes=["bbbb^20"])
    assert edit(outcome.after) == [(video, 0, 120)] and "--cut 20 asks for that" in outcome.stop_reason
    asked = await ScriptedPorts(joins_show=True).fix(video, AB, takes=["bbbb^20"], cut_seconds=20)
    assert edit(asked.after) == [(video, 0, 20), ("bbbb^20", 0.1, 4)]


class Doubting(ScriptedPorts):
    """A capital letter is an event that the scorer gives even odds."""

    async def score(self, request):
        scores = await super().score(request)
        for track in scores.tracks:
            for index, time in enumerate(scores.times):
                if request.digest[int(time)] == track.proposition.upper():
                    track.confidences[index] = 0.5
        return scores


async def test_doubt_buys_nothing_unasked_and_is_no_repair():
    ports = Doubting("bbbbb")
    outcome = await ports.fix("aaBBB", AB)
    assert outcome.after.verdict.unsure and not ports.orders and "--repair-unsure" in outcome.stop_reason
    assert (await Doubting("bbbbb").fix("aaBBB", AB, repair_unsure=True)).after.verdict.satisfied

    ports = Doubting("BBBBB", "bbbbb")
    after = (await ports.fix("aaaaa", AB)).after
    assert (len(ports.orders), len(after.clips), after.verdict.unsure, after.verdict.satisfied) == (1, 2, True, False)


async def test_takes_are_tried_in_doubt_and_a_doubtful_take_is_named():
    assert edit((await Doubting().fix("aaBBB", AB, takes=["abb"])).after) == [("abb", 0, 3)]
    outcome = await Doubting(joins_show=True).fix(".....", AB, takes=["aaBB"])
    assert edit(outcome.after) == [(".....", 0, 5)] and "cannot tell whether aaBB would do" in outcome.stop_reason


@pytest.mark.parametrize(("confidence", "prompt"), [(0.72, "b"), (0.61, "the whole prompt")])
async def test_a_step_is_kept_unless_it_passes_only_narrowly(confidence, prompt):
    class Cautious(ScriptedPorts):
        async def score(self, request):
            scores = await super().score(request)
            scores.tracks[0].confidences[:] = [min(value, confidence) for value in scores.tracks[0].confidences]
            return scores

    ports = Cautious()
    assert (await loop.preview(ports.work("aaaaa", AB), ports)).plan.prompt == prompt


async def test_a_second_scorer_is_asked_before_a_doubtful_step_is_bought_again():
    asked = []

    class SecondOpinion(Doubting):
        async def score(self, request):
            if request.second_opinion:
                asked.extend(request.propositions)
                return await ScriptedPorts().score(ScoreRequest(digest=request.digest.lower(), propositions=["a"]))
            scores = await super().score(request)
            scores.has_second_opinion = True
            return scores

    alone, helped = Doubting("abbcc"), SecondOpinion("bbccc")
    for ports in (alone, helped):
        assert (await ports.fix("AAAAC", ABC)).after.verdict.satisfied
    assert (alone.orders[0].prompt, helped.orders[0].prompt, asked) == ("the whole prompt", "b c", ["a"])


async def test_a_doubtful_last_step_in_the_ending_is_no_reason_to_drop_a_good_opening():
    ports = Doubting()
    work = ports.work("aaaCC", ABC)
    work.ClearField("repair")
    plan = (await loop.preview(work, ports, by_hand=True)).plan
    assert plan.head and plan.prompt == "b c"
