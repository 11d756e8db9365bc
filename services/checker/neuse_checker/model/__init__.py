"""The probabilistic model of a video that a formula is checked on."""
