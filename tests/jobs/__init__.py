"""A package, so that the servers which these tests share stop when they are over."""
