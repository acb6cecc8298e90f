-- Finds or makes an owner's bot and a version of it, and makes that version active. Past a limit (0 for none) it
-- changes nothing. The same label again is the same version, so repeating it is safe.
local bots, versions, labels, revision, conduct, owners_bots, ration = unpack(KEYS)
local owner, name, folded_name, kind, label, new_bot_id, new_version_id = unpack(ARGV)
local most_bots, most_versions = tonumber(ARGV[8]), tonumber(ARGV[9])
local HOUR, now = 3600, math.floor(now_ms() / 1000)

local bot_id = redis.call('HGET', owners_bots, folded_name)
if not bot_id and most_bots > 0 and redis.call('HLEN', owners_bots) >= most_bots then return {'too many bots'} end
local bot = bot_id and hget_json(bots, bot_id) or {id = new_bot_id, owner = owner, name = name, versions = 0}

local label_key = bot.id .. ':' .. kind .. ':' .. label
local version_id = redis.call('HGET', labels, label_key)
if not version_id then
  local recent = redis.call('ZRANGEBYSCORE', ration, now - HOUR + 1, '+inf', 'WITHSCORES')
  if most_versions > 0 and #recent / 2 >= most_versions then return {'too many versions', recent[2] + HOUR - now} end
  version_id = new_version_id
  bot.versions = bot.versions + 1
  redis.call('HSET', versions, version_id, cjson.encode({
    id = version_id, bot = bot.id, number = bot.versions, label = label, kind = kind, created = now,
    predecessor = bot.active,
  }))
  redis.call('HSET', labels, label_key, version_id)
  redis.call('HSET', owners_bots, folded_name, bot.id)
  redis.call('ZREMRANGEBYSCORE', ration, '-inf', now - HOUR)
  redis.call('ZADD', ration, now, version_id)
  redis.call('EXPIRE', ration, HOUR)
end

if bot.active ~= version_id then
  bot.active = version_id
  redis.call('HSET', bots, bot.id, cjson.encode(bot))
  redis.call('INCR', revision)
end
return {'entered', cjson.encode(bot), redis.call('HGET', versions, version_id), bench_left_ms(conduct, version_id)}
