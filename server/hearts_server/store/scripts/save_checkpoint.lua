-- Saves a node's tally, unless the ratings have been rebuilt since the node loaded it.
local checkpoint, rebuild = unpack(KEYS)

if (redis.call('GET', rebuild) or '') == ARGV[2] then redis.call('SET', checkpoint, ARGV[1]) end
