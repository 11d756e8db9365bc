"""Prompts to formulas, the repair loop, and durable jobs."""
