"""The repair loop and its policies, as plain functions over messages."""
