"""Helpers and doubles that tests and benchmarks share."""
