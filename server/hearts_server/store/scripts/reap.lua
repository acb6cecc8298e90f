-- Voids every game of the nodes whose leases have run out, and forgets those nodes. Returns the number of games.
local claims, holders, leases = unpack(KEYS)
local voided_prefix, seconds, reason = unpack(ARGV)

local expired = redis.call('ZRANGEBYSCORE', leases, '-inf', now_ms())
if #expired == 0 then return 0 end
local dead = {}
for _, node in ipairs(expired) do
  dead[node] = true
  redis.call('ZREM', leases, node)
end

local all, voided = redis.call('HGETALL', claims), 0
for i = 1, #all, 2 do
  if dead[cjson.decode(all[i + 1]).node] then
    release_claim(claims, holders, all[i])
    redis.call('SET', voided_prefix .. all[i], reason, 'EX', seconds, 'NX')
    voided = voided + 1
  end
end
return voided
