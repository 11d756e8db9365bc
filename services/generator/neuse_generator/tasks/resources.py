"""What all tasks share: the blob store, the task records, the plugins, and the lock on the local GPU."""

from __future__ import annotations

import asyncio

from PIL.Image import Image

from neuse.defaults import DEFAULT_GENERATOR
from neuse.errors import BadInput
from neuse.v1.generator_pb2 import Capabilities, Order
from neuse_common.storage.blobs import BlobStore
from neuse_common.video import probe
from neuse_generator import keyframes
from neuse_generator.generators.still import Still
from neuse_generator.plugin import Generator, HostedKeyframeEditor, KeyframeEditor, Shot, Size
from neuse_generator.settings import GeneratorSettings
from neuse_generator.tasks import pricing
from neuse_generator.tasks.allowed_plugins import AllowedPlugins
from neuse_generator.tasks.store import TaskStore


def costs_money(editor: KeyframeEditor) -> bool:
    """A hosted editor counts as paid even if it states no price."""
    return bool(editor.dollars) or isinstance(editor, HostedKeyframeEditor)


class Resources:
    def __init__(self, store: BlobStore, settings: GeneratorSettings, allow_all: bool) -> None:
        generators = None if allow_all else (DEFAULT_GENERATOR, *settings.generators)
        keyframe_editors = None if allow_all else settings.keyframe_editors
        self.store = store
        self.settings = settings
        self.task_store = TaskStore(store)
        self.generators = AllowedPlugins[Generator]("generators", generators)
        self.keyframe_editors = AllowedPlugins[KeyframeEditor]("keyframe_editors", keyframe_editors)
        self.hardware = asyncio.Lock()

    async def describe(
        self, name: str, model: str, keyframe_editor: str = "", with_references: bool = False
    ) -> Capabilities:
        generator = await self.generators.get(name)
        await asyncio.to_thread(generator.reload_models)
        described = pricing.capabilities(generator, pricing.chosen_model(name, generator, model), with_references)
        if keyframe_editor:
            editor = await self.keyframe_editors.get(keyframe_editor)
            described.keyframe_edit_price.dollars = editor.dollars
            described.paid |= costs_money(editor)
        return described

    async def generator_of(self, order: Order) -> Generator:
        edit_alone = not order.generator and order.HasField("keyframe_edit")
        return Still() if edit_alone else await self.generators.get(order.generator)

    async def settle(self, order: Order) -> pricing.PricedOrder:
        """Validate an order, fill in its defaults and price it. No provider is contacted."""
        generator = await self.generator_of(order)
        await asyncio.to_thread(generator.reload_models)
        model = pricing.chosen_model(order.generator, generator, order.model)
        if generator.supplies_takes:
            if not order.take:
                raise BadInput(f"The {order.generator} generator needs another take of the shot; give one with --take.")
            await asyncio.to_thread(probe, await self.store.path(order.take))
            return pricing.PricedOrder(Order(generator=order.generator, take=order.take))
        first_frame = await self.image(order.first_frame)
        await self.image(order.last_frame)
        edit_dollars = 0.0
        if order.HasField("keyframe_edit"):
            edit_dollars = (await self.keyframe_editors.get(order.keyframe_edit.editor)).dollars
        priced = pricing.settle(order, model, Size(*first_frame.size) if first_frame else None, edit_dollars)
        for digest in order.references:
            await self.image(digest)
        return priced

    async def shot(self, order: Order) -> Shot:
        """Convert a priced order to a Shot, without its first and last frames."""
        paths = [await self.store.path(digest) for digest in order.references]
        return Shot(
            order.model,
            order.prompt,
            order.seconds,
            Size(order.size.width, order.size.height),
            seed=order.seed if order.HasField("seed") else None,
            references=[await asyncio.to_thread(keyframes.reference_png, path) for path in paths],
            negative_prompt=order.negative_prompt,
            sound=order.sound if order.HasField("sound") else None,
        )

    async def frames(self, order: Order) -> tuple[Image | None, Image | None]:
        """Return a priced order's first and last frames, before any editing or padding."""

        async def frame(digest: str, is_the_users: bool) -> Image | None:
            image, size = await self.image(digest), Size(order.size.width, order.size.height)
            return await asyncio.to_thread(keyframes.crop_if_close, image, size) if image and is_the_users else image

        first = await frame(order.first_frame, order.keep_first_frame)
        return first, await frame(order.last_frame, order.keep_last_frame)

    async def image(self, digest: str) -> Image | None:
        return await asyncio.to_thread(keyframes.read, await self.store.path(digest)) if digest else None
