"""What both ends of a neuse call share: the contracts and the way to connect."""

__version__ = "0.2.0"
