-- Returns the stored ladders, less those that plainly have no running finals. It writes nothing.
local found = {}
for _, ladder in ipairs(redis.call('HVALS', KEYS[1])) do
  if not string.find(ladder, '"running_finals": ""', 1, true) then table.insert(found, ladder) end
end
return found
