"""Shot lists and timed prompts that outlast a clip, and the images and words that go with orders."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuse.errors import BadInput, Reason, Unavailable
from neuse.v1.generator_pb2 import TaskFailure
from neuse.v1.orchestrator_pb2 import Goal, Image, PromptPart, Translation
from neuse_common.timeline import length
from neuse_orchestrator.repair import loop
from neuse_orchestrator.repair.stories.parts import divide
from tests.orchestrator.repair.scripted_ports import ScriptedPorts, edit, story

UNSAFE = TaskFailure(message="It was flagged.")


def part(letters, start=None, end=None, new_shot=True):
    spec = " THEN ".join(f'"{letter}"' for letter in letters) if len(letters) > 1 else f'EVENTUALLY "{letters}"'
    return PromptPart(
        prompt=f"Show {letters}. Film noir.", spec=spec, start_seconds=start, end_seconds=end, new_shot=new_shot
    )


SHOTS = [part("a", 0, 4), part("b", 4, 8), part("c", 8, 12)]


class StoryPorts(ScriptedPorts):
    """A script may hold an error too, which is a provider's refusal of the order."""

    def __init__(self, parts, *script, lengths=(4,), **capabilities):
        super().__init__(*script, lengths=lengths, **capabilities)
        letters = [letter for each in parts for letter in each.prompt.split()[1].rstrip(".")]
        spec = " THEN ".join(f'"{letter}"' for letter in letters)
        self.translation = Translation(spec=spec, propositions=letters, parts=parts)

    async def translate(self, goal):
        return self.translation

    async def generate(self, number, order, plan):
        if isinstance(self.script[number], BadInput):
            raise self.script.pop(number)
        return await super().generate(number, order, plan)

    def work(self, *arguments, **options):
        work = super().work("", "", **options)
        work.goal.CopyFrom(Goal(prompt="the whole prompt"))
        return work

    @property
    def asked(self):
        return [order.prompt.removeprefix("Show ").removesuffix(". Film noir.") for order in self.orders]


async def test_each_shot_is_one_clip():
    ports = StoryPorts(SHOTS, "aaaa", "bbbb", "cccc", joins_show=True)
    outcome = await ports.fix()
    assert outcome.after.verdict.satisfied and story(outcome.after) == "abc" and length(outcome.after.clips) == 12
    assert ports.asked == ["a", "b", "c"] and not any(order.first_frame for order in ports.orders)


async def test_a_failed_shot_is_tried_again_alone_and_after_the_others():
    ports = StoryPorts(SHOTS, "aaaa", "....", "cccc", "bbbb")
    outcome = await ports.fix()
    assert ports.asked == ["a", "b", "c", "b"] and story(outcome.after) == "abc" and outcome.after.verdict.satisfied
    assert [done.kept for done in outcome.rounds] == [True, False, True, True] and story(outcome.before) == "ac"


async def test_retries_go_round_and_a_hopeless_shot_is_given_up():
    ports = StoryPorts(SHOTS, "....", "bbbb", "....", "....", "cccc", "....")
    outcome = await ports.fix(max_repairs=4)
    assert ports.asked == ["a", "b", "c", "a", "c", "a"] and story(outcome.after) == "bc"
    assert not outcome.after.verdict.satisfied and outcome.stop_reason.startswith("Part 1 of 3: ")


@pytest.mark.parametrize("failure", [UNSAFE, BadInput("It was flagged.")])
async def test_a_refused_shot_does_not_cost_the_others(failure):
    outcome = await StoryPorts(SHOTS, "aaaa", failure, "cccc").fix()
    assert story(outcome.after) == "ac" and not outcome.after.verdict.satisfied
    assert outcome.stop_reason == "Part 2 of 3 is missing: It was flagged."


async def test_the_rest_of_a_refused_shot_is_not_bought():
    ports = StoryPorts([part("a", 0, 12), part("b", 12, 16)], UNSAFE, "bbbb")
    assert story((await ports.fix()).after) == "b" and ports.asked == ["a", "b"]


async def test_two_shots_that_fail_alike_stop_the_story():
    ports = StoryPorts(SHOTS, UNSAFE, UNSAFE)
    with pytest.raises(Unavailable, match="flagged"):
        await ports.fix()
    assert len(ports.orders) == 2


async def test_the_whole_is_priced_first():
    ports = StoryPorts(SHOTS)
    preview = await loop.preview(ports.work(), ports)
    assert [plan.price.dollars for plan in preview.parts] == [0.08] * 3 and preview.most.dollars == 0.48
    with pytest.raises(BadInput, match=r"needs 3 clips.*\$0.24, 12 s") as refusal:
        await ports.fix(budget_dollars=0.2)
    assert refusal.value.reason == Reason.OVER_BUDGET and not ports.orders


async def test_a_retry_never_takes_what_a_later_part_needs():
    ports = StoryPorts([part("a", 0, 4), part("b", 4, 8, new_shot=False)], "....", "bbbb")
    outcome = await ports.fix(budget_seconds=8)
    assert ports.asked == ["a", "b"] and outcome.stop_cause == Reason.OVER_BUDGET


async def test_a_part_is_put_right_before_the_next_continues_from_it():
    ports = StoryPorts([part("a", 0, 4), part("b", 4, 8, new_shot=False)], "....", "aaaa", "b|bb", "bbbb")
    outcome = await ports.fix()
    assert [order.first_frame for order in ports.orders] == ["", "", "aaaa#1@4", "aaaa#1@4"]
    assert edit(outcome.after) == [("aaaa#1", 0, 4), ("bbbb#3", 0, 4)] and outcome.after.clips[1].continues_previous
    assert outcome.rounds[2].draft.flaws and outcome.after.verdict.satisfied


async def test_a_long_shot_is_a_chain_that_asks_for_what_is_left():
    ports = StoryPorts([part("ab", 0, 8), part("c", 8, 12)], "aaaa", "abbb", "cccc")
    assert (await ports.fix()).after.verdict.satisfied
    assert ports.asked == ["ab", "b", "c"] and [bool(order.first_frame) for order in ports.orders] == [0, 1, 0]


async def test_short_beats_share_a_clip_and_are_checked_each_in_its_time():
    beats = [part("a", 0, 2), part("b", 2, 4, new_shot=False), part("c", 4, 8)]
    ports = StoryPorts(beats, "bbaa", "cccc", "aabb")
    assert story((await ports.fix()).after) == "abc"
    assert ports.orders[0].prompt == ports.orders[2].prompt == "[0-2 s] Show a. [2-4 s] Show b. Film noir."


async def test_a_short_shot_keeps_the_end_of_its_clip_if_the_event_is_there():
    outcome = await StoryPorts([part("a", 0, 2), part("b", 2, 6)], "...a", "bbbb").fix()
    assert edit(outcome.after) == [("...a#0", 2, 4), ("bbbb#1", 0, 4)]


async def test_a_story_starts_and_ends_on_the_users_images_and_every_part_has_the_references():
    can = {"last_frame": True, "max_references": 1, "references_with_frames": True}
    ports = StoryPorts([*SHOTS[:2], part("c", 8, 12, new_shot=False)], "aaaa", "bbbb", "cccc", **can)
    images = {"image": Image(digest="first"), "last_image": Image(digest="last"), "references": [Image(digest="face")]}
    await ports.fix(**images, continuation_prompt="mine")
    assert [(order.first_frame, order.last_frame) for order in ports.orders] == [
        ("first", ""),
        ("", ""),
        ("bbbb#1@4", "last"),
    ]
    assert ports.asked == ["a", "b", "mine"] and all(order.references == ["face"] for order in ports.orders)


@pytest.mark.parametrize(
    ("parts", "can", "options", "message"),
    [
        ([part("a", 0, 9), part("b", 9, 12)], {"image_to_video": False}, {}, "cannot continue"),
        (SHOTS, {"text_to_video": False}, {"image": Image(digest="first")}, "cannot start a new shot"),
        (SHOTS, {}, {"max_length_seconds": 10}, "runs to 12 s"),
        ([part("a", 0, 4), part("b", 4, 1e12)], {}, {}, "more than 100 clips"),
    ],
)
async def test_a_story_that_cannot_be_finished_is_not_begun(parts, can, options, message):
    with pytest.raises(BadInput, match=message):
        await StoryPorts(parts, **can).fix(**options)


def test_what_fits_one_clip_is_no_story_unless_it_lists_shots_without_times():
    assert not divide(SHOTS, [4, 12], math.inf) and not divide([], [4], math.inf)
    assert not divide([part("a", 0), part("b", 4)], [4, 8], math.inf)
    assert not divide([part("a"), part("b", new_shot=False)], [4, 8], math.inf)
    assert [each.seconds for each in divide([part("a"), part("b")], [4, 6, 15], math.inf)] == [6, 6]
    assert [each.used_seconds for each in divide([part("a"), part("b")], [4, 6], 8)] == [4, 4]


@given(
    st.lists(st.tuples(st.floats(0.5, 40), st.booleans()), min_size=2, max_size=8),
    st.sampled_from([(4, 6, 8), (5, 10), tuple(range(2, 11)), (0.96, 1.92, 2.88, 3.84)]),
)
def test_the_parts_fill_the_prompts_times_with_lengths_on_sale(beats, lengths):
    ends = [sum(seconds for seconds, _ in beats[: count + 1]) for count in range(len(beats))]
    written = [part("a", start, end, cut) for start, end, (_, cut) in zip([0, *ends], ends, beats, strict=False)]
    if parts := divide(written, lengths, math.inf):
        assert sum(each.used_seconds for each in parts) == pytest.approx(ends[-1], abs=0.1 * len(beats))
        assert all(each.seconds in lengths and 0 < each.used_seconds <= each.seconds + 0.1 for each in parts)
        assert sum(not each.continues for each in parts) == 1 + sum(cut for _, cut in beats[1:])
    else:
        assert ends[-1] <= lengths[-1] + 0.11
