"""The built-in keyframe editors, each an entry point of the group `neuse.keyframe_editors`."""
