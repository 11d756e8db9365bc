"""The built-in scorer plugins."""
