-- Shuts a person out, hides their name, voids their running games, and notes the rest of their erasure as a job that
-- any node can finish. It works on a full Redis, since its first write deletes. Repeating it is safe.
-- Needs _owners.lua
local owners, stamp, removed, removals = unpack(KEYS)
local root, id, new_stamp, job = unpack(ARGV)

redis.call('DEL', stamp)
redis.call('SET', stamp, new_stamp)
local owner = hget_json(owners, id)
owner.erased = true
redis.call('HSET', owners, id, cjson.encode(owner))
revoke_token(root, id)
redis.call('SADD', removed, id)
redis.call('HSET', removals, job, 0)
void_claims(root, 'one of its players left the server', function(claim)
  return string.find(table.concat(claim.holders, ' '), ':' .. id, 1, true)
end)
for _, ladder in pairs(all_ladders(root)) do redis.call('INCR', at_ladder(root, ladder.id) .. 'revision') end
