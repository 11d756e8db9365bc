"""Footage from other takes of the shot that the user already has. The repair loop finds the part that helps."""

from __future__ import annotations

from neuse_generator.plugin import Generator, Model


class Takes(Generator):
    models = (Model("takes", seconds=(), sizes={}, text_to_video=False, image_to_video=False),)
    supplies_takes = True
