"""Checking and pricing an order against what its generator declares."""

from __future__ import annotations

import math
from dataclasses import dataclass

from neuse.errors import BadInput, NotConfigured
from neuse.v1 import generator_pb2
from neuse.v1.generator_pb2 import Capabilities, Offer, Order
from neuse.v1.media_pb2 import Cost
from neuse_generator import keyframes
from neuse_generator.plugin import Generator, Model, Size

MAX_SEED = 2**31 - 1
MAX_INSTRUCTION_LENGTH = 2000


@dataclass(frozen=True)
class PricedOrder:
    """An order with its model, length and size filled in, and the most that its footage and its edit can cost."""

    order: Order
    footage_dollars: float = 0
    edit_dollars: float = 0

    @property
    def price(self) -> Cost:
        return cost(self.order.seconds, self.footage_dollars + self.edit_dollars)


def cost(seconds: float, dollars: float) -> Cost:
    return Cost(seconds=seconds, dollars=round(dollars, 6))  # unrounded, 3 x $0.10 would exceed a budget of $0.30


def chosen_model(name: str, generator: Generator, model: str) -> Model:
    for candidate in generator.models:
        if model in ("", candidate.name):
            return candidate
    if model in generator.unavailable or not generator.models:
        raise NotConfigured(generator.unavailable.get(model) or next(iter(generator.unavailable.values())))
    choices = ", ".join(candidate.name for candidate in generator.models)
    raise BadInput(f"The {name} generator has no model called {model!r}; choose from {choices}.")


def capabilities(generator: Generator, model: Model, with_references: bool = False) -> Capabilities:
    rate = next(iter(model.sizes.values()), 0)
    return Capabilities(
        model=model.name,
        models=[other.name for other in generator.models],
        text_to_video=model.text_to_video,
        image_to_video=model.image_to_video,
        last_frame=model.last_frame,
        supplies_takes=generator.supplies_takes,
        offers=[Offer(seconds=length, price=cost(length, length * rate)) for length in model.lengths(with_references)],
        sizes=[generator_pb2.Size(width=size.width, height=size.height) for size in model.sizes],
        max_references=model.max_references,
        references_with_frames=model.references_with_frames,
        negative_prompt=model.negative_prompt,
        optional_sound=model.silent_sizes is not None,
        max_prompt_length=model.max_prompt_length,
        paid=generator.paid,
    )


def settle(order: Order, model: Model, keyframe_size: Size | None, edit_dollars: float) -> PricedOrder:
    """Refuse an order that the model cannot serve, and else fill in what it leaves open."""
    _check_mode(order, model)
    _check_references(order, model)
    _check_words(order, model)
    if not 0 <= order.seed <= MAX_SEED:
        raise BadInput(f"A seed is a whole number from 0 to {MAX_SEED}.")
    on_sale = model.lengths(bool(order.references))
    seconds = next((length for length in on_sale if math.isclose(length, order.seconds, abs_tol=1e-3)), None)
    if seconds is None:
        lengths = ", ".join(f"{length:g}" for length in on_sale)
        raise BadInput(f"{model.name} makes clips of {lengths} seconds, not {order.seconds:g}.")
    size = _size(order, model, keyframe_size)
    settled = Order(model=model.name)
    settled.MergeFrom(order)
    settled.seconds, settled.size.width, settled.size.height = seconds, size.width, size.height
    if model.silent_sizes is None:
        settled.ClearField("sound")
        return PricedOrder(settled, seconds * model.sizes[size], edit_dollars)
    settled.sound = order.sound or not order.HasField("sound")  # always stated, since it changes the price
    return PricedOrder(settled, seconds * (model.sizes if settled.sound else model.silent_sizes)[size], edit_dollars)


def _check_mode(order: Order, model: Model) -> None:
    if order.take:
        raise BadInput(f"The {order.generator} generator makes its own footage, and cannot use a take.")
    if order.first_frame and not model.image_to_video:
        raise BadInput(f"{model.name} cannot continue from a frame; choose another model.")
    if not order.first_frame and not model.text_to_video:
        raise BadInput(f"{model.name} only continues from a frame, and cannot start from text; choose another model.")
    if order.last_frame and not model.last_frame:
        raise BadInput(f"{model.name} cannot end on a given frame; choose another model.")
    if not order.first_frame and (order.last_frame or order.HasField("keyframe_edit")):
        raise BadInput("An order with a last frame or a keyframe edit needs a first frame.")


def _check_references(order: Order, model: Model) -> None:
    if len(order.references) > model.max_references:
        most = f"at most {model.max_references}" if model.max_references else "no"
        raise BadInput(f"{model.name} takes {most} reference images.")
    if order.references and order.first_frame and not model.references_with_frames:
        raise BadInput(f"{model.name} takes reference images or a frame to start on, but not both.")


def _check_words(order: Order, model: Model) -> None:
    texts = [("prompt", order.prompt, model.max_prompt_length)]
    if order.negative_prompt:
        if not model.negative_prompt:
            raise BadInput(f"{model.name} takes no negative prompt.")
        texts.append(("negative prompt", order.negative_prompt, model.max_prompt_length))
    if order.HasField("keyframe_edit"):
        texts.append(("keyframe instruction", order.keyframe_edit.instruction, MAX_INSTRUCTION_LENGTH))
    for noun, text, limit in texts:
        if not text.strip():
            raise BadInput(f"The {noun} is empty.")
        if (length := len(text.encode("utf-16-le")) // 2) > limit:
            raise BadInput(f"The {noun} has {length} characters, and the limit with {model.name} is {limit}.")


def _size(order: Order, model: Model, keyframe_size: Size | None) -> Size:
    sizes = [size for size in model.sizes if keyframe_size or size not in model.image_only_sizes]
    wanted = Size(order.size.width, order.size.height)
    if any(wanted) and min(wanted) <= 0:
        raise BadInput(f"{wanted} is not a size.")
    scale = wanted if any(wanted) else sizes[0]
    return keyframes.closest(sizes, wanted if any(wanted) else keyframe_size or scale, scale.width * scale.height)
