"""This package is the bot's side of the protocol: its gRPC connection, its pace, and a Python bot's answers."""
