"""The user's own workflows on their ComfyUI server."""
