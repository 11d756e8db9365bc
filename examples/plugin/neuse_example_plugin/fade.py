"""A generator that fades its first frame to black, whatever the prompt says."""

from pathlib import Path

import av
from PIL import Image

from neuse_generator.plugin import LocalGenerator, Model, Shot, Size, Step

RATE = 24
FADE_SECONDS = 1


class Fade(LocalGenerator):
    # The service refuses any order outside this. The number after each size is dollars a second.
    models = (Model("fade", seconds=(2, 4), sizes={Size(640, 360): 0, Size(360, 640): 0}),)

    def generate(self, shot: Shot, output: Path, step: Step) -> None:
        start, black = shot.first_frame or Image.new("RGB", shot.size, "white"), Image.new("RGB", shot.size)
        count = round(shot.seconds * RATE)
        with av.open(str(output), "w", format="mp4") as container:
            stream = container.add_stream("libx264", rate=RATE, width=shot.size.width, height=shot.size.height)
            for index in range(count):
                step("Fading", index, count)  # reports progress, and raises once the task is cancelled
                picture = Image.blend(start, black, min(index / (FADE_SECONDS * RATE), 1))
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
            container.mux(stream.encode())
