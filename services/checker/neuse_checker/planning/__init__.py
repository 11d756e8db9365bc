"""What footage would satisfy a formula, and where it could join a video."""
