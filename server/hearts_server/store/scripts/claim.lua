-- Claims a seat for each owner of a game, or none at all. A claim is only ever made under a live lease, and a game
-- that has ended cannot be claimed again, so repeating it is safe however late. A game of finals also claims its
-- slot of the schedule ('' for none), which no other game may hold or have been rated in.
local claims, holders, leases, games, voided, rules_key, slots, played, removed = unpack(KEYS)
local game, node, owners, limit = ARGV[1], ARGV[2], cjson.decode(ARGV[3]), tonumber(ARGV[4])
local rules, slot, ladder = ARGV[5], ARGV[6], ARGV[7]

-- Rules are compared switch by switch. One that either side lacks is off, as every switch added since format 1 is by
-- default.
local function have_rules_changed()
  local stored = redis.call('GET', rules_key)
  if not stored or stored == rules then return false end
  local theirs, ours = cjson.decode(stored), cjson.decode(rules)
  for _, side in ipairs({theirs, ours}) do
    for name in pairs(side) do
      if (theirs[name] or false) ~= (ours[name] or false) then return true end
    end
  end
  return false
end

if redis.call('HEXISTS', claims, game) == 1 then return 'claimed' end
if redis.call('HEXISTS', games, game) == 1 or redis.call('EXISTS', voided) == 1 then return 'it has ended' end
if tonumber(redis.call('ZSCORE', leases, node) or 0) <= now_ms() then return 'the lease of this node has run out' end
if have_rules_changed() then return 'the rules have changed' end
local parties = {ladder}
for i, holder in ipairs(owners) do parties[i + 1] = string.sub(holder, #ladder + 2) end
for _, is_removed in ipairs(redis.call('SMISMEMBER', removed, unpack(parties))) do
  if is_removed == 1 then return 'its ladder or one of its players has been removed' end
end
local counts = {}
for i, held in ipairs(#owners > 0 and redis.call('HMGET', holders, unpack(owners)) or {}) do
  if tonumber(held or 0) >= limit then return 'over limit' end
  counts[2 * i - 1], counts[2 * i] = owners[i], string.format('%d', (held or 0) + 1)
end
if slot ~= '' then
  local rival = redis.call('HGET', slots, slot)
  if redis.call('GETBIT', played, slot) == 1 or (rival and redis.call('HEXISTS', claims, rival) == 1) then
    return 'slot taken'
  end
  redis.call('HSET', slots, slot, game)
end

local claim = {node = node, ladder = ladder, holders = owners, slot = slot ~= '' and slot or nil}
redis.call('HSET', claims, game, cjson.encode(claim))
if #counts > 0 then redis.call('HSET', holders, unpack(counts)) end
return 'claimed'
