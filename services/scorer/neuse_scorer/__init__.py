"""Frames and propositions in, calibrated confidences out."""
