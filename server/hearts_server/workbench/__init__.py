"""The author's tools: comparing, checking, verifying and debugging."""
