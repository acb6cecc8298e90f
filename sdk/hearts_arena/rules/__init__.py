"""The game of Hearts as values and pure functions: no clock, no I/O, and no randomness of its own."""
