"""Running a vision-language model in this process. Only `checkpoints` can be imported without torch."""
