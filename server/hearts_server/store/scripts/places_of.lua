-- Returns {ladder id, millisecond of enrolment or 0, 1 if there are bots or else 0} for each ladder, other than finals,
-- that holds anything of a person. It writes nothing.
-- Needs _owners.lua
local root, person = unpack(ARGV)

-- The first release noted no time of enrolment, so the age of the ladder's house bots stands in for it.
local function enrolled_at(at)
  local noted = redis.call('HGET', at .. 'enrolled-at', person)
  if noted then return tonumber(noted) end
  local oldest = now_ms()
  for _, bot in ipairs(redis.call('HVALS', at .. 'owner:house:bots')) do
    oldest = math.min(oldest, 1000 * hget_json(at .. 'versions', hget_json(at .. 'bots', bot).active).created)
  end
  return oldest
end

local found = {}
for _, ladder in pairs(all_ladders(root)) do
  local at = at_ladder(root, ladder.id)
  local is_enrolled = redis.call('SISMEMBER', at .. 'enrolled', person) == 1
  local has_bots = redis.call('EXISTS', at .. 'owner:' .. person .. ':bots')
  local traces = redis.call('SISMEMBER', at .. 'left', person) + redis.call('HEXISTS', at .. 'refusals', person)
  if type(ladder.finals) ~= 'table' and (is_enrolled or has_bots + traces > 0) then
    table.insert(found, {ladder.id, is_enrolled and enrolled_at(at) or 0, has_bots})
  end
end
return found
