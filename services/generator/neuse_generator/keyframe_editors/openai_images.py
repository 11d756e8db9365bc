"""Keyframe edits by the OpenAI images API."""

from __future__ import annotations

import asyncio
import base64

import httpx2
from openai import AsyncOpenAI
from PIL.Image import Image

from neuse_common.http import access
from neuse_common.http.openai_endpoint import OPENAI_URL
from neuse_common.settings import EnvironmentSettings
from neuse_generator import keyframes
from neuse_generator.generators import providers
from neuse_generator.plugin import HostedKeyframeEditor, Size
from neuse_generator.settings import Dollars


class OpenAIImagesSettings(EnvironmentSettings):
    openai_images_model: str = "gpt-image-2.6-flare"
    # It bills by the token. This is about twice a medium-quality edit at GPT Image 2.5's rates.
    openai_images_dollars: Dollars = 0.15


class OpenAIImages(HostedKeyframeEditor):
    sizes = (Size(1536, 864), Size(864, 1536), Size(1536, 1024), Size(1024, 1536), Size(1024, 1024))

    def __init__(self) -> None:
        settings = OpenAIImagesSettings.load()
        self.dollars = settings.openai_images_dollars
        self._model = settings.openai_images_model
        self._images = AsyncOpenAI(
            api_key=access.required_key("The openai-images keyframe editor", "OPENAI_API_KEY"),
            base_url=access.base_url("OPENAI_BASE_URL") or OPENAI_URL,
            max_retries=0,
            http_client=providers.http_client(httpx2),
        ).images

    async def edit(self, image: Image, instruction: str) -> bytes:
        reply = await self._images.edit(
            model=self._model,
            image=("frame.png", await asyncio.to_thread(keyframes.png, image), "image/png"),
            prompt=f"{instruction}\nKeep the framing, the light and everything else as they are.",
            size=str(Size(*image.size)),
            quality="medium",
            n=1,
        )
        return base64.b64decode(reply.data[0].b64_json or "") if reply.data else b""
