-- Writes owners with their names, roster entries and new tokens, and any change to one ladder's roster and teams, all
-- or none: none if any owner has changed since the caller read the stamp. Every ladder's revision moves on, so that the
-- nodes notice. Repeating it changes nothing.
-- Needs _owners.lua
local owners, names, people, tokens, owner_tokens, stamp = unpack(KEYS)
local root, seen_stamp, new_stamp = ARGV[1], ARGV[2], ARGV[3]
local changes, roster = cjson.decode(ARGV[4]), ARGV[5] ~= '' and cjson.decode(ARGV[5])

local current = redis.call('GET', stamp) or ''
if current == new_stamp then return 'saved' end
if current ~= seen_stamp then return 'stale' end
local ladders = all_ladders(root)
local ladder, family = family_of(ladders, roster and roster.ladder_id)
if roster and not ladder then return 'no ladder' end
-- A full Redis refuses a script only at its first write, and never for a deletion. Dropping people must work there.
if roster and #roster.leaving > 0 then redis.call('DEL', stamp) end
redis.call('SET', stamp, new_stamp)

local function index(name, id, is_held)
  local holders = is_held and {id} or {}
  for other in string.gmatch(redis.call('HGET', names, name) or '', '%S+') do
    if other ~= id then table.insert(holders, other) end
  end
  if #holders == 0 then return redis.call('HDEL', names, name) end
  redis.call('HSET', names, name, table.concat(holders, ' '))
end

for _, change in ipairs(changes) do
  redis.call('HSET', owners, change.id, change.owner)
  for _, name in ipairs(change.old_names) do index(name, change.id, false) end
  for _, name in ipairs(change.names) do index(name, change.id, true) end
  if change.person ~= '' then redis.call('HSET', people, change.id, change.person) end
  if change.forgets_person then redis.call('HDEL', people, change.id) end
  if change.token ~= '' then
    revoke_token(root, change.id)
    redis.call('HSET', tokens, change.token, change.holder)
    redis.call('HSET', owner_tokens, change.id, change.token)
  end
end

if roster then
  local at = at_ladder(root, ladder.id)
  for _, person in ipairs(roster.enrolling) do
    if redis.call('SADD', at .. 'enrolled', person) == 1 then
      redis.call('HSET', at .. 'enrolled-at', person, string.format('%d', now_ms()))
      redis.call('SREM', at .. 'left', person)
    end
  end
  for person, team in pairs(roster.moves) do
    local old = redis.call('HGET', at .. 'teams', person)
    if old then redis.call('SREM', at .. 'owner:' .. old .. ':members', person) end
    if team == '' then
      redis.call('HDEL', at .. 'teams', person)
    else
      redis.call('HSET', at .. 'teams', person, team)
      redis.call('SADD', at .. 'owner:' .. team .. ':members', person)
    end
  end
  for _, change in ipairs(roster.handovers) do
    for _, each in pairs(family) do hand_over(at_ladder(root, each.id), change) end
    forget_refusals(root, ladder.id, change.giver)
    if change.is_team then redis.call('HDEL', owners, change.giver) end
  end
  for _, person in ipairs(roster.leaving) do
    redis.call('SREM', at .. 'enrolled', person)
    redis.call('HDEL', at .. 'enrolled-at', person)
    redis.call('SADD', at .. 'left', person)
    for _, each in pairs(family) do withdraw(root, each, person, each.name == ladder.running_finals) end
  end
end
for _, each in pairs(ladders) do redis.call('INCR', at_ladder(root, each.id) .. 'revision') end
return 'saved'
