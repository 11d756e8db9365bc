"""What a job buys, and what that adds up to."""
