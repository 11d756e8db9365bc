"""What the pretend generators make: flat frames of the colours that a prompt names, in order."""

import io
import re

import av
import numpy as np
from PIL import Image, ImageOps

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}
GREY = (128, 128, 128)
RATE = 8


def paint(prompt, seconds, size, first_frame=None, last_frame=None):
    """Return an MP4. As with a real model, its first and last frames repeat the keyframes.

    A prompt that names no colour holds the first frame, or grey.
    """
    named = [COLOURS[name] for name in re.findall(r"\b(red|green|blue)\b", prompt.lower())]
    stills = [Image.new("RGB", size, colour) for colour in named] or [first_frame or Image.new("RGB", size, GREY)]
    count = round(seconds * RATE)
    frames = [stills[index * len(stills) // count] for index in range(count)]
    frames[0] = first_frame or frames[0]
    frames[-1] = last_frame or frames[-1]

    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=RATE, options={"preset": "ultrafast", "crf": "12"})
        stream.width, stream.height = size
        stream.codec_context.colorspace = 6  # BT.601, which the conversion from RGB uses
        for frame in frames:
            pixels = np.asarray(ImageOps.fit(frame.convert("RGB"), size))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return file.getvalue()
