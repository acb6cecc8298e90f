-- Returns the positions, from 1, of those keys that exist. It writes nothing.
local found = {}
for position, key in ipairs(KEYS) do
  if redis.call('EXISTS', key) == 1 then table.insert(found, position) end
end
return found
