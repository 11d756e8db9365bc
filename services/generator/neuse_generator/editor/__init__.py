"""The editor: keyframes, measurements, and the one render of an edit list."""
