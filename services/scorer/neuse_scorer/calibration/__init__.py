"""Turning the log-odds of a model into confidences that mean what they say."""
