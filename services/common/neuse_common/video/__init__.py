"""Reading video as a player shows it. Time 0 is the first shown frame. All of it blocks: call it in a thread.

properties = probe(path)
for frame in frames_at(path, [0.0, 0.5]):
    pixels = frame.rgb(512, 512)
"""

from neuse_common.video.frame import Frame
from neuse_common.video.probing import probe
from neuse_common.video.properties import VideoProperties
from neuse_common.video.reader import Reader, frames, frames_at

__all__ = ["Frame", "Reader", "VideoProperties", "frames", "frames_at", "probe"]
