"""This package starts and watches the process of an author's bot: a Python class, a line bot, or a gRPC client.

To its user all three look the same: a `BotProcess` that is sent the protocol's events, and gives back messages.
"""
