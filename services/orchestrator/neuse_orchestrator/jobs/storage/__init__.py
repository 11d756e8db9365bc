"""The jobs' database."""
