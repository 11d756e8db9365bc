"""Running pretrained models in this process."""
