"""Making footage (the Generator service) and joining it (the Editor service)."""
