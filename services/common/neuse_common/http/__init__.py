"""Calls to outside services over HTTP."""
