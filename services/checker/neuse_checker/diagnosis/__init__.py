"""What is wrong with a video, and when."""
