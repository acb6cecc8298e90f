"""Runs many tables at once for bots that connect over a stream."""
