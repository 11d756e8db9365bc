"""Evaluating a suite of prompts as the paper does: its tables, its charts and its blind study."""
