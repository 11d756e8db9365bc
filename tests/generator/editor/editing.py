"""The editor's servicer over a real store, called with files."""

import numpy as np
from PIL import Image

from neuse.v1 import editor_pb2 as pb
from neuse.v1.media_pb2 import Clip
from neuse_common.settings import Settings
from neuse_common.storage.blobs import BlobStore
from neuse_generator.editor.servicer import EditorServicer
from tests.common.video.making import write


class Editing:
    def __init__(self, folder):
        self.folder = folder
        self.store = BlobStore(Settings(home=folder / "home"))
        self.service = EditorServicer(self.store)

    async def put(self, path):
        return await self.store.put_bytes(path.read_bytes())

    async def video(self, pictures, **options):
        return await self.put(write(self.folder / "source", pictures, **options))

    async def render(self, *clips, **options):
        """Return the result's file and its description."""
        *_, last = [each async for each in self.service.Render(pb.RenderRequest(clips=clips, **options), None)]
        return await self.store.path(last.rendered.digest), last.rendered

    async def keyframe(self, of, last=True):
        reply = await self.service.ExtractKeyframe(pb.ExtractKeyframeRequest(clip=of, last=last), None)
        with Image.open(await self.store.path(reply.digest), formats=["PNG"]) as image:
            return np.asarray(image)

    async def seams(self, *joins):
        request = pb.MeasureSeamsRequest(joins=[pb.Join(before=before, after=after) for before, after in joins])
        return (await self.service.MeasureSeams(request, None)).seams


def clip(digest, start, end, **flags):
    return Clip(digest=digest, start_seconds=start, end_seconds=end, **flags)


def landscape(seed=0, size=(320, 180)):
    """Return a picture with soft detail in many colours, far from black and white."""
    coarse = np.random.default_rng(seed).integers(60, 190, (9, 16, 3), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC), float)


def apart(one, other):
    return np.abs(np.asarray(one, float) - other).mean()
