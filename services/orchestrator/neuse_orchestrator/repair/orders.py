"""From a plan to an order: its wording, its keyframes and its price."""

from __future__ import annotations

import math

from neuse.defaults import DEFAULT_GENERATOR
from neuse.errors import BadInput
from neuse.v1.editor_pb2 import ExtractKeyframeRequest
from neuse.v1.generator_pb2 import Capabilities, KeyframeEdit, Order, Size
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Plan, RepairOptions
from neuse_orchestrator.repair.budget import stop_unless_affordable
from neuse_orchestrator.repair.state import RepairState


def check_inputs(options: RepairOptions, generator: Capabilities) -> None:
    """Refuse images and words that the user gave, and that the generator would not use."""
    has_image, references = options.HasField("image"), len(options.references)
    most = f"at most {generator.max_references}" if generator.max_references else "no"
    problems = [
        (has_image and not generator.image_to_video, "cannot start on an image"),
        (options.HasField("last_image") and not generator.last_frame, "cannot end on an image"),
        (references > generator.max_references, f"takes {most} reference images"),
        (has_image and references and not generator.references_with_frames, "takes --image or --reference, not both"),
        (options.negative_prompt.strip() and not generator.negative_prompt, "takes no negative prompt"),
        (options.continuation_prompt.strip() and not generator.image_to_video, "makes no continuations"),
    ]
    for found, problem in problems:
        if found:
            raise BadInput(f"The model {generator.model} {problem}; leave that out, or choose another model.")
    if options.HasField("last_image") and not has_image:
        raise BadInput("--last-image needs an image to start on; give one with --image.")
    if options.HasField("last_image") and options.policy == "step-by-step":
        raise BadInput("The step-by-step policy cannot end on a given image; choose another policy.")


async def complete(state: RepairState, plan: Plan) -> Plan:
    """Give a plan its wording and its price, or stop if the budget does not cover it."""
    goal = state.work.goal
    if plan.head and not state.generator.supplies_takes and not any(done.plan.head for done in state.outcome.rounds):
        plan.prompt = state.work.repair.continuation_prompt.strip() or plan.prompt
    if not plan.prompt and not state.generator.supplies_takes:
        plan.prompt = shortened(await state.ports.continuation(goal, plan.repair), state.generator)
    if state.work.repair.keyframe_editor and plan.head:
        plan.keyframe_instruction = await state.ports.keyframe_instruction(goal, plan.repair)
    plan.price.CopyFrom(await state.ports.quote(await order_for(state, plan)))
    stop_unless_affordable(state, plan.price)
    return plan


async def order_for(state: RepairState, plan: Plan) -> Order:
    options, number = state.work.repair, len(state.outcome.rounds)
    order = Order(generator=options.generator or DEFAULT_GENERATOR, model=options.model, prompt=plan.prompt)
    if state.generator.supplies_takes:
        order.take = options.takes[number].digest
        return order

    order.seconds = plan.repair.segment_seconds
    if options.HasField("seed"):
        order.seed = options.seed + number
    if options.HasField("sound"):
        order.sound = options.sound
    if state.drafts:
        video = await state.ports.probe((plan.head or state.drafts[0].clips)[0].digest)
        order.size.CopyFrom(Size(width=video.width, height=video.height))
        if state.generator.optional_sound and not options.HasField("sound"):
            order.sound = video.has_audio
    elif options.width:
        order.size.CopyFrom(Size(width=options.width, height=options.height))
    await _set_frames(order, state, plan)
    # Where a model takes only one of the two, the frame at the cut already shows the subjects.
    if state.generator.references_with_frames or not order.first_frame:
        order.references.extend(image.digest for image in options.references)
    if state.generator.negative_prompt:
        unwanted = (options.negative_prompt.strip(), state.outcome.translation.negative_prompt)
        both = ", ".join(dict.fromkeys(filter(None, unwanted)))
        order.negative_prompt = both if _fits(both, state.generator) else unwanted[0]
        if order.negative_prompt == both:  # the translator's wording for a model that takes no negative prompt
            order.prompt = order.prompt.removesuffix(f" Avoid: {unwanted[1]}.")
    if plan.keyframe_instruction:
        edit = KeyframeEdit(editor=options.keyframe_editor, instruction=plan.keyframe_instruction)
        order.keyframe_edit.CopyFrom(edit)
    return order


async def _set_frames(order: Order, state: RepairState, plan: Plan) -> None:
    options = state.work.repair
    if plan.head:
        order.first_frame = await _keyframe(state, plan.head[-1], last=True)
    elif plan.part > 1:
        pass  # a later shot of a story starts from its words
    elif options.HasField("image"):
        order.first_frame, order.keep_first_frame = options.image.digest, True
    elif not state.generator.text_to_video:
        order.first_frame = await _keyframe(state, state.drafts[0].clips[0], last=False)
    if plan.tail:
        order.last_frame = await _keyframe(state, plan.tail[0], last=False)
    elif options.HasField("last_image") and plan.part == plan.part_count:
        order.last_frame, order.keep_last_frame = options.last_image.digest, True


def shortened(prompt: str, generator: Capabilities) -> str:
    """Fit a prompt that neuse wrote to the model, by its last sentences. The events come first, and the style last."""
    while not _fits(prompt, generator) and ". " in prompt:
        prompt = prompt[: prompt.rindex(". ") + 1]
    return prompt


def _fits(text: str, generator: Capabilities) -> bool:
    return len(text.encode("utf-16-le")) // 2 <= (generator.max_prompt_length or math.inf)


async def _keyframe(state: RepairState, clip: Clip, last: bool) -> str:
    return await state.ports.extract_keyframe(ExtractKeyframeRequest(clip=clip, last=last))
