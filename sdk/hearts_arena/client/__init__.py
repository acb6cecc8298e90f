"""Plays a Python bot against a referee over gRPC."""
