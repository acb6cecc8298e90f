-- Ends a node's lease on a version, which then rests for the milliseconds given. It never touches another's lease.
local stints, version, node, rest = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
local lease = hget_json(stints, version)
if not lease or lease.node ~= node then return end
if rest == 0 then return redis.call('HDEL', stints, version) end
return redis.call('HSET', stints, version, cjson.encode({node = '', ends = now_ms() + rest}))
