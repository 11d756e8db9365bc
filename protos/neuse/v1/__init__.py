"""The gRPC contracts of neuse, version 1."""
