-- Takes a ladder and its finals off the server in one step, with their teams, assistants, logs and running games. The
-- bulk of each is noted as a job that any node can finish. It refuses finals that are running, unless their ladder goes
-- too. It works on a full Redis, since its first write deletes. Repeating it changes nothing.
-- Needs _owners.lua
local ladders_key, owners, stamp, removed, removals = unpack(KEYS)
local root, id, new_stamp, job_prefix = unpack(ARGV)

local ladders = all_ladders(root)
local head, family = family_of(ladders, id)
for _, ladder in pairs(head and ladders or {}) do
  if ladder.running_finals == head.name then return 'running' end
end
for key, ladder in pairs(family) do
  local at = at_ladder(root, ladder.id)
  redis.call('HDEL', ladders_key, key)
  redis.call('SADD', removed, ladder.id)
  redis.call('HSET', removals, job_prefix .. ladder.id, 0)
  redis.call('INCR', at .. 'revision')
  redis.call('SET', stamp, new_stamp)
  for _, team in ipairs(redis.call('HVALS', at .. 'teams')) do redis.call('HDEL', owners, team) end
  for _, name in ipairs(redis.call('HKEYS', at .. 'assistants')) do revoke_token(root, ladder.id .. ':' .. name) end
  -- A bot of finals has the id, and so the log, of the bot that it is a copy of.
  for _, bot in ipairs(type(ladder.finals) ~= 'table' and redis.call('HKEYS', at .. 'bots') or {}) do
    close_log(root, bot)
  end
  void_claims(root, 'its ladder was deleted', function(claim) return claim.ladder == ladder.id end)
end
return 'deleted'
