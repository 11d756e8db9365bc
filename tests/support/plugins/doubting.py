"""The translator `doubting`, which reads any prompt as red and then blue, is unsure of it, and counts tokens."""

from neuse.v1.media_pb2 import Usage
from neuse.v1.orchestrator_pb2 import Translation
from neuse_common import usage


class Doubting:
    model = "doubting"

    async def translate(self, prompt, parse):
        parsed = await parse('"the picture is red" THEN "the picture is blue"')
        used = Usage(purpose="translation", model=self.model, requests=1, input_tokens=70, output_tokens=9)
        return Translation(
            spec=parsed.spec,
            propositions=parsed.propositions,
            doubtful=True,
            warnings=["It is a guess."],
            usage=[used],
        )

    async def continuation(self, prompt, repair):
        usage.count(Usage(purpose="translation", model=self.model, requests=1, input_tokens=30, output_tokens=4))
        return "blue"

    keyframe_instruction = continuation
