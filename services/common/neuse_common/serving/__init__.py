"""Hosting services in a gRPC server."""
