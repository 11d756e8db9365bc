"""The user's images and words go with the orders that can use them, or are refused before any."""

import pytest

from neuse.errors import BadInput
from neuse.v1.orchestrator_pb2 import Image
from tests.orchestrator.repair.scripted_ports import ScriptedPorts

SPEC = '"a" THEN "b"'
FIRST, FACE = Image(digest="first"), Image(digest="face")


class NoText(ScriptedPorts):
    async def translate(self, goal):
        translation = await super().translate(goal)
        translation.negative_prompt = "text"
        return translation


async def test_a_restart_begins_on_the_same_image_and_keeps_its_frame():
    ports = ScriptedPorts(".....", "aabbb", text_to_video=False)
    assert (await ports.fix("", SPEC, image=FIRST)).after.verdict.satisfied
    assert [(order.first_frame, order.keep_first_frame) for order in ports.orders] == [("first", True)] * 2


@pytest.mark.parametrize("together", [True, False])
async def test_references_and_the_negative_prompt_go_with_a_repair(together):
    can = {"max_references": 2, "references_with_frames": together, "negative_prompt": True, "max_prompt_length": 99}
    ports = ScriptedPorts("aaaaa", "abbbb", **can)
    await ports.fix("", SPEC, references=[FACE], negative_prompt="rain")
    first, repair = ports.orders
    assert first.references == ["face"] and repair.references == ["face"] * together
    assert (
        repair.first_frame and not repair.keep_first_frame and first.negative_prompt == repair.negative_prompt == "rain"
    )


@pytest.mark.parametrize(("limit", "sent"), [(99, "rain, text"), (6, "rain"), (0, "")])
async def test_what_the_prompt_rules_out_is_sent_where_there_is_room(limit, sent):
    ports = NoText("aabbb", negative_prompt=bool(limit), max_prompt_length=limit)
    await ports.fix("", SPEC, negative_prompt="rain" if limit else "")
    assert ports.orders[0].negative_prompt == sent


@pytest.mark.parametrize(
    ("can", "sent"),
    [
        ({}, "Go. Film noir. Avoid: text."),
        ({"negative_prompt": True}, "Go. Film noir."),
        ({"max_prompt_length": 9}, "Go."),
    ],
)
async def test_a_continuation_is_fitted_to_the_model(can, sent):
    class Ports(NoText):
        async def continuation(self, goal, repair):
            return "Go. Film noir. Avoid: text."

    ports = Ports("abbbb", **can)
    await ports.fix("aaaaa", SPEC)
    assert ports.orders[0].prompt == sent


async def test_the_users_words_replace_the_first_continuations_only():
    ports = ScriptedPorts("aaaaa", "abbbb")
    await ports.fix("aaaaa", SPEC, continuation_prompt="mine")
    assert [order.prompt for order in ports.orders] == ["mine", "b"]


@pytest.mark.parametrize(("options", "sound"), [({}, False), ({"sound": True}, True)])
async def test_a_silent_video_is_repaired_without_sound_unless_the_user_asks(options, sound):
    ports = ScriptedPorts("abbbb", optional_sound=True)
    await ports.fix("aaaaa", SPEC, **options)
    assert ports.orders[0].HasField("sound") and ports.orders[0].sound == sound


@pytest.mark.parametrize(
    ("can", "options", "message"),
    [
        ({"image_to_video": False}, {"image": FIRST}, "cannot start on an image"),
        ({}, {"image": FIRST, "last_image": FACE}, "cannot end on an image"),
        ({"last_frame": True}, {"last_image": FACE}, "needs an image to start on"),
        ({}, {"references": [FACE]}, "no reference images"),
        ({"max_references": 1}, {"references": [FACE, FACE]}, "at most 1"),
        ({"max_references": 1}, {"references": [FACE], "image": FIRST}, "not both"),
        ({}, {"negative_prompt": "rain"}, "no negative prompt"),
    ],
)
async def test_what_a_model_does_not_take_is_refused_before_paying(can, options, message):
    ports = ScriptedPorts(**can)
    with pytest.raises(BadInput, match=message):
        await ports.fix("", SPEC, **options)
    assert not ports.orders
