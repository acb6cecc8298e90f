-- Claims a seat for each owner of a game, or none at all. A claim is only ever made under a live lease, and a game
-- that has ended cannot be claimed again, so repeating it is safe however late.
local claims, holders, leases, games, voided = unpack(KEYS)
local game, node, owners, limit = ARGV[1], ARGV[2], cjson.decode(ARGV[3]), tonumber(ARGV[4])

if redis.call('HEXISTS', claims, game) == 1 then return 'claimed' end
if redis.call('HEXISTS', games, game) == 1 or redis.call('EXISTS', voided) == 1 then return 'it has ended' end
if tonumber(redis.call('ZSCORE', leases, node) or 0) <= now_ms() then return 'the lease of this node has run out' end
for _, holder in ipairs(owners) do
  if tonumber(redis.call('HGET', holders, holder) or 0) >= limit then return 'over limit' end
end

redis.call('HSET', claims, game, cjson.encode({node = node, holders = owners}))
for _, holder in ipairs(owners) do redis.call('HINCRBY', holders, holder, 1) end
return 'claimed'
