"""This module lists what a server's Redis user must be allowed, and words a refusal."""

import re

# The rule in docs/server.md adds those that the check of rights runs itself, and those that a server can do without.
NEEDED = tuple(
    """
    append del exists expire get getbit getrange getset hdel hexists hget hgetall hincrby hkeys hlen hmget
    hrandfield hset hsetnx hstrlen hvals incr incrby lrange lrem ltrim mget persist rename rpush sadd scan scard set
    setbit sismember smembers smismember srem strlen time type unlink xadd xdel xlen xrange xrevrange zadd zrange
    zrangebyscore zrem zremrangebyrank zremrangebyscore zrevrangebyscore zscore multi exec wait
    """.split()  # noqa: SIM905
)


def rule_for(refused: str, prefix: str) -> str:
    """This function returns the rule that grants what Redis has `refused`: a command, or else the keys."""
    command = re.search(r"to run the '(.+?)' command", refused)
    return f"+{command[1]}" if command else f"~{prefix}*"


def refusal(address: str, missing: list[str]) -> str:
    rules = " ".join(dict.fromkeys(missing))
    return f"the user of Redis at {address} lacks rights that a server needs. Grant them: ACL SETUSER NAME {rules}"
