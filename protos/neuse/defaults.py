"""What a request means when it leaves a choice open. The services and the client read the same values."""

DEFAULT_GENERATOR = "takes"
DEFAULT_REPAIRS = 3
DEFAULT_THRESHOLD = 0.6
