"""What a JSON key or a label such as "Camera:" says about the text under it."""

from __future__ import annotations

import re

from neuse_orchestrator.translators.structure.passages import Role

# The first role with one of a label's words wins, so that "camera motion" is camera and "negative prompt" is negative.
_WORDS = {
    Role.NEGATIVE: "negative neg avoid exclude exclusion forbidden prohibited banned undesired negativo 负面 反向 禁止",
    Role.SPEECH: """dialogue dialog speech spoken voiceover vo narration narrator monologue lyric quote diálogo
        台词 对白 旁白""",
    Role.SOUND: """audio sound sfx music soundtrack score bgm foley ambient ambience soundscape voice off-screen noise
        som son sonido ton música musique 音效 音乐 声音 配乐""",
    Role.CONSTRAINT: "constraint rule requirement restriction continuity consistency subtitle caption 字幕 约束",
    Role.TECHNICAL: """title model seed cfg resolution ratio fps rate duration length format version id parameter
        keyword tag hashtag url platform size guidance watermark reference 时长 比例 标题""",
    Role.CAMERA: """camera lens framing composition angle focus transition type cámara câmera caméra kamera
        镜头 运镜 景别""",
    Role.STYLE: """style lighting light mood tone color colour palette grade grading cinematography look aesthetic genre
        atmosphere ambiance vibe film quality feeling emotion editing pacing pace render rendering texture vfx fx effect
        theme photography depth physics text overlay estilo stil luz 风格 光线 光影 氛围 色调""",
    Role.STORY: """action motion movement event story storyline plot narrative prompt what beat timeline sequence
        storyboard step ending beginning climax finale activity gesture performance happen acción ação aktion
        动作 画面 剧情 提示词""",
    Role.SUBJECT: """subject character who cast protagonist actor talent wardrobe outfit costume clothing appearance
        hair prop product sujeto sujet personaje 主体 角色 人物""",
    Role.SETTING: """scene setting location environment where when background foreground place context weather time
        element detail note important escena 场景 环境 背景""",
}  # fmt: skip
_ROLES = {role: frozenset(words.split()) for role, words in _WORDS.items()}
# These describe whatever they stand under, and at the top level the video.
_DESCRIBING = frozenset({"description", "desc", "summary", "visual", "content", "concept", "shot", "video", "描述"})
_MAY_HOLD_STORY = (None, Role.STORY, Role.SUBJECT, Role.SETTING)


def role_of(label: str, parent: Role | None = None) -> Role | None:
    """Return None for a label that is not known."""
    words = re.findall(r"[^\W\d_]+(?:-screen)?", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())
    stems = {*words, *(word.removesuffix("s") for word in words), *re.findall(r"(?=([\u4e00-\u9fff]{2}))", label)}
    own = next((role for role, known in _ROLES.items() if stems & known), None)
    if parent not in _MAY_HOLD_STORY:
        within_settings = parent is Role.TECHNICAL and own is not None
        return own if own in (Role.NEGATIVE, Role.SPEECH) or within_settings else parent
    if stems & _DESCRIBING and (own is None or (own is Role.SETTING and "scene" in stems)):
        return parent or Role.STORY
    return own
