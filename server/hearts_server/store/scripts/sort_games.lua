-- Copies a batch of a bot's list of games into the lists of its versions, and returns how many games are left to copy.
-- Settling does not keep these lists, so they are whole whichever release rated the games.
local sorted, bots_games, log, versions = unpack(KEYS)
local bot, most, games_prefix, losses_prefix = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4]
local VERSION, PLACE, FORFEITED = 1, 2, 5

local done = tonumber(redis.call('HGET', sorted, bot) or 0)
local batch = redis.call('GETRANGE', bots_games, 4 * done, 4 * (done + most) - 1)
if #batch == 0 then return 0 end

local bot_of = {}
for at = 1, #batch, 4 do
  local entry = string.sub(batch, at, at + 3)
  local number = string.format('%d', (struct.unpack('>I4', entry)))
  local fields, won = redis.call('XRANGE', log, number, number)[1][2], {}
  for i = 1, #fields, 2 do
    for _, seat in ipairs(fields[i] == 'seats' and cjson.decode(fields[i + 1]) or {}) do
      local version = seat[VERSION]
      bot_of[version] = bot_of[version] or hget_json(versions, version).bot
      if bot_of[version] == bot then won[version] = won[version] or (seat[PLACE] == 1 and seat[FORFEITED] == 0) end
    end
  end
  for version, has_won in pairs(won) do
    redis.call('APPEND', games_prefix .. version, entry)
    if not has_won then redis.call('APPEND', losses_prefix .. version, entry) end
  end
end
return redis.call('STRLEN', bots_games) / 4 - redis.call('HINCRBY', sorted, bot, #batch / 4)
