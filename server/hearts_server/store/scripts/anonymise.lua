-- Gives bots and versions of one ladder neutral names, and deletes the logs, notes and parameters that are listed. It
-- works on a full Redis, since its first write deletes. Repeating it changes nothing but the revision.
-- Needs _owners.lua
local removed = KEYS[1]
local root, ladder_id, work = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
local at = at_ladder(root, ladder_id)

if redis.call('SISMEMBER', removed, ladder_id) == 1 then return end
for _, owner in ipairs(work.refused) do forget_refusals(root, ladder_id, owner) end
for id, name in pairs(work.names) do
  delete_log(root, id)
  local bot = hget_json(at .. 'bots', id)
  local index = at .. 'owner:' .. bot.owner .. ':bots'
  local named = redis.call('HGETALL', index)
  for i = 1, #named, 2 do
    if named[i + 1] == id then redis.call('HDEL', index, named[i]) end
  end
  bot.name = name
  redis.call('HSET', index, name, id)
  redis.call('HSET', at .. 'bots', id, cjson.encode(bot))
end
for id, label in pairs(work.labels) do
  local version = hget_json(at .. 'versions', id)
  local kind = version.bot .. ':' .. version.kind .. ':'
  redis.call('HDEL', at .. 'labels', kind .. version.label)
  version.label = label
  redis.call('HSET', at .. 'labels', kind .. label, id)
  redis.call('HSET', at .. 'versions', id, cjson.encode(version))
end
for _, id in ipairs(work.details) do
  redis.call('HDEL', at .. 'notes', id)
  redis.call('HDEL', at .. 'params', id)
end
redis.call('INCR', at .. 'revision')
