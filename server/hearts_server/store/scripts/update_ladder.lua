-- Replaces a ladder's settings, unless they have changed since the caller read them. New rules ('' for none) are
-- refused once a game has been claimed or rated under the old ones. Repeating it changes nothing.
local ladders, holders, revision, log, rules_key = unpack(KEYS)
local name, id, old, new, rules = unpack(ARGV)

local stored = redis.call('HGET', ladders, name)
if stored == new then return 'saved' end
if stored ~= old then return 'stale' end
if rules ~= '' then
  if redis.call('XLEN', log) > 0 then return 'has games' end
  for _, holder in ipairs(redis.call('HKEYS', holders)) do
    if string.sub(holder, 1, #id) == id then return 'has games' end
  end
  redis.call('SET', rules_key, rules)
end
redis.call('HSET', ladders, name, new)
redis.call('INCR', revision)
return 'saved'
