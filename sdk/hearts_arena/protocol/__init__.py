"""This package says what a referee tells a bot: as the protocol's messages, and as the lines of a line bot.

Games at home and games on a server share it, so a bot is told the same everywhere. It does no I/O.
"""
