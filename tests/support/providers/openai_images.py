"""OpenAI's image edits, after the types in its SDK. The picture comes back in the colour that the prompt names."""

import base64
import io

from PIL import Image

from tests.support.plugins.painting import COLOURS
from tests.support.providers.base import KEY, Provider, Task, image_from, require


class OpenAIImagesProvider(Provider):
    def variables(self):
        return {"NEUSE_KEYFRAME_EDITORS": "openai-images", "OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": KEY}

    def routes(self):
        return {"POST /v1/images/edits": lambda request: self.create(request, lambda: _read_order(request), _reply)}


def _read_order(request):
    fields = request.form()
    require(fields.get("model") in ("gpt-image-2.6-flare", "gpt-image-2.6-sunburst"), "No such model", 404)
    require(set(fields) <= {"model", "image", "prompt", "size", "quality", "n"}, "Unknown field")
    require(fields.get("quality") == "medium" and fields.get("n") == "1", "This could cost more than its quote")
    width, height = map(int, fields["size"].split("x"))
    require(width % 16 == height % 16 == 0 and 655_360 <= width * height <= 8_294_400, "Invalid size")
    return Task(fields["prompt"], 0, (width, height), image_from(fields["image"]))


def _reply(task):
    named = [colour for name, colour in COLOURS.items() if name in task.prompt]
    file = io.BytesIO()
    (Image.new("RGB", task.size, named[0]) if named else task.first_frame).save(file, "PNG", compress_level=1)
    content = b"no image" if task.ending == "broken" else file.getvalue()
    return {"created": 0, "data": [{"b64_json": base64.b64encode(content).decode()}]}
