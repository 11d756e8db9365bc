"""From a plan to an order: its wording, its keyframes and its price."""

from __future__ import annotations

from neuse.defaults import DEFAULT_GENERATOR
from neuse.v1.editor_pb2 import ExtractKeyframeRequest
from neuse.v1.generator_pb2 import KeyframeEdit, Order, Size
from neuse.v1.media_pb2 import Clip
from neuse.v1.orchestrator_pb2 import Plan
from neuse_orchestrator.repair.budget import stop_unless_affordable
from neuse_orchestrator.repair.state import RepairState


async def complete(state: RepairState, plan: Plan) -> Plan:
    """Give a plan its wording and its price, or stop if the budget does not cover it."""
    goal = state.work.goal
    if not plan.prompt and not state.generator.supplies_takes:
        plan.prompt = await state.ports.continuation(goal, plan.repair)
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
    if state.drafts:
        shape = await state.ports.probe((plan.head or state.drafts[0].clips)[0].digest)
        order.size.CopyFrom(Size(width=shape.width, height=shape.height))
    elif options.width:
        order.size.CopyFrom(Size(width=options.width, height=options.height))
    if plan.head:
        order.first_frame = await _keyframe(state, plan.head[-1], last=True)
    elif not state.generator.text_to_video:
        order.first_frame = await _keyframe(state, state.drafts[0].clips[0], last=False)
    if plan.tail:
        order.last_frame = await _keyframe(state, plan.tail[0], last=False)
    if plan.keyframe_instruction:
        edit = KeyframeEdit(editor=options.keyframe_editor, instruction=plan.keyframe_instruction)
        order.keyframe_edit.CopyFrom(edit)
    return order


async def _keyframe(state: RepairState, clip: Clip, last: bool) -> str:
    return await state.ports.extract_keyframe(ExtractKeyframeRequest(clip=clip, last=last))
