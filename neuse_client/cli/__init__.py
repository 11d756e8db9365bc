"""The `neuse` command."""
