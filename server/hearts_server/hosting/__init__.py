"""Uploaded bots: their trial, their sandbox, and their turns on this node's cores."""
