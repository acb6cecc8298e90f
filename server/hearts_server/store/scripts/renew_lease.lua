-- Extends a node's lease. It goes by Redis's clock, so the nodes' clocks need not agree.
return redis.call('ZADD', KEYS[1], now_ms() + ARGV[2], ARGV[1])
