"""Frames and propositions in, calibrated confidences out."""

import os

# Read once, when torch is first imported. Threads that spin for each other make a busy machine ten times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
