"""This package plays games on the author's own machine, with no Redis and no account.

Each author's bot has a process of its own. `bots/` starts and watches those processes, and `inside/` runs in one that
has a Python bot. The modules here plan the games, share them out, and sum them up.
"""
