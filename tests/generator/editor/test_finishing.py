import json
import struct
from uuid import UUID

import av
import numpy as np
import pytest
from PIL import Image

from neuse.errors import BadInput
from neuse.v1 import editor_pb2 as pb
from neuse.v1.media_pb2 import VideoInfo
from neuse_common.video import probe
from neuse_common.video.tags import merged_tags
from tests.common.video.making import pixels_of, tones
from tests.generator.editor.editing import apart, clip, landscape

FORMATS = {
    pb.VIDEO_FORMAT_MP4: ("mp4", "h264", "aac"),
    pb.VIDEO_FORMAT_MOV: ("mov", "prores", "pcm_s24le"),
    pb.VIDEO_FORMAT_WEBM: ("webm", "vp9", "opus"),
}
WORKFLOW = json.dumps({"nodes": [{"text": "ein Kätzchen 猫"}] * 4000}, ensure_ascii=False)
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">trainedAlgorithmicMedia</x:xmpmeta>'


def tagged(path, sound_tracks=0, **tags):
    with av.open(path, "w", format="mp4", container_options={"movflags": "use_metadata_tags"}) as container:
        container.metadata.update(tags)
        stream = container.add_stream("libx264", rate=24, width=64, height=36)
        sounds = [container.add_stream("aac", rate=48_000, layout="mono") for _ in range(sound_tracks)]
        for _ in range(12):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((36, 64, 3), 90, np.uint8))))
        container.mux(stream.encode())
        for sound in sounds:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), np.float32), "fltp", "mono")
            silence.sample_rate = 48_000
            container.mux([*sound.encode(silence), *sound.encode()])
    return path


def with_box(path, uuid, content):
    path.write_bytes(path.read_bytes() + struct.pack(">I4s", 24 + len(content), b"uuid") + UUID(uuid).bytes + content)
    return path


def tags_of(path):
    with av.open(path) as container:
        return {name.lower(): value for name, value in container.metadata.items()}


@pytest.mark.parametrize("video_format", FORMATS)
async def test_each_format_has_its_codecs_and_the_same_picture(video_format, editing):
    source = await editing.video([landscape()] * 24, sound=tones())
    path, rendered = await editing.render(clip(source, 0, 1), format=video_format)
    with av.open(path) as container:
        codecs = [stream.codec_context.codec.canonical_name for stream in container.streams]
    assert (probe(path).storage.container, *codecs) == FORMATS[video_format]
    assert (rendered.format, rendered.notes, probe(path).duration) == (video_format, [], 1)
    assert apart(pixels_of(path)[-1], await editing.keyframe(clip(source, 0, 1))) < 1.5


@pytest.mark.parametrize("video_format", FORMATS)
async def test_the_tags_of_every_source_are_carried_over(video_format, editing, tmp_path):
    first = await editing.put(tagged(tmp_path / "a.mp4", workflow=WORKFLOW, title="mine"))
    second = await editing.put(tagged(tmp_path / "b.mp4", AIGC='{"Label":"1"}', title="theirs"))
    path, _ = await editing.render(clip(first, 0, 0.25), clip(second, 0, 0.25), format=video_format)
    assert tags_of(path).items() >= {"workflow": WORKFLOW, "title": "mine", "aigc": '{"Label":"1"}'}.items()
    preview, _ = await editing.render(clip(first, 0, 0.25), preview_height=36)
    assert "workflow" not in tags_of(preview)


async def test_the_workflow_in_an_animated_webp_is_carried_over(editing, tmp_path):
    exif, (first, second) = Image.Exif(), (Image.new("RGB", (64, 36), colour) for colour in ("red", "blue"))
    exif[0x010F] = 'workflow:{"nodes": []}'
    first.save(tmp_path / "a.webp", save_all=True, append_images=[second], duration=250, exif=exif)
    path, _ = await editing.render(clip(await editing.put(tmp_path / "a.webp"), 0, 0.5))
    assert tags_of(path)["workflow"] == '{"nodes": []}'


async def test_xmp_survives_and_a_lost_signature_is_told(editing, tmp_path):
    source = with_box(tagged(tmp_path / "a.mp4"), "be7acfcb-97a9-42e8-9c71-999491e3afac", XMP)
    signed = clip(await editing.put(with_box(source, "d8fec3d6-1b0e-483c-9297-5828877ec481", b"manifest")), 0, 0.25)
    path, rendered = await editing.render(signed)
    assert (merged_tags([path]).xmp, merged_tags([path]).signed, len(pixels_of(path))) == (XMP, False, 6)
    assert ["C2PA" in note for note in rendered.notes] == [True]
    _, rendered = await editing.render(signed, format=pb.VIDEO_FORMAT_WEBM)
    assert "XMP" in rendered.notes[1]


async def test_a_change_of_rate_and_lost_sound_are_told(editing, tmp_path):
    dubbed = await editing.put(tagged(tmp_path / "a.mp4", sound_tracks=2))
    slower = await editing.video([landscape()] * 16, rate=16)
    _, rendered = await editing.render(clip(dubbed, 0, 0.5), clip(slower, 0, 1))
    tracks, rate, silence = rendered.notes
    assert "2 sound tracks" in tracks and "16 frames a second and the result 24" in rate
    assert silence == "There is no sound from 0.5 s to 1.5 s."


async def test_a_conformed_video_gives_nothing_away(editing):
    source = clip(await editing.video([landscape()] * 24, sound=tones()), 0, 1)
    path, _ = await editing.render(source, conform=VideoInfo(width=90, height=160, frames_per_second=8))
    assert probe(path).message() == VideoInfo(width=90, height=160, frames_per_second=8, duration_seconds=1)
    assert pixels_of(path)[0].min() > 30  # no bars
    with pytest.raises(BadInput, match="conform"):
        await editing.render(source, conform=VideoInfo(width=90, height=160))
