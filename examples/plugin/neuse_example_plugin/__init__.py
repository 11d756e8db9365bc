"""A scorer and a generator for neuse that need no model."""
