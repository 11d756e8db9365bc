"""The built-in generators, each an entry point of the group `neuse.generators`."""
