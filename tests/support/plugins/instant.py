"""The generator `instant` and the keyframe editor `tint`, which paint the colours that their words name."""

import time

from painting import COLOURS, paint
from PIL import Image

from neuse_generator.plugin import LocalGenerator, LocalKeyframeEditor, Model, Size

SECONDS = (1, 2, 3, 4, 5, 6, 8)
SIZES = dict.fromkeys([Size(64, 36), Size(36, 64), Size(64, 48), Size(64, 64)], 0.05)
SLOW_STEPS = 3000


class Instant(LocalGenerator):
    """Five cents a second. The model `slow` runs for a minute unless cancelled; `stubborn` ignores its prompt."""

    models = (
        Model("instant", SECONDS, SIZES, last_frame=True),
        Model("first-frame", SECONDS, SIZES),
        Model("text-only", SECONDS, SIZES, image_to_video=False),
        Model("stubborn", SECONDS, SIZES),
        Model("slow", SECONDS, SIZES),
    )

    def generate(self, shot, output, step):
        step("Painting", 0, 1)
        for done in range(SLOW_STEPS if shot.model == "slow" else 0):
            step("Painting", done, SLOW_STEPS)
            time.sleep(0.02)
        prompt = "" if shot.model == "stubborn" else shot.prompt
        output.write_bytes(paint(prompt, shot.seconds, shot.size, shot.first_frame, shot.last_frame))


class Tint(LocalKeyframeEditor):
    sizes = (Size(64, 64),)

    def edit(self, image, instruction, seed, step):
        named = [colour for name, colour in COLOURS.items() if name in instruction.lower()]
        return Image.new("RGB", image.size, named[0]) if named else image
