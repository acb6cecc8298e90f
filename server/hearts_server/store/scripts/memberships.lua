-- Returns the ids of the members-only ladders whose rosters have a person. It writes nothing.
local ladders, root, person = KEYS[1], ARGV[1], ARGV[2]

local found = {}
for _, stored in ipairs(redis.call('HVALS', ladders)) do
  local id = string.find(stored, '"members_only": true', 1, true) and cjson.decode(stored).id
  if id and redis.call('SISMEMBER', root .. 'ladder:' .. id .. ':enrolled', person) == 1 then
    table.insert(found, id)
  end
end
return found
