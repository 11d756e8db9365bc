"""What a render changes or loses besides its cuts, in words."""

from __future__ import annotations

from collections.abc import Iterator

from neuse_common.video.tags import Tags
from neuse_common.video.writer import Encoding
from neuse_generator.editor.plan import Plan


def notes_on(plan: Plan, tags: Tags, encoding: Encoding) -> list[str]:
    return list(dict.fromkeys([*_on_clips(plan), *_on_tags(tags, encoding)]))


def _on_clips(plan: Plan) -> Iterator[str]:
    shots, rate = [shot for shot in plan.shots if shot.count], plan.canvas.rate
    has_sound = any(shot.span.video.sound for shot in shots)
    for shot in shots:
        video = shot.span.video
        when = f"from {float(shot.offset / rate):.1f} s to {float((shot.offset + shot.count) / rate):.1f} s"
        if abs(video.rate / rate - 1) > 0.002:  # 23.976 for 24 loses a frame in 42 s, which nobody sees
            how = "repeated" if video.rate < rate else "left out"
            rates = f"{float(video.rate):.4g} frames a second and the result {float(rate):.4g}"
            yield f"The footage {when} has another frame rate, {rates}, so frames are {how}."
        if has_sound and not video.sound:
            yield f"There is no sound {when}."
        if video.sound and video.sound.tracks > 1:
            yield f"A source has {video.sound.tracks} sound tracks, and only its default one is kept."
        if video.sound and video.sound.channels > 2:
            yield f"Sound of {video.sound.channels} channels is mixed down to stereo."
        if video.storage.colour.needs_mapping:
            yield "HDR or wide-gamut footage is mapped to ordinary colours."
        if video.storage.bits > 8:
            yield f"Footage of {video.storage.bits} bits is reduced to 8."
        if video.storage.has_subtitles:
            yield "Subtitle tracks are not carried over."


def _on_tags(tags: Tags, encoding: Encoding) -> Iterator[str]:
    if tags.signed:
        yield "A source has a C2PA signature (Content Credentials), which cannot survive an edit: the result has none."
    if tags.xmp and not encoding.holds_xmp:
        yield "A source's XMP record, which may label it as AI content, has no place in WebM; MP4 and MOV keep it."
