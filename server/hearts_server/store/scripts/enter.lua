-- Finds or makes an owner's bot and a version of it, and makes that version active, with its archive if it is an
-- upload. Past a limit (0 for none) it changes nothing. The same label again is the same version, so repeating it is
-- safe. An active upload always has its archive. Where the ladder is frozen, only the active version is found.
-- Nothing enters for a person who has been removed, or whose team or enrolment is not what the caller took it for.
-- Needs _uploads.lua
local bots, versions, labels, revision, conduct, owners_bots, hourly, uploads, owners_uploads = unpack(KEYS)
local users, staged, removed, teams, enrolled, senders = unpack(KEYS, 10)
local owner, name, folded_name, kind, label, new_bot_id, new_version_id, upload_json, archive_prefix = unpack(ARGV)
local most_bots, most_versions = tonumber(ARGV[10]), tonumber(ARGV[11])
local most_bytes, most_uploads = tonumber(ARGV[12]), tonumber(ARGV[13])
local is_frozen = ARGV[14] == '1'
local ladder, person, sender, members_only, closed_log_prefix = unpack(ARGV, 15)
local HOUR, now = 3600, math.floor(now_ms() / 1000)

if redis.call('SISMEMBER', removed, ladder) + redis.call('SISMEMBER', removed, person) > 0 then return {'removed'} end
if (redis.call('HGET', teams, person) or person) ~= owner then return {'moved'} end
if members_only == '1' and redis.call('SISMEMBER', enrolled, person) == 0 then return {'moved'} end

local bot_id = redis.call('HGET', owners_bots, folded_name)
local bot = bot_id and hget_json(bots, bot_id) or {id = new_bot_id, owner = owner, name = name, versions = 0}
local others, other_count = {}, 0 -- The active versions of the owner's other bots.
for _, id in ipairs(redis.call('HVALS', owners_bots)) do
  local other = hget_json(bots, id)
  if id ~= bot.id and not other.retired then
    others[other.active], other_count = true, other_count + (other.disqualified and 0 or 1)
  end
end

local label_key = bot.id .. ':' .. kind .. ':' .. label
local known_id = redis.call('HGET', labels, label_key)
local version_id = known_id or new_version_id
if bot.disqualified then return {'disqualified'} end
if is_frozen and (bot.active ~= version_id or bot.retired) then return {'frozen'} end
if (not bot_id or bot.retired) and most_bots > 0 and other_count >= most_bots then return {'too many bots'} end
if not known_id and most_versions > 0 then
  local recent = redis.call('ZRANGEBYSCORE', hourly, now - HOUR + 1, '+inf', 'WITHSCORES')
  if #recent / 2 >= most_versions then return {'too many versions', recent[2] + HOUR - now} end
end

-- The oldest uploads that are not active, as many as must go to make room. nil if that is not enough.
local function to_drop(size)
  local kept, dropped = redis.call('LRANGE', owners_uploads, 0, -1), {}
  for _, id in ipairs(kept) do size = size + hget_json(uploads, id).size end
  for _, id in ipairs(kept) do
    if not others[id] and (size > most_bytes or #kept - #dropped >= most_uploads) then
      size = size - hget_json(uploads, id).size
      table.insert(dropped, id)
    end
  end
  return size <= most_bytes and dropped or nil
end

if kind == 'uploaded' and redis.call('HEXISTS', uploads, version_id) == 0 then
  if upload_json == '' or redis.call('EXISTS', staged) == 0 then return {'no archive'} end
  local upload = cjson.decode(upload_json)
  local dropped = to_drop(upload.size)
  if not dropped then return {'too many bytes'} end
  redis.call('HSET', uploads, version_id, upload_json)
  redis.call('RPUSH', owners_uploads, version_id)
  redis.call('HINCRBY', users, upload.digest, 1)
  redis.call('PERSIST', staged)
  redis.call('RENAME', staged, archive_prefix .. upload.digest)
  for _, id in ipairs(dropped) do
    redis.call('LREM', owners_uploads, 1, id)
    release_upload(uploads, users, archive_prefix, id)
  end
end

if not known_id then
  bot.versions = bot.versions + 1
  redis.call('HSET', versions, version_id, cjson.encode({
    id = version_id, bot = bot.id, number = bot.versions, label = label, kind = kind, created = now,
    predecessor = bot.active,
  }))
  redis.call('HSET', labels, label_key, version_id)
  if kind ~= 'house' then redis.call('HSET', senders, version_id, sender) end
  redis.call('HSET', owners_bots, folded_name, bot.id)
  redis.call('ZREMRANGEBYSCORE', hourly, '-inf', now - HOUR)
  redis.call('ZADD', hourly, now, version_id)
  redis.call('EXPIRE', hourly, HOUR)
end

if bot.active ~= version_id or bot.retired then
  bot.active, bot.retired = version_id, nil
  redis.call('DEL', closed_log_prefix .. bot.id)
  redis.call('HSET', bots, bot.id, cjson.encode(bot))
  redis.call('INCR', revision)
end
local version = redis.call('HGET', versions, version_id)
return {'entered', cjson.encode(bot), version, bench_left_ms(conduct, version_id), redis.call('GET', revision)}
