-- Makes the ladder of a ladder's finals, with a copy of each entry and a hold on its archive, and pauses the first. It
-- does nothing if that ladder has changed since the caller read it, an entry has left, been disqualified or changed
-- its owner, or an archive has gone. Repeating it is safe.
local ladders, users = unpack(KEYS)
local from, to, parent_name, old_parent, new_parent, name, ladder, schedule = unpack(ARGV)
local entries = cjson.decode(ARGV[9])

if redis.call('EXISTS', to .. 'schedule') == 1 then return 'started' end
if redis.call('HEXISTS', ladders, name) == 1 then return 'taken' end
if redis.call('HGET', ladders, parent_name) ~= old_parent then return 'stale' end
for _, entry in ipairs(entries) do
  local bot = hget_json(from .. 'bots', entry.bot_id)
  if bot.disqualified or bot.retired or bot.owner ~= entry.owner then return 'stale' end
  if entry.is_upload and redis.call('HEXISTS', from .. 'uploads', entry.version_id) == 0 then return 'stale' end
end

redis.call('SET', to .. 'schedule', schedule)
for _, entry in ipairs(entries) do
  local owners = to .. 'owner:' .. entry.owner
  redis.call('HSET', to .. 'bots', entry.bot_id, entry.bot)
  redis.call('HSET', to .. 'versions', entry.version_id, entry.version)
  redis.call('HSET', owners .. ':bots', entry.folded_name, entry.bot_id)
  if entry.is_upload then
    local upload = redis.call('HGET', from .. 'uploads', entry.version_id)
    redis.call('HSET', to .. 'uploads', entry.version_id, upload)
    redis.call('RPUSH', owners .. ':uploads', entry.version_id)
    redis.call('HINCRBY', users, cjson.decode(upload).digest, 1)
  end
end
redis.call('HSET', ladders, name, ladder, parent_name, new_parent)
redis.call('INCR', from .. 'revision')
redis.call('INCR', to .. 'revision')
return 'started'
