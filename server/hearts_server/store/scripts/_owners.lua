-- What the scripts share that move or remove owners and ladders. `root` starts every key, and `at` those of a ladder.
-- Needs _uploads.lua

local LOG_CLOSED_SECONDS = 600
local LONGEST_RENAMED = 60

local function at_ladder(root, id) return root .. 'ladder:' .. id .. ':' end

local function all_ladders(root)
  local ladders, stored = {}, redis.call('HGETALL', root .. 'ladders')
  for i = 1, #stored, 2 do ladders[stored[i]] = cjson.decode(stored[i + 1]) end
  return ladders
end

-- Returns the ladder with an id (nil if it has gone), and a table of it and its finals by their folded names.
local function family_of(ladders, id)
  local head, family = nil, {}
  for _, ladder in pairs(ladders) do
    if ladder.id == id then head = ladder end
  end
  for key, ladder in pairs(head and ladders or {}) do
    local are_its_finals = type(ladder.finals) == 'table' and ladder.finals.of == head.name
    if ladder == head or are_its_finals then family[key] = ladder end
  end
  return head, family
end

local function revoke_token(root, holder)
  local digest = redis.call('HGET', root .. 'owner-tokens', holder)
  if not digest then return end
  redis.call('SADD', root .. 'revoked', digest)
  redis.call('HDEL', root .. 'tokens', digest)
  redis.call('HDEL', root .. 'owner-tokens', holder)
  redis.call('DEL', root .. 'sessions:' .. digest)
end

local function void_claims(root, reason, is_meant)
  local all = redis.call('HGETALL', root .. 'claims')
  for i = 1, #all, 2 do
    if is_meant(cjson.decode(all[i + 1])) then
      release_claim(root .. 'claims', root .. 'holders', all[i])
      redis.call('SET', root .. 'voided:' .. all[i], reason, 'EX', 3600, 'NX')
    end
  end
end

local function delete_log(root, id)
  redis.call('UNLINK', root .. 'log:' .. id .. ':output', root .. 'log:' .. id .. ':fault')
end

local function close_log(root, id)
  delete_log(root, id)
  redis.call('SET', root .. 'closed-log:' .. id, 1, 'EX', LOG_CLOSED_SECONDS)
end

local function forget_refusals(root, ladder_id, owner)
  delete_log(root, 'refused-' .. ladder_id .. '-' .. owner)
  redis.call('HDEL', at_ladder(root, ladder_id) .. 'refusals', owner)
end

local function delete_upload(root, at, version)
  release_upload(at .. 'uploads', root .. 'archive-users', root .. 'archive:', version)
end

-- Gives all of one owner's bots and uploads to another. A bot whose name that one has already gets a number.
local function hand_over(at, change)
  local from, to = at .. 'owner:' .. change.giver, at .. 'owner:' .. change.taker
  local named = redis.call('HGETALL', from .. ':bots')
  for i = 1, #named, 2 do
    local key, bot, number = named[i], hget_json(at .. 'bots', named[i + 1]), 1
    local name = #bot.name > LONGEST_RENAMED and 'bot' or bot.name
    while redis.call('HSETNX', to .. ':bots', key, bot.id) == 0 do
      number = number + 1
      key, bot.name = (name == 'bot' and name or named[i]) .. '-' .. number, name .. '-' .. number
    end
    bot.owner, bot.disqualified = change.taker, bot.disqualified or change.is_banned or nil
    redis.call('HSET', at .. 'bots', bot.id, cjson.encode(bot))
    if not change.is_team then redis.call('HSETNX', at .. 'senders', bot.id, change.giver) end
  end
  for _, version in ipairs(redis.call('LRANGE', from .. ':uploads', 0, -1)) do
    redis.call('RPUSH', to .. ':uploads', version)
  end
  redis.call('DEL', from .. ':bots', from .. ':uploads')
end

-- Retires an owner's bots, and deletes their uploads and logs. Running finals would wait for a bot that is only
-- retired, so there it is disqualified.
local function withdraw(root, ladder, owner, are_running_finals)
  local at = at_ladder(root, ladder.id)
  local own = at .. 'owner:' .. owner
  for _, id in ipairs(redis.call('HVALS', own .. ':bots')) do
    local bot = hget_json(at .. 'bots', id)
    bot.retired, bot.disqualified = true, bot.disqualified or are_running_finals or nil
    redis.call('HSET', at .. 'bots', id, cjson.encode(bot))
    close_log(root, id)
  end
  for _, version in ipairs(redis.call('LRANGE', own .. ':uploads', 0, -1)) do delete_upload(root, at, version) end
  redis.call('DEL', own .. ':uploads')
  forget_refusals(root, ladder.id, owner)
end
