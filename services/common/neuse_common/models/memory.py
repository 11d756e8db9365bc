"""Giving freed memory back to the system."""

import ctypes


def release_freed_memory() -> None:
    """Call after loading a model. glibc would keep the converted weights' temporary copies, some hundred megabytes."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # other C libraries have none
        trim(0)
