"""A formula and confidences in, a verdict and a diagnosis out."""
